"""What only the HTML report shows: curves, confusion matrices and the worst errors."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from befund.images.reading import read_radiograph
from befund.images.status import ImageError
from befund.labels import STATES, LabelSet, State
from training.evaluation.cases import Case, Reference, Scored
from training.evaluation.document import Mistake, Picture, Section, Table
from training.evaluation.figures import calibration_figure, roc_figure, thumbnail
from training.evaluation.scoring import Evaluation
from training.evaluation.statistics import AUC, Flags
from training.evaluation.tables import shown
from training.metrics import ABSENT, NO_STATE, PRESENT, Codes, Floats, is_among

_NAMES = [*(state.value for state in STATES), "refused"]
# Rows: the reference's state. Columns: the labeler's. A finding turned round is the worst.
_SEVERITY = np.array(
    [
        # blank, negative, uncertain, positive, refused
        [0, 1, 4, 8, 1],
        [1, 0, 4, 16, 1],
        [4, 4, 0, 2, 4],
        [8, 16, 2, 0, 8],
        [0, 0, 0, 0, 0],
    ],
    np.int8,
)
_WORST_REPORTS = 25
_WORST_IMAGES = 3
_MATRIX_NOTE = "Rows are the reference, and columns the model."


def labeler_details(
    reference: Reference, answers: Mapping[str, Codes], label_set: LabelSet
) -> list[Section]:
    sections = []
    for model, found in answers.items():
        columns = zip(reference.classes, reference.states.T, found.T, strict=True)
        matrices = [_matrix(name, label_set.states_of(name), *own) for name, *own in columns]
        severity = _SEVERITY[reference.states, found]
        sums = severity.sum(axis=1)
        wrong = np.count_nonzero(sums)
        worst = [
            _wrong_report(reference, found, row, np.flatnonzero(severity[row]).tolist())
            for row in np.argsort(-sums, kind="stable")[: min(wrong, _WORST_REPORTS)]
        ]
        note = (
            f"{np.count_nonzero(severity):,} labels in {wrong:,} reports differ from the "
            "reference. Findings that were turned round, missed or invented come first."
        )
        sections.append(Section(f"Confusion: {model}", [_MATRIX_NOTE], matrices))
        sections.append(Section(f"Worst errors: {model}", [note], mistakes=worst))
    return sections


def _matrix(title: str, states: Sequence[State], wanted: Codes, found: Codes) -> Table:
    codes = [STATES.index(state) for state in reversed(states)]
    columns = codes + [NO_STATE] * bool((found == NO_STATE).any())
    rows = [
        [_NAMES[row], *(f"{((wanted == row) & (found == own)).sum():,}" for own in columns)]
        for row in codes
    ]
    return Table(title, ["", *(_NAMES[code] for code in columns)], rows, is_matrix=True)


def _wrong_report(reference: Reference, found: Codes, row: int, columns: list[int]) -> Mistake:
    faults = [
        f"{reference.classes[column]}: {_NAMES[found[row, column]]}, where the reference has "
        f"{_NAMES[reference.states[row, column]]}"
        for column in columns
    ]
    if (found[row] == NO_STATE).all():
        faults = ["The labeler refused this report."]
    return Mistake(reference.cases[row].id, faults, reference.cases[row].text)


def _findings(reference: Reference) -> Iterator[tuple[int, str, Flags, Flags]]:
    present, absent = is_among(reference.states, PRESENT), is_among(reference.states, ABSENT)
    for column, name in enumerate(reference.classes):
        yield column, name, present[:, column], absent[:, column]


def curves(
    reference: Reference, answers: Mapping[str, Scored], evaluation: Evaluation
) -> list[Section]:
    rocs, calibrations = [], []
    for column, name, present, absent in _findings(reference):
        if not (present.any() and absent.any()):
            continue
        known = present | absent
        scores = {model: own.probabilities[known, column] for model, own in answers.items()}
        scores = {model: own for model, own in scores.items() if not np.isnan(own).any()}
        with_auc = {
            f"{model}: {shown(evaluation.models[model][AUC].classes[name])}": own
            for model, own in scores.items()
        }
        rocs.append(roc_figure(name, present[known], with_auc))
        calibrations.append(calibration_figure(name, present[known], scores))
    note = "Ten bins of equal width. A larger dot holds more images."
    return [
        Section("ROC curves", ["The legend gives the AUC."], pictures=rocs),
        Section("Calibration", [note], pictures=calibrations),
    ]


def classifier_details(
    reference: Reference, answers: Mapping[str, Scored], evaluation: Evaluation
) -> list[Section]:
    sections = curves(reference, answers, evaluation)
    two_way = (State.NEGATIVE, State.POSITIVE)
    no, yes = map(STATES.index, two_way)
    for model, scored in answers.items():
        matrices: list[Table] = []
        worst: list[Mistake] = []
        decided = scored.decisions()
        for column, name, present, absent in _findings(reference):
            if (threshold := scored.thresholds[column]) is not None:
                wanted = np.select([present, absent], [yes, no], NO_STATE)
                title = f"{name}, from {threshold:.3f}"
                matrices.append(_matrix(title, two_way, wanted, decided[:, column]))
            scores = scored.probabilities[:, column]
            missed, alarms = _errors(scores, present, absent, threshold)
            order = np.argsort(scores, kind="stable")
            lowest, highest = order[missed[order]], order[alarms[order]][::-1]
            for rows, word in ((lowest, "positive"), (highest, "negative")):
                for row in rows[:_WORST_IMAGES]:
                    case = reference.cases[row]
                    fault = f"{name}: {scores[row]:.3f}, where the reference is {word}"
                    worst.append(Mistake(case.id, [fault], case.text, _thumbnail_of(case)))
        if matrices:
            sections.append(Section(f"Confusion: {model}", [_MATRIX_NOTE], matrices))
        note = "For each finding, the misses that scored lowest and the false alarms highest."
        sections.append(Section(f"Worst errors: {model}", [note], mistakes=worst))
    return sections


def _errors(
    scores: Floats, present: Flags, absent: Flags, threshold: float | None
) -> tuple[Flags, Flags]:
    """Misses and false alarms. With no threshold, the images that are ranked wrongly."""
    if threshold is not None:
        return present & (scores < threshold), absent & (scores >= threshold)
    highest_negative, lowest_positive = (
        scores[absent].max(initial=-1),
        scores[present].min(initial=2),
    )
    return present & (scores <= highest_negative), absent & (scores >= lowest_positive)


def _thumbnail_of(case: Case) -> Picture | None:
    try:
        return thumbnail(read_radiograph(case.image)) if case.image else None
    except ImageError:
        # A table of scores can be evaluated where the images are not.
        return None
