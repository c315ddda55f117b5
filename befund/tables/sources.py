"""Read any supported file as a header and rows of text cells, one row at a time."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain, islice, pairwise, takewhile
from pathlib import Path
from typing import Any

from befund.errors import BefundError
from befund.reports.decoding import decode
from befund.reports.statements import reads_like_findings
from befund.tables.delimited import HEADER_SEARCH_ROWS, read_delimited, text_lines

IsHeader = Callable[[Sequence[str]], bool]
_FOREIGN_FORMATS = {".xls", ".ods", ".doc", ".docx", ".rtf", ".pdf", ".xml", ".zip", ".gz"}


@dataclass(frozen=True)
class Row:
    """`number` is the row's place in the file. A broken row's cells cannot be trusted."""

    number: int
    cells: Sequence[str]
    broken: bool = False

    def __getitem__(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class Table:
    """If no header was found, `header` is None and `rows` starts with the first row."""

    header: Sequence[str] | None
    rows: Iterator[Row]


def open_table(path: Path, is_header: IsHeader) -> Table:
    suffix = path.suffix.lower()
    if path.is_dir():
        return Table(["id", "text"], _folder_rows(path))
    if not path.is_file():
        raise BefundError("There is no such file or folder.")
    if suffix in _FOREIGN_FORMATS:
        raise BefundError(f"{suffix} files cannot be read. Save it as CSV, xlsx, JSONL or Parquet.")
    if suffix in (".jsonl", ".ndjson", ".json"):
        return _json_table(path)
    if suffix == ".parquet":
        return _parquet_table(path)
    if suffix in (".xlsx", ".xlsm"):
        return _below_header(_sheet_rows(path, is_header), is_header, can_tear=False)
    return _below_header(read_delimited(path, is_header), is_header)


def _below_header(cells: Iterable[list[str]], is_header: IsHeader, can_tear: bool = True) -> Table:
    """Pass over title rows, empty rows, and the header where it is repeated."""
    # In a table of one column, a quoted empty cell is a report without text, and keeps its row.
    rows = (Row(n, row) for n, row in enumerate(cells, 1) if row == [""] or "".join(row).strip())
    top = list(islice(rows, HEADER_SEARCH_ROWS))
    # Below the first sentence, a cell that reads "Befund" is data.
    above_data = takewhile(lambda row: not any(map(_is_sentence, row.cells)), top)
    candidates = [row for row in above_data if is_header(row.cells)]
    if not candidates:
        return Table(None, chain(top, rows))
    # A title may read "Befunde" too, but it fills fewer cells than the header.
    header = max(candidates, key=lambda row: sum(map(bool, row.cells)))
    width = len(header.cells)
    data = (
        row
        for row in chain(top, rows)
        if row.number > header.number
        and row.cells != header.cells
        and (width == 1 or any(row.cells))
    )
    return Table(
        [name.strip() for name in header.cells], _marking_broken(data, width) if can_tear else data
    )


def _is_sentence(cell: str) -> bool:
    return cell.endswith(".") and " " in cell and reads_like_findings(cell)


def _marking_broken(rows: Iterator[Row], width: int) -> Iterator[Row]:
    """A row with cells too many, and both parts of one torn by a line break without quotes."""
    for row, following in pairwise(chain(rows, [Row(0, [""] * width)])):
        is_torn = _is_rest_of_a_report(row, width) or _is_rest_of_a_report(following, width)
        yield Row(row.number, row.cells, is_torn or any(cell.strip() for cell in row.cells[width:]))


def _is_rest_of_a_report(row: Row, width: int) -> bool:
    return len(row.cells) < width and reads_like_findings(row[0])


def _as_cell(value: object) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, dict | list):
        # Which of its parts are findings is unknown, so as a report it is unreadable.
        return "\ufffd"
    return decode(value) if isinstance(value, bytes) else str(value)


def _folder_rows(folder: Path) -> Iterator[Row]:
    names = sorted(
        path.relative_to(folder).as_posix()
        for path in folder.rglob("*.[tT][xX][tT]")
        if not path.name.startswith(".")
    )
    if not names:
        raise BefundError("The folder holds no .txt files.")
    for number, name in enumerate(names, 1):
        try:
            yield Row(number, [name[:-4], decode((folder / name).read_bytes())])
        except OSError:
            yield Row(number, [name[:-4]], broken=True)


def _json_records(path: Path) -> Iterator[tuple[int, dict[str, object] | None]]:
    for number, line in enumerate(text_lines(path), 1):
        if line.strip():
            try:
                record = json.loads(line)
                # Labels may stand in an object of their own.
                if isinstance(record.get("labels"), dict):
                    record |= record.pop("labels")
                yield number, record
            except ValueError, AttributeError, RecursionError:
                yield number, None


def _json_table(path: Path) -> Table:
    header = list({name: None for _, record in _json_records(path) for name in record or ()})
    if not header:
        raise BefundError("No line holds a JSON object. JSONL has one object on each line.")
    rows = (
        Row(number, [_as_cell((record or {}).get(name)) for name in header], record is None)
        for number, record in _json_records(path)
    )
    return Table(header, rows)


@contextmanager
def _as_damage(message: str) -> Iterator[None]:
    """Libraries raise all kinds on a damaged file, and their messages can quote its cells."""
    try:
        yield
    except BefundError, PermissionError:
        raise
    except Exception:
        raise BefundError(message) from None


def _parquet_table(path: Path) -> Table:
    import pyarrow.parquet

    with _as_damage("This is not a Parquet file, or it is cut off."):
        file = pyarrow.parquet.ParquetFile(path, page_checksum_verification=True)
        header = file.schema_arrow.names

    def rows() -> Iterator[Row]:
        with _as_damage("The Parquet file is damaged. Export it again."):
            records = (record for batch in file.iter_batches(1024) for record in batch.to_pylist())
            for number, record in enumerate(records, 1):
                yield Row(number, list(map(_as_cell, record.values())))

    return Table(header, rows())


def _sheet_rows(path: Path, is_header: IsHeader) -> Iterator[list[str]]:
    import openpyxl

    with _as_damage("This is not an xlsx file, or it is cut off or encrypted."):
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)

    def rows_of(title: str) -> Iterator[list[str]]:
        # The size that a sheet states can be out of date, and would hide rows.
        sheet: Any = book[title]
        sheet.reset_dimensions()
        for row in sheet.iter_rows():
            cells = [_shown_in_excel(cell.value, cell.number_format) for cell in row]
            yield cells if any(cells) else []

    with closing(book), _as_damage("The sheet is damaged. Open it in Excel and save it again."):
        titles = [sheet.title for sheet in book.worksheets]
        fit = [t for t in titles if any(map(is_header, islice(rows_of(t), HEADER_SEARCH_ROWS)))]
        if len(fit) > 1:
            raise BefundError(f"The sheets {fit} all hold a table. Save each as its own file.")
        yield from rows_of((fit or titles)[0])


def _shown_in_excel(value: object, number_format: str | None) -> str:
    if isinstance(value, int) and re.fullmatch("0+", number_format or ""):
        return str(value).zfill(len(number_format or ""))
    return _as_cell(value)
