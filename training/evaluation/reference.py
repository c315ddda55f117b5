"""Turn a table into the cases and states that models are scored against."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from befund.errors import BefundError
from befund.labels import LabelSet
from befund.tables.columns import ColumnChoice, key
from befund.tables.reports import errors_naming, text_in
from befund.tables.sources import Row
from training.classifier.data import file_in
from training.evaluation.cases import Case, Reference
from training.evaluation.sheets import Sheet, read_sheet
from training.metrics import NO_STATE
from training.patients import NO_PATIENT_COLUMN, names_a_patient
from training.splits import SPLITS_FILE, patient_key


@dataclass(frozen=True)
class Selection:
    """The user's word on how to read the reference."""

    columns: ColumnChoice
    # A training run, whose test split alone is scored.
    test_of: Path | None = None
    image_folder: Path | None = None


def reference_in(
    sheet: Sheet, selection: Selection, label_set: LabelSet, of_images: bool
) -> Reference:
    """The classes are those of the label set that the table has."""
    held_out = _test_ids(selection.test_of) if selection.test_of else None
    choice = selection.columns
    with errors_naming(sheet.path):
        classes, notes = _classes(sheet, label_set, sheet.omits_blanks and not of_images)
        has_none = choice.patient == NO_PATIENT_COLUMN
        patient_column = None if has_none else choice.patient_column(sheet.header)
        cases = _cases(sheet, selection, patient_column, of_images)
        rows = _rows_to_score(sheet, cases, held_out, notes)
        states = sheet.states(rows, label_set, classes)
    if disputed := int((states == NO_STATE).sum()):
        notes.append(f"{disputed:,} disputed labels are not scored.")
    scored = [cases[row.number] for row in rows]
    return Reference(scored, classes, states, patient_column is not None, notes)


def _classes(sheet: Sheet, label_set: LabelSet, are_blank: bool) -> tuple[list[str], list[str]]:
    lacking = [name for name in label_set.classes if sheet.column(name) is None]
    if len(lacking) == len(label_set.classes):
        raise BefundError(
            f"It has no column for any of the classes {lacking}. The reference needs labels, "
            "such as 1 and 0: they are not read from report text."
        )
    if are_blank:
        classes, note = list(label_set.classes), "No record of the reference mentions"
    else:
        classes = [name for name in label_set.classes if name not in lacking]
        note = "Not scored, as the reference has no such column"
    return classes, [f"{note}: {', '.join(lacking)}."] if lacking else []


def _cases(
    sheet: Sheet, selection: Selection, patient_column: int | None, of_images: bool
) -> dict[int, Case]:
    choice = selection.columns
    text_columns = choice.text_columns(sheet.header)
    image_column = choice.image_column(sheet.header) if of_images else None
    if image_column is not None:
        ids = [row[image_column].strip() for row in sheet.rows]
    elif of_images and choice.id_column(sheet.header) is None:
        raise BefundError("No column is headed 'image' or 'path'. Give --image-column.")
    else:
        ids = sheet.ids(choice)
    folder = selection.image_folder or sheet.path.parent
    cases = {}
    for row, name in zip(sheet.rows, ids, strict=True):
        cell = "" if patient_column is None else row[patient_column].strip()
        patient = patient_key(cell) if names_a_patient(cell) else f"unknown {name} {row.number:09}"
        image = file_in(folder, name) if of_images else None
        cases[row.number] = Case(name, patient, text_in(row, text_columns), image)
    return cases


def _rows_to_score(
    sheet: Sheet, cases: dict[int, Case], held_out: set[str] | None, notes: list[str]
) -> Sequence[Row]:
    rows = sheet.rows
    if held_out is not None:
        rows = [row for row in rows if cases[row.number].id in held_out]
    elif (column := sheet.column("split")) is not None:
        if tested := [row for row in rows if key(row[column]) == "test"]:
            rows = tested
        else:
            notes.append("The column 'split' names no test row, so all rows are scored.")
    if len(rows) < len(sheet.rows):
        notes.append(f"Only the test split is scored: {len(rows):,} of {len(sheet.rows):,} rows.")
    refused = sheet.refused()
    labelled = [row for row in rows if row.number not in refused]
    if unlabelled := len(rows) - len(labelled):
        notes.append(f"{unlabelled:,} rows are left out, as their status says they have no labels.")
    if not labelled:
        raise BefundError("No row is left that has labels and is in the test split.")
    return labelled


def _test_ids(run: Path) -> set[str]:
    if not (run / SPLITS_FILE).is_file():
        raise BefundError(f"{run} is no training run: it has no {SPLITS_FILE}.")
    sheet = read_sheet(run / SPLITS_FILE, ColumnChoice(), ())
    tested: set[tuple[str, str]] = set()
    learned: set[tuple[str, str]] = set()
    for row in sheet.rows:
        name, stage, part = row[0].removeprefix("'"), row[1], row[2]
        (tested if part == "test" else learned).add((name, stage))
    if shared := len(tested & learned):
        raise BefundError(
            f"In {run}, {shared:,} ids name both a test row and a row that was trained on, so "
            "--test-of cannot tell them apart. Train on a table with one id for each row."
        )
    return {name for name, _ in tested}
