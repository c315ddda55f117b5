"""Read a study's table of images, each with its report and perhaps with manual labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from befund.cli.options import messages
from befund.errors import BefundError
from befund.labels import LabelSet, State
from befund.tables.columns import ColumnChoice, key
from befund.tables.gold import class_columns, gold_labels
from befund.tables.reports import errors_naming, text_in
from befund.tables.standard_input import as_file
from training.classifier.data import file_in, read_image_table
from training.patients import find_patient_column, patient_in
from training.splits import Parts, note_part


@dataclass(frozen=True, slots=True)
class StudyImage:
    id: str
    path: Path
    patient: str
    text: str
    # From the table's own columns. None where none of them is filled.
    labels: dict[str, State] | None


@dataclass(frozen=True)
class StudyImages:
    images: list[StudyImage]
    # If not, each distinct text counts as a patient.
    has_patients: bool
    parts: Parts


def load_study_images(
    path: Path, folder: Path, choice: ColumnChoice, findings: Sequence[str]
) -> StudyImages:
    with as_file(path) as file, errors_naming(path):
        header, rows, image_column = read_image_table(file, choice)
        if not rows:
            raise BefundError("It has no rows below its header.")
        keys = list(map(key, header))
        if not (text_columns := choice.text_columns(header)):
            raise BefundError("Each image needs its report's text. Give --text-column.")
        label_set = LabelSet(name="findings", classes=tuple(findings))
        has_labels = any(key(name) in keys for name in findings)
        columns = class_columns(header, label_set) if has_labels else {}
        split_columns = [column for column, name in enumerate(keys) if name == "split"]
        used = [image_column, *text_columns, *columns.values(), *split_columns]
        patient_column = find_patient_column(header, used, choice)
        images: dict[Path, StudyImage] = {}
        parts: Parts = {}
        for row in rows:
            name, text = row[image_column].strip(), text_in(row, text_columns)
            if row.broken or not (image := file_in(folder, name)).is_file():
                continue
            patient = key(text) if patient_column is None else patient_in(row, patient_column)
            is_labelled = any(row[column].strip() for column in columns.values())
            labels = gold_labels(row, columns, label_set) if is_labelled else None
            own = StudyImage(name, image, patient, text, labels)
            if images.setdefault(image.resolve(), own) != own:
                raise BefundError(f"Row {row.number} lists an image again, with other cells.")
            for column in split_columns:
                if row[column].strip():
                    note_part(parts, patient, row, column)
        if 2 * len(images) <= len(rows):
            raise BefundError(
                f"Only {len(images):,} of {len(rows):,} rows name an image that exists. Relative "
                "paths start at the table's folder; name another with --image-folder."
            )
    if left_out := len(rows) - len(images):
        messages.print(f"{path}: left out {left_out:,} rows: broken, repeated or with no file.")
    return StudyImages(list(images.values()), patient_column is not None, parts)
