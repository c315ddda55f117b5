"""What a model says about one report or radiograph."""

from dataclasses import dataclass, field

from befund.images.status import ImageStatus
from befund.labels import State
from befund.reports.status import Status


@dataclass(frozen=True, slots=True)
class Evidence:
    """The sentence that decided a label: `text[start:end]` of the report as it was given."""

    start: int
    end: int


@dataclass(frozen=True, slots=True)
class LabelledReport:
    """Every class's state. Unless the status is `ok`, all of them are blank."""

    labels: dict[str, State]
    status: Status = Status.OK
    probabilities: dict[str, dict[State, float]] = field(default_factory=dict)
    evidence: dict[str, Evidence] = field(default_factory=dict)
    notice: str | None = None


@dataclass(frozen=True, slots=True)
class FindingScore:
    """`threshold` and `positive` are None for a model that came without a threshold."""

    probability: float
    threshold: float | None
    positive: bool | None
    # The mean over the crops, before calibration.
    uncalibrated_probability: float


@dataclass(frozen=True, slots=True)
class ScoredImage:
    """Unless the status is `ok`, there are no findings, and `error` names the cause."""

    findings: dict[str, FindingScore]
    status: ImageStatus = ImageStatus.OK
    error: str | None = None
    heatmap_png: bytes | None = field(default=None, repr=False)
    notice: str | None = None
