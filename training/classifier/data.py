"""Read a table of images with their labels or reports, and split it by patient."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from befund import Labeler
from befund.cli.options import messages
from befund.errors import BefundError
from befund.labels import CHEXPERT, ICU, LabelSet, State
from befund.reports.spelling import fold
from befund.reports.status import Status
from befund.tables.columns import ColumnChoice, key
from befund.tables.gold import class_columns, gold_labels
from befund.tables.reports import errors_naming, text_in
from befund.tables.sources import Row, open_table
from befund.tables.standard_input import as_file
from training.classifier.recipe import ClassifierRecipe
from training.patients import find_patient_column, patient_in
from training.splits import Split, split_as_given, split_by_patient

Labels = dict[str, State] | None


@dataclass(frozen=True, slots=True)
class TrainingImage:
    # The path as the table gives it.
    id: str
    path: Path
    patient: str
    targets: tuple[float | None, ...]


@dataclass(frozen=True)
class ImageTable:
    split: Split[TrainingImage]
    label_source: str


def load_images(
    path: Path,
    folder: Path,
    choice: ColumnChoice,
    recipe: ClassifierRecipe,
    labeler: str | None,
) -> ImageTable:
    """The finding columns give the labels. Without them, or with a labeler, the reports do."""
    with as_file(path) as table_file, errors_naming(path):
        header, rows, image_column = read_image_table(table_file, choice)
        keys = [key(name) for name in header]
        text_columns = choice.text_columns(header)
        has_labels = any(key(name) in keys for name in recipe.findings)
        if text_columns and (labeler or not has_labels):
            model = _labeler_for(recipe.findings, labeler)
            labels = _from_reports(rows, text_columns, model, recipe.findings)
            source = f"{model.name} {model.version}"
        elif labeler:
            raise BefundError("--labeler needs a column of report text. Give --text-column.")
        else:
            labels, source = _from_columns(rows, header, recipe.findings), "the table"
        known = {"status", "split", *map(key, recipe.findings)}
        # An id that repeats may well be the patient's.
        if "id" in keys and len({row[keys.index("id")] for row in rows}) == len(rows):
            known.add("id")
        used = [image_column, *text_columns, *(i for i, name in enumerate(keys) if name in known)]
        patient_column = find_patient_column(header, used, choice)

        def image_in(row: Row, states: dict[str, State]) -> TrainingImage:
            name = row[image_column].strip()
            file = file_in(folder, name)
            if patient_column is None:
                # Two films with one report are of one patient.
                patient = fold(text_in(row, text_columns)) or str(file)
            else:
                patient = patient_in(row, patient_column)
            targets = tuple(recipe.target_of(states[finding]) for finding in recipe.findings)
            return TrainingImage(name, file, patient, targets)

        usable = [(row, states) for row, states in zip(rows, labels, strict=True) if states]
        if len(usable) < len(rows):
            messages.print(
                f"{path}: left out {len(rows) - len(usable):,} rows with no valid label."
            )
        images = [image_in(row, states) for row, states in usable]
        _check_each_image_once(images)
        if "split" in keys:
            split = split_as_given(images, [row for row, _ in usable], keys.index("split"))
        else:
            fractions = recipe.validation_fraction, recipe.test_fraction
            split = split_by_patient(images, *fractions, recipe.seed)
    return ImageTable(split, source)


def read_image_table(file: Path, choice: ColumnChoice) -> tuple[Sequence[str], list[Row], int]:
    """The header, the rows, and the column of the images."""
    table = open_table(file, choice.is_image_header)
    column = choice.image_column(table.header) if table.header else None
    if not table.header or column is None:
        raise BefundError("No column is headed 'image' or 'path'. Give --image-column.")
    return table.header, list(table.rows), column


def file_in(folder: Path, cell: str) -> Path:
    # Tables made on Windows part their folders with backslashes.
    return folder / cell.strip().replace("\\", "/")


def _labeler_for(findings: Sequence[str], model: str | None) -> Labeler:
    """A CheXpert labeler gives the intensive-care findings, where the recipe asks for those."""
    labeler = Labeler(model)
    is_icu = set(findings) <= set(ICU.classes) and not set(findings) <= set(CHEXPERT.classes)
    return Labeler(model, label_set=ICU) if is_icu and labeler.label_set == CHEXPERT else labeler


def _from_columns(rows: Sequence[Row], header: Sequence[str], names: Sequence[str]) -> list[Labels]:
    label_set = LabelSet(name="findings", classes=tuple(names))
    columns = class_columns(header, label_set)
    status = [index for index, name in enumerate(header) if key(name) == "status"]
    # In a table from `befund label`, a report that could not be read is blank, not negative.
    failed = set(Status) - {Status.OK}
    return [
        None
        if row.broken or any(row[index] in failed for index in status)
        else gold_labels(row, columns, label_set)
        for row in rows
    ]


def _from_reports(
    rows: Sequence[Row], text_columns: Sequence[int], labeler: Labeler, names: Sequence[str]
) -> list[Labels]:
    if unknown := [name for name in names if name not in labeler.label_set.classes]:
        raise BefundError(
            f"The labeler has no class {unknown[0]!r}. It has {list(labeler.label_set.classes)}."
        )
    messages.print(f"Labelling {len(rows):,} reports with {labeler.name} {labeler.version}.")
    results = labeler.label_many("" if row.broken else text_in(row, text_columns) for row in rows)
    return [result.labels if result.status is Status.OK else None for result in results]


def _check_each_image_once(images: Sequence[TrainingImage]) -> None:
    versions = Counter(path for path, _ in {(i.path, (i.patient, i.targets)) for i in images})
    if shared := sum(count > 1 for count in versions.values()):
        raise BefundError(f"{shared} images are listed twice, with another patient or label.")
