"""Read reports from a table, a folder of text files or one text file."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from befund.errors import BefundError
from befund.reports.decoding import decode
from befund.reports.headings import CONTEXT, section_of
from befund.reports.statements import reads_like_findings
from befund.reports.status import MAX_REPORT_CHARACTERS
from befund.tables.columns import ColumnChoice
from befund.tables.delimited import HEADER_SEARCH_ROWS
from befund.tables.sources import Row, Table, open_table


@dataclass(frozen=True)
class ReportRow:
    id: str
    text: str
    row: Row


@dataclass(frozen=True)
class ReportTable:
    header: Sequence[str]
    # The id and text columns.
    used_columns: Sequence[int]
    rows: Iterator[ReportRow]


@contextmanager
def errors_naming(source: object) -> Iterator[None]:
    try:
        yield
    except BefundError as error:
        raise BefundError(f"{source}: {error}") from None


def read_reports(path: Path, choice: ColumnChoice, is_table: bool = False) -> ReportTable:
    """Without an id column, the reports are numbered from 1.

    `is_table` settles what a text file with no header is: a report on each row.
    """
    table = None if is_table or choice.text else _single_report(path, choice)
    table = table or open_table(path, choice.is_header)
    if table.header is None and not choice.text:
        table = _bare_reports(table, is_table)
    header = table.header or ()
    text_columns = choice.text_columns(header) if header else []
    if not text_columns:
        wanted = " or ".join(map(repr, choice.text)) or "'text', 'Befund' or the like"
        raise BefundError(f"No column is headed {wanted}. Name the column with --text-column.")
    id_column = choice.id_column(header)
    top = list(islice(table.rows, HEADER_SEARCH_ROWS))
    if not choice.text:
        _check_no_findings_elsewhere(header, text_columns, top)
    rows = (
        ReportRow(_id_in(row, id_column, number), text_in(row, text_columns), row)
        for number, row in enumerate(chain(top, table.rows), 1)
    )
    return ReportTable(header, text_columns + ([] if id_column is None else [id_column]), rows)


def _id_in(row: Row, column: int | None, number: int) -> str:
    if column is None:
        return str(number)
    cell = row[column].strip()
    # In a broken row, this cell may hold report text.
    return f"row {row.number}" if row.broken and not re.fullmatch(r"\S*\d\S*", cell) else cell


def _check_no_findings_elsewhere(
    header: Sequence[str], text_columns: Sequence[int], rows: Sequence[Row]
) -> None:
    """Reading half of each report would lose findings silently."""
    for column, name in enumerate(header):
        if column in text_columns or section_of(name) in CONTEXT:
            continue
        cells = [row[column].strip() for row in rows if not row.broken]
        if 4 * sum(" " in cell and reads_like_findings(cell) for cell in cells) > len(cells):
            raise BefundError(
                f"The column {name!r} seems to hold findings too. Name each column to read with "
                f"--text-column, such as {header[text_columns[0]]!r}."
            )


def text_in(row: Row, columns: Sequence[int]) -> str:
    return "\n\n".join(filter(None, (row[column] for column in columns)))


def _single_report(path: Path, choice: ColumnChoice) -> Table | None:
    """A .txt file is one report, unless it is a table that Excel saved as text."""
    if path.suffix.lower() != ".txt" or not path.is_file():
        return None
    if path.stat().st_size > 4 * MAX_REPORT_CHARACTERS:
        return None
    text = decode(path.read_bytes())
    lines = text.strip().splitlines()[:HEADER_SEARCH_ROWS] or [""]
    # One column: a report may begin with the line "Befund", but not with "text", or in quotes.
    is_column_name = choice.is_header(lines[:1]) and not section_of(lines[0])
    if is_column_name or (len(lines) > 1 and lines[0].startswith('"') and lines[-1].endswith('"')):
        return None
    for line in lines:
        for cells in (line.split(delimiter) for delimiter in "\t;,|"):
            is_header = choice.is_header(cells) and all(map(_could_be_name, cells))
            if len(cells) > 1 and is_header and not all(map(section_of, cells)):
                return None
    return Table(["id", "text"], iter([Row(1, [path.stem, text])]))


def _could_be_name(cell: str) -> bool:
    is_sentence = cell.endswith(".") and reads_like_findings(cell)
    return len(cell.split()) < 3 and not cell.strip().endswith(":") and not is_sentence


def _bare_reports(table: Table, is_certain: bool) -> Table:
    """chexpert-labeler's input: one column of reports and no header."""
    top = list(islice(table.rows, HEADER_SEARCH_ROWS))
    if not top:
        raise BefundError("It is empty.")
    first = top[0][0].strip()
    has_sentence_end = re.search(r"[^\W\d_]{3}\.(\s|$)", first)
    is_report = has_sentence_end or (" " in first and reads_like_findings(first))
    if not (is_report or is_certain) or any(len(row.cells) > 1 for row in top):
        return table
    return Table(["text"], chain(top, table.rows))
