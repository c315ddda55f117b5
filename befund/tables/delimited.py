"""CSV and TSV, as spreadsheets and radiology systems write them."""

import csv
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, tee
from pathlib import Path

from befund.errors import BefundError
from befund.reports.decoding import decode, encoding_of

HEADER_SEARCH_ROWS = 50
_MAX_CELL_CHARACTERS = 16 * 2**20
# The first never occurs in text: a table of one column is not split at the commas in its reports.
_DELIMITERS = "\x1f;,\t|"


def text_lines(path: Path) -> Iterator[str]:
    """Each line is decoded by itself, so that a damaged one spoils no other."""
    with path.open("rb") as file:
        is_wide = encoding_of(file.read(4)).startswith("utf-16")
    if is_wide:
        with path.open(encoding="utf-16", errors="replace", newline="") as lines:
            yield from lines
    else:
        # Latin-1 hands every byte through, and only serves to find the line ends.
        with path.open(encoding="latin-1", newline="") as lines:
            yield from (decode(line.encode("latin-1")) for line in lines)


def read_delimited(path: Path, is_header: Callable[[Sequence[str]], bool]) -> Iterator[list[str]]:
    csv.field_size_limit(_MAX_CELL_CHARACTERS)
    delimiter = _find_delimiter(list(islice(text_lines(path), HEADER_SEARCH_ROWS)), is_header)
    lines, copies = tee(text_lines(path))
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    done = 0
    try:
        for row in rows:
            own = list(islice(copies, rows.line_num - done))
            # A stray quotation mark is harmless within a line. Across lines it swallows reports.
            if len(own) > 1:
                next(csv.reader(own, rows.dialect, strict=True))
            yield row
            done = rows.line_num
    except csv.Error:
        raise BefundError(
            f"The row that starts on line {done + 1} has a quotation mark that is not closed "
            "or not doubled."
        ) from None


def _find_delimiter(lines: Sequence[str], is_header: Callable[[Sequence[str]], bool]) -> str:
    """The delimiter that gives the widest header, or with no header, the most even rows."""
    tables = {d: list(csv.reader(lines, delimiter=d, skipinitialspace=True)) for d in _DELIMITERS}
    widths = {d: max(map(len, filter(is_header, rows)), default=0) for d, rows in tables.items()}
    if any(widths.values()):
        return max(widths, key=widths.__getitem__)
    for delimiter, rows in tables.items():
        lengths = {len(row) for row in rows if row}
        if len(lengths) == 1 and lengths != {1}:
            return delimiter
    return _DELIMITERS[0]
