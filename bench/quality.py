"""Agreement and accuracy, from the very answers that were timed."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from befund.labels import LabelSet
from bench.contenders import Answer
from training.metrics import Labels, macro_f1, micro_f1

# By the item's number.
Answers = Mapping[int, Answer]


def agreement(found: Answers, expected: Answers) -> dict[str, float]:
    """Empty if the two have no class in common."""
    pairs = [
        (value, expected[number][name])
        for number, answer in found.items()
        for name, value in answer.items()
        if name in expected.get(number, ())
    ]
    if not pairs:
        return {}
    if isinstance(pairs[0][0], str):
        return {"same labels": round(fmean(a == b for a, b in pairs), 5)}
    return {"largest difference": float(f"{max(abs(a - b) for a, b in pairs):.2g}")}


def accuracy(found: Answers, gold: Sequence[Labels], label_set: LabelSet) -> dict[str, float]:
    """Each is the mean over the label set's tasks."""
    if not any(answer.keys() == gold[0].keys() for answer in found.values()):
        return {}
    scored = [gold[number] for number in found], list(found.values()), label_set
    means = {"mean F1": macro_f1(*scored), "micro F1": micro_f1(*scored)}
    return {name: round(fmean(tasks.values()), 4) for name, tasks in means.items() if tasks}
