"""CheXpert's three labelling tasks, and positive findings, as macro F1."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from befund.labels import State

Labels = Mapping[str, State]
TASKS = {
    "mention": {State.POSITIVE, State.NEGATIVE, State.UNCERTAIN},
    "negation": {State.NEGATIVE},
    "uncertainty": {State.UNCERTAIN},
    "positive": {State.POSITIVE},
}


def macro_f1(reference: Sequence[Labels], predicted: Sequence[Labels]) -> dict[str, float]:
    """The mean over the classes that occur in the reference. A task with none is left out."""
    scores = {}
    for task, states in TASKS.items():
        per_class = []
        for name in reference[0]:
            wanted = {row for row, labels in enumerate(reference) if labels[name] in states}
            found = {row for row, labels in enumerate(predicted) if labels[name] in states}
            if wanted:
                per_class.append(2 * len(wanted & found) / (len(wanted) + len(found)))
        if per_class:
            scores[f"{task} macro F1"] = round(fmean(per_class), 4)
    return scores
