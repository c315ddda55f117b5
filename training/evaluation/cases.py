"""What is compared: the reference, and each model's answers to it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from befund.labels import STATES, State
from training.metrics import NO_STATE, Codes, Floats


@dataclass(frozen=True, slots=True)
class Case:
    id: str
    patient: str
    text: str = ""
    image: Path | None = None


@dataclass(frozen=True)
class Reference:
    cases: Sequence[Case]
    classes: Sequence[str]
    states: Codes
    has_patients: bool
    # What a reader of the scores must know. Never patient data.
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Scored:
    """A classifier's answers."""

    # [image, finding], NaN for an image that it refused and for a finding that it lacks.
    probabilities: Floats
    thresholds: Sequence[float | None]

    def decisions(self) -> Codes:
        cuts = np.array(self.thresholds, dtype=float)
        yes, no = STATES.index(State.POSITIVE), STATES.index(State.NEGATIVE)
        choices = [self.probabilities >= cuts, self.probabilities < cuts]
        return np.select(choices, [yes, no], NO_STATE).astype(np.int8)
