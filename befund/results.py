"""What a labeler says about one report."""

from dataclasses import dataclass, field

from befund.labels import State
from befund.reports.status import Status


@dataclass(frozen=True, slots=True)
class Evidence:
    """The passage that decided a label: `text[start:end]` of the report as it was given."""

    start: int
    end: int


@dataclass(frozen=True, slots=True)
class LabelledReport:
    """Every class's state. Unless the status is `ok`, all of them are blank."""

    labels: dict[str, State]
    status: Status = Status.OK
    probabilities: dict[str, dict[State, float]] = field(default_factory=dict)
    evidence: dict[str, Evidence] = field(default_factory=dict)
