"""Write result tables as CSV, xlsx, JSONL or Parquet."""

import csv
import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import batched, chain
from pathlib import Path
from typing import TextIO

from befund.cards import DEMO_NOTICE
from befund.errors import BefundError
from befund.files import staged

Cell = str | float | None
Rows = Iterable[Sequence[Cell]]
# Each column's name, and `str` or `float`.
Schema = Mapping[str, type]
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_MOST_EXCEL_ROWS = 2**20
_MOST_EXCEL_CHARACTERS = 2**15 - 1


def write_table(
    path: Path | None,
    schema: Schema,
    rows: Rows,
    *,
    is_demo: bool = False,
    metadata: Mapping[str, str] | None = None,
) -> None:
    """The suffix picks the format; with no path, CSV goes to standard output.

    Only Parquet keeps `metadata`.
    """
    if is_demo:
        schema, rows = {**schema, "notice": str}, ([*row, DEMO_NOTICE] for row in rows)
    rows = (list(map(_encodable, row)) for row in rows)
    if path is None:
        _write_csv(sys.stdout, schema, rows)
        return
    check_table_name(path)
    suffix = path.suffix.lower()
    with staged(path) as draft:
        if suffix == ".parquet":
            _write_parquet(draft, schema, rows, metadata)
        elif suffix == ".xlsx":
            _write_xlsx(draft, schema, rows)
        else:
            with draft.open("w", encoding="utf-8", newline="") as file:
                (_write_csv if suffix == ".csv" else _write_jsonl)(file, schema, rows)


def check_table_name(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".xlsx", ".jsonl", ".parquet"):
        raise BefundError(f"{path}: the output's name must end in .csv, .xlsx, .jsonl or .parquet.")


def _encodable(cell: Cell) -> Cell:
    """A file name need not be valid Unicode."""
    return cell.encode(errors="backslashreplace").decode() if isinstance(cell, str) else cell


def _write_csv(file: TextIO, schema: Schema, rows: Rows) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_never_a_formula, schema))
    writer.writerows(map(_never_a_formula, row) for row in rows)


def _never_a_formula(cell: Cell) -> Cell:
    if isinstance(cell, str) and cell.lstrip(" \n").startswith(_FORMULA_STARTS):
        return "'" + cell
    return cell


def _write_xlsx(path: Path, schema: Schema, rows: Rows) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("befund")
    remedy = "Write .csv or .parquet instead."

    def as_text(value: str) -> object:
        # A workbook's own escape for control characters.
        text = ILLEGAL_CHARACTERS_RE.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
        if len(text) > _MOST_EXCEL_CHARACTERS:
            raise BefundError(f"A text is longer than an Excel cell can hold. {remedy}")
        cell = WriteOnlyCell(sheet, text)
        # Otherwise "=..." would become a formula.
        cell.data_type = "s"
        return cell

    try:
        for number, row in enumerate(chain([list(schema)], rows), 1):
            if number > _MOST_EXCEL_ROWS:
                raise BefundError(f"There are more rows than an Excel sheet can hold. {remedy}")
            sheet.append([as_text(cell) if isinstance(cell, str) else cell for cell in row])
    finally:
        # Saving also removes openpyxl's temporary copy. After an error, the draft is thrown away.
        book.save(path)


def _write_jsonl(file: TextIO, schema: Schema, rows: Rows) -> None:
    for row in rows:
        file.write(json.dumps(dict(zip(schema, row, strict=True)), ensure_ascii=False) + "\n")


def _write_parquet(
    path: Path, schema: Schema, rows: Rows, metadata: Mapping[str, str] | None
) -> None:
    import pyarrow.parquet

    types = {str: pyarrow.string(), float: pyarrow.float64()}
    arrow_schema = pyarrow.schema({name: types[kind] for name, kind in schema.items()}, metadata)
    with pyarrow.parquet.ParquetWriter(path, arrow_schema) as writer:
        for group in batched(rows, 16384, strict=False):
            columns = [list(column) for column in zip(*group, strict=True)]
            writer.write_table(pyarrow.table(columns, schema=arrow_schema))
