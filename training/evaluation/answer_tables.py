"""Take a model's answers from a table that `befund label`, `classify` or another tool made."""

import math
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from befund.errors import BefundError
from befund.labels import LabelSet
from befund.tables.columns import ColumnChoice, key
from befund.tables.gold import class_columns
from befund.tables.reports import errors_naming
from befund.tables.sources import Row
from training.evaluation.cases import Case, Reference, Scored
from training.evaluation.sheets import Sheet
from training.metrics import Codes
from training.splits import patient_key


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.nan


def findings_in(sheet: Sheet, label_set: LabelSet) -> list[str]:
    """The columns that hold probabilities. A table of labels has none, whatever else it holds."""
    fractional, whole = set(), set()
    for column, name in enumerate(sheet.header):
        numbers = [_number(row[column]) for row in sheet.rows if row[column].strip()]
        if any(0 < number < 1 for number in numbers):
            fractional.add(name)
        elif numbers and set(numbers) <= {0, 1}:
            whole.add(name)
    classes = set(map(key, label_set.classes)) & set(map(key, sheet.header))
    if classes and classes.isdisjoint(map(key, fractional)):
        return []
    return [name for name in sheet.header if name and fractional and name in fractional | whole]


def labels_from(
    sheet: Sheet, reference: Reference, label_set: LabelSet, choice: ColumnChoice
) -> Codes:
    with errors_naming(sheet.path):
        id_column = _id_column(sheet, choice.id)
        if id_column is None and len(sheet.rows) != len(reference.cases):
            raise BefundError(
                f"It has no id column, and {len(sheet.rows):,} rows for the reference's "
                f"{len(reference.cases):,}."
            )
        if id_column is None:
            reference.notes.append(f"{sheet.path.name} has no ids. Its rows are taken in order.")
            rows = sheet.rows
        else:
            offered = [[_report_key(row[id_column])] for row in sheet.rows]
            rows = _match(sheet, offered, [[_report_key(case.id)] for case in reference.cases])
        return sheet.states(rows, label_set, reference.classes)


def scores_from(sheet: Sheet, reference: Reference, choice: ColumnChoice) -> Scored:
    with errors_naming(sheet.path):
        id_column = ColumnChoice().image_column(sheet.header)
        id_column = _id_column(sheet, choice.image) if id_column is None else id_column
        if id_column is None:
            raise BefundError("No column is headed 'id' or 'image'.")
        offered = [_path_keys(row[id_column]) for row in sheet.rows]
        rows = _match(sheet, offered, list(map(_image_keys, reference.cases)))
        findings = LabelSet(name="findings", classes=tuple(reference.classes))
        columns = class_columns(sheet.header, findings)
        refused = sheet.refused()
        probabilities = [
            [math.nan if row.number in refused else _probability(row, *c) for c in columns.items()]
            for row in rows
        ]
    return Scored(np.array(probabilities), [None] * len(columns))


def _id_column(sheet: Sheet, named: str | None) -> int | None:
    """The reference's name for it, or a usual one."""
    is_there = named is not None and key(named) in map(key, sheet.header)
    return ColumnChoice(id=named if is_there else None).id_column(sheet.header)


def _probability(row: Row, name: str, column: int) -> float:
    if not 0 <= (value := _number(row[column])) <= 1:
        raise BefundError(f"Row {row.number}, column {name!r}: the value must be from 0 to 1.")
    return value


def _report_key(cell: str) -> str:
    # The apostrophe is what keeps an id from being a formula in a CSV file.
    return patient_key(cell.removeprefix("'"))


def _path_keys(cell: str) -> list[str]:
    """The path itself, and its ends, since it may start above the reference's folder."""
    path = PurePosixPath(cell.strip().removeprefix("'").replace("\\", "/"))
    ends = ["/".join(path.parts[start:]) for start in range(len(path.parts))]
    return [*{f"={os.path.normpath(Path(path).absolute())}", f"={path}"}, *ends]


def _image_keys(case: Case) -> list[str]:
    path = PurePosixPath(case.id.replace("\\", "/"))
    return [f"={os.path.normpath(Path(case.image or path).absolute())}", f"={path}", str(path)]


def _match(
    sheet: Sheet, offered: Sequence[Sequence[str]], wanted: Sequence[Sequence[str]]
) -> list[Row]:
    """For each case, the row that offers the first of its keys. Ids stay out of the messages."""
    index: dict[str, list[Row]] = defaultdict(list)
    for row, keys in zip(sheet.rows, offered, strict=True):
        for own in keys:
            index[own].append(row)
    found = [next((index[own] for own in keys if own in index), []) for keys in wanted]
    if missing := [place for place, rows in enumerate(found, 1) if not rows]:
        raise BefundError(
            f"It lacks the ids of {len(missing):,} of the reference's {len(found):,} cases, "
            f"first that of case {missing[0]}."
        )
    first_case: dict[int, int] = {}
    for place, rows in enumerate(found, 1):
        if len(rows) > 1:
            raise BefundError(f"Rows {rows[0].number} and {rows[1].number} have the same id.")
        if (earlier := first_case.setdefault(rows[0].number, place)) != place:
            raise BefundError(f"The reference's cases {earlier} and {place} have the same id.")
    return [rows[0] for rows in found]
