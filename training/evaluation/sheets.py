"""Read a reference or a table of answers whole."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from befund.errors import BefundError
from befund.images.status import ImageStatus
from befund.labels import LabelSet, State
from befund.reports.status import Status
from befund.tables.columns import ColumnChoice, key
from befund.tables.delimited import text_lines
from befund.tables.gold import class_columns, gold_labels
from befund.tables.reports import errors_naming, read_reports
from befund.tables.sources import Row, open_table
from befund.tables.standard_input import as_file
from training.evaluation.limits import MOST_ROWS
from training.metrics import Codes, encode

_REFUSALS = {*Status, *ImageStatus} - {Status.OK}


@dataclass
class Sheet:
    path: Path
    header: Sequence[str]
    rows: list[Row]
    # Whether its records list only the classes that are not blank, in an object `labels`.
    omits_blanks: bool = False
    # By the row's number, the keys of the classes that are not to be scored.
    disputed: dict[int, set[str]] = field(default_factory=dict)

    def column(self, name: str) -> int | None:
        return next((n for n, own in enumerate(self.header) if key(own) == key(name)), None)

    def ids(self, choice: ColumnChoice) -> list[str]:
        """Without an id column, the rows are numbered as `befund label` numbers them."""
        column = choice.id_column(self.header)
        return [
            str(number) if column is None else row[column].strip()
            for number, row in enumerate(self.rows, 1)
        ]

    def refused(self) -> set[int]:
        """The numbers of the rows to which `befund label` or `classify` gave no answer."""
        column = self.column("status")
        return {
            r.number for r in self.rows if column is not None and r[column].strip() in _REFUSALS
        }

    def states(self, rows: Iterable[Row], label_set: LabelSet, classes: Sequence[str]) -> Codes:
        """A refused row and a disputed class get no state."""
        given = [n for n in classes if self.column(n) is not None or not self.omits_blanks]
        columns = class_columns(self.header, label_set.model_copy(update={"classes": given}))
        refused = self.refused()

        def labels_in(row: Row) -> dict[str, State]:
            if row.number in refused:
                return {}
            labels = dict.fromkeys(classes, label_set.unmentioned)
            labels |= gold_labels(row, columns, label_set)
            if disputed := self.disputed.get(row.number):
                return {name: state for name, state in labels.items() if key(name) not in disputed}
            return labels

        return encode(map(labels_in, rows), classes)


def read_sheet(
    path: Path, choice: ColumnChoice, classes: Sequence[str], to_label: bool = False
) -> Sheet:
    """Reports `to_label` are read with all the checks of `befund label`."""
    by_name = ColumnChoice(text=[choice.id or "id", *classes])

    def is_header(cells: Sequence[str]) -> bool:
        return choice.is_header(cells) or choice.is_image_header(cells) or by_name.is_header(cells)

    with as_file(path) as file, errors_naming(path):
        if to_label:
            reports = read_reports(file, choice)
            sheet = _sheet(path, reports.header, (report.row for report in reports.rows))
        else:
            table = open_table(file, is_header)
            if table.header is None:
                raise BefundError("No row is a header with 'id', 'image' or a class's name.")
            sheet = _sheet(path, table.header, table.rows)
        if file.suffix.lower() in (".jsonl", ".ndjson", ".json"):
            _read_nested(file, sheet)
        elif (column := sheet.column("disputed")) is not None:
            sheet.disputed = {row.number: _class_keys(row[column]) for row in sheet.rows}
    return sheet


def _sheet(path: Path, header: Sequence[str], rows: Iterable[Row]) -> Sheet:
    sheet = Sheet(path, header, list(islice(rows, MOST_ROWS + 1)))
    if len(sheet.rows) > MOST_ROWS:
        raise BefundError(f"It has more than {MOST_ROWS:,} rows. Score a sample of it.")
    if not sheet.rows:
        raise BefundError("It has no rows below its header.")
    if broken := next((row for row in sheet.rows if row.broken), None):
        raise BefundError(f"Row {broken.number} does not fit the table's columns.")
    return sheet


def _read_nested(file: Path, sheet: Sheet) -> None:
    """What JSONL can say and a table's cells cannot."""
    for number, line in enumerate(text_lines(file), 1):
        record = json.loads(line.strip() or "{}")
        sheet.omits_blanks |= isinstance(record.get("labels"), dict)
        if names := record.get("disputed"):
            sheet.disputed[number] = _class_keys(str(names))


def _class_keys(names: str) -> set[str]:
    if "\ufffd" in names:
        raise BefundError("The column 'disputed' must hold text: class names, parted by commas.")
    return set(map(key, re.split("[,;|]", names)))
