"""CheXpert's three labelling tasks, and positive findings, as F1."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from befund.labels import CHEXPERT, STATES, LabelSet, State

Labels = Mapping[str, State]
Floats = NDArray[np.float64]
# [report, class]: the state's place in STATES, or NO_STATE.
Codes = NDArray[np.int8]
# In a reference, a class that is not scored. From a labeler, a refusal, which is never right.
NO_STATE = len(STATES)
PRESENT = (State.POSITIVE, State.UNCERTAIN)
ABSENT = (State.NEGATIVE, State.BLANK)
_TASKS = {
    "mention": (State.POSITIVE, State.NEGATIVE, State.UNCERTAIN),
    "negation": (State.NEGATIVE,),
    "uncertainty": (State.UNCERTAIN,),
    "positive": (State.POSITIVE,),
}
_CODE_OF: dict[State | None, int] = {
    None: NO_STATE,
    **{state: code for code, state in enumerate(STATES)},
}


def tasks_of(label_set: LabelSet) -> dict[str, tuple[State, ...]]:
    """A binary class is never blank or uncertain, which leaves it one task."""
    return {"positive": _TASKS["positive"]} if label_set.binary else _TASKS


def encode(reports: Iterable[Labels], classes: Sequence[str]) -> Codes:
    codes = (_CODE_OF[labels.get(name)] for labels in reports for name in classes)
    return np.fromiter(codes, np.int8).reshape(-1, len(classes))


def is_among(codes: Codes, states: Collection[State]) -> NDArray[np.bool_]:
    return np.isin(codes, [_CODE_OF[state] for state in states])


def outcomes(reference: Codes, predicted: Codes, states: Collection[State]) -> NDArray[np.bool_]:
    """[3, report, class]: hits, misses and false alarms."""
    wanted = is_among(reference, states)
    found = is_among(predicted, states) & (reference != NO_STATE)
    return np.stack([wanted & found, wanted & ~found, found & ~wanted])


def ratio(part: Floats, whole: Floats) -> Floats:
    quotient: Floats = part / np.where(whole > 0, whole, np.nan)
    return quotient


def f1(counts: Floats) -> Floats:
    """From summed outcomes. NaN where the reference has no case; 0 where none was found."""
    hits, misses, false_alarms = counts
    return ratio(2 * hits, (2 * hits + misses + false_alarms) * (hits + misses > 0))


def mean_of_defined(scores: Floats) -> Floats:
    """Over the first axis."""
    return ratio(np.nansum(scores, axis=0), np.isfinite(scores).sum(axis=0, dtype=float))


def macro_f1(
    reference: Sequence[Labels], predicted: Sequence[Labels], label_set: LabelSet = CHEXPERT
) -> dict[str, float]:
    """The mean over the classes that occur in the reference. A task with none is left out."""
    counts = _counts(reference, predicted, label_set)
    return {f"{t} macro F1": round(float(mean_of_defined(f1(c))), 4) for t, c in counts.items()}


def micro_f1(
    reference: Sequence[Labels], predicted: Sequence[Labels], label_set: LabelSet = CHEXPERT
) -> dict[str, float]:
    """All classes' outcomes pooled."""
    counts = _counts(reference, predicted, label_set)
    return {f"{t} micro F1": round(float(f1(c.sum(axis=1))), 4) for t, c in counts.items()}


def _counts(
    reference: Sequence[Labels], predicted: Sequence[Labels], label_set: LabelSet
) -> dict[str, Floats]:
    """The classes are the reference's. The label set only chooses the tasks."""
    classes = list(reference[0])
    wanted, found = encode(reference, classes), encode(predicted, classes)
    return {
        task: outcomes(wanted, found, states).sum(axis=1, dtype=float)
        for task, states in tasks_of(label_set).items()
        if is_among(wanted, states).any()
    }
