"""Split data by patient, so that no patient is on two sides."""

import random
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from befund.errors import BefundError
from befund.reports.spelling import fold
from befund.tables.columns import key
from befund.tables.sources import Row
from befund.tables.writing import write_table
from training.processes import by_leader

SPLITS_FILE = "splits.csv"
_GROUPED_DIGITS = re.compile(r"([1-9]\d{0,2}(?:[.,' ]\d{3})+)(?:[.,]00?)?")
_PART_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validate", "validation", "validierung"), "validation"),
    "test": "test",
}


class OfPatient(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def patient(self) -> str: ...


# For each patient: train, validation or test.
Parts = dict[str, str]


@dataclass(frozen=True)
class Split[Item: OfPatient]:
    train: list[Item]
    validation: list[Item]
    test: list[Item]


def patient_key(cell: str) -> str:
    """One key for an id, even if a spreadsheet dropped zeros, grouped digits or added a decimal."""
    if re.fullmatch(r"\d([.,]\d+)?E\+\d+", cell.strip()):
        raise BefundError(
            "An id has the form 1.23E+11, to which spreadsheets round long numbers, so it no "
            "longer tells who is meant. Export that column again, as text."
        )
    name = fold(cell)
    if grouped := _GROUPED_DIGITS.fullmatch(name):
        name = re.sub(r"\D", "", grouped[1])
    return re.sub(r"[.,]0+$", "", name).lstrip("0") or "0"


def split_by_patient[Item: OfPatient](
    items: Sequence[Item], validation_fraction: float, test_fraction: float, seed: int
) -> Split[Item]:
    by_patient: dict[str, list[Item]] = defaultdict(list)
    for item in items:
        by_patient[item.patient].append(item)
    patients = sorted(by_patient)
    random.Random(seed).shuffle(patients)
    split: Split[Item] = Split([], [], [])
    for patient in patients:
        if len(split.test) < test_fraction * len(items):
            split.test.extend(by_patient[patient])
        elif len(split.validation) < validation_fraction * len(items):
            split.validation.extend(by_patient[patient])
        else:
            split.train.extend(by_patient[patient])
    if not split.train:
        raise BefundError(
            f"{len(patients)} patients are too few to split into training, validation and test."
        )
    return split


def split_as_given[Item: OfPatient](
    items: Sequence[Item], rows: Sequence[Row], column: int
) -> Split[Item]:
    part_of: Parts = {}
    for item, row in zip(items, rows, strict=True):
        note_part(part_of, item.patient, row, column)
    return split_into(items, part_of)


def note_part(part_of: Parts, patient: str, row: Row, column: int) -> None:
    if (part := _PART_NAMES.get(key(row[column]))) is None:
        raise BefundError(f"Row {row.number}: the split must be train, validation or test.")
    if part_of.setdefault(patient, part) != part:
        raise BefundError(f"Row {row.number} is in {part}, its patient also in {part_of[patient]}.")


def split_into[Item: OfPatient](items: Sequence[Item], part_of: Parts) -> Split[Item]:
    """A patient with no part is for training."""
    split: Split[Item] = Split([], [], [])
    for item in items:
        vars(split)[part_of.get(item.patient, "train")].append(item)
    return split


def complete_split[Item: OfPatient](
    items: Sequence[Item], given: Parts, validation_fraction: float, test_fraction: float, seed: int
) -> Split[Item]:
    """Keep the parts that their table gives. One that it does not name is drawn from the rest."""
    known = split_into(items, given)
    fractions = 0 if known.validation else validation_fraction, 0 if known.test else test_fraction
    drawn = split_by_patient(known.train, *fractions, seed)
    return Split(drawn.train, known.validation + drawn.validation, known.test + drawn.test)


@by_leader
def write_splits[Item: OfPatient](stages: Mapping[str, Split[Item]], folder: Path) -> None:
    rows = (
        [item.id, stage, part]
        for stage, split in stages.items()
        for part, items in vars(split).items()
        for item in items
    )
    write_table(folder / SPLITS_FILE, {"id": str, "stage": str, "split": str}, rows)
