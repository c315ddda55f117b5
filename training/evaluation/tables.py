"""An evaluation's scores as tables."""

from collections.abc import Mapping, Sequence

from befund.labels import STATES
from training.evaluation.document import Section, Table
from training.evaluation.scoring import Estimate, Evaluation, Scores

_MEASURES_SIDE_BY_SIDE = 3


def shown(estimate: Estimate | None, is_difference: bool = False) -> str:
    if estimate is None:
        return "N/A"
    value, low, high = estimate.value, estimate.low, estimate.high
    if is_difference:
        return f"{value:+z.3f} ({low:+z.3f} to {high:+z.3f}){' *' * (low > 0 or high < 0)}"
    return f"{value:.3f} ({low:.3f}-{high:.3f})"


def shown_mean(scores: Scores, is_difference: bool = False) -> str:
    """With the number of classes that it covers, unless that is all."""
    covered, classes = scores.classes_in_mean, len(scores.classes)
    partial = f", {covered} of {classes} classes" if 0 < covered < classes else ""
    return shown(scores.mean, is_difference) + partial


def measures_of(evaluation: Evaluation) -> list[str]:
    return list(next(iter(evaluation.models.values())))


def method_notes(evaluation: Evaluation) -> list[str]:
    unit = f"{evaluation.patients:,} patients" if evaluation.patients else "single cases"
    method = (
        f"{evaluation.cases:,} cases. In brackets: 95% intervals from "
        f"{evaluation.resampling.resamples:,} resamples of {unit}."
    )
    if not evaluation.patients:
        method += " If patients have several cases, name their column: these are too narrow then."
    if evaluation.differences:
        method += " Differences are paired, and * marks an interval that excludes 0."
    return [method, *evaluation.notes]


def summary(evaluation: Evaluation) -> Section:
    columns = evaluation.models | evaluation.differences
    rows = []
    for measure in measures_of(evaluation):
        own = [
            (scores[measure], name in evaluation.differences) for name, scores in columns.items()
        ]
        rows.append([f"{measure}, mean", *(shown_mean(*each) for each in own)])
        if any(scores.micro for scores, _ in own):
            rows.append([f"{measure}, micro", *(shown(s.micro, signed) for s, signed in own)])
    table = Table("Over all classes", ["", *columns], rows)
    return Section("Summary", method_notes(evaluation), [table])


def by_class(evaluation: Evaluation) -> Section:
    columns = evaluation.models | evaluation.differences
    measures = measures_of(evaluation)
    tables = [reference_table(evaluation)]
    if len(columns) == 1:
        ((model, scores),) = columns.items()
        for start in range(0, len(measures), _MEASURES_SIDE_BY_SIDE):
            group = measures[start : start + _MEASURES_SIDE_BY_SIDE]
            tables.append(class_table(model, {m: scores[m] for m in group}, evaluation))
    else:
        for measure in measures:
            own = {name: scores[measure] for name, scores in columns.items()}
            tables.append(class_table(measure, own, evaluation))
    return Section("By class", tables=tables)


def class_table(title: str, columns: Mapping[str, Scores], evaluation: Evaluation) -> Table:
    own = [(scores, name in evaluation.differences) for name, scores in columns.items()]
    rows: list[Sequence[str]] = [
        [name, *(shown(scores.classes[name], signed) for scores, signed in own)]
        for name in evaluation.counts
    ]
    rows.append(["Mean", *(shown(scores.mean, signed) for scores, signed in own)])
    rows.append(["Classes in the mean", *(str(scores.classes_in_mean) for scores, _ in own)])
    return Table(title, ["", *columns], rows)


def reference_table(evaluation: Evaluation) -> Table:
    counts = evaluation.counts
    states = [s.value for s in reversed(STATES) if any(own[s] for own in counts.values())]
    rows = [[name, *(f"{own[state]:,}" for state in states)] for name, own in counts.items()]
    return Table("The reference", ["", *states], rows)
