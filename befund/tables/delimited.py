"""CSV and TSV, as spreadsheets and radiology systems write them."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from befund.errors import BefundError
from befund.reports.decoding import encoding_of

HEADER_SEARCH_ROWS = 50
_SAMPLE_BYTES = 4 * 2**20
_MAX_CELL_CHARACTERS = 16 * 2**20
# The first never occurs in text: a table of one column is not split at the commas in its reports.
_DELIMITERS = "\x1f;,\t|"


def text_lines(path: Path) -> Iterator[str]:
    """Bytes that do not decode become U+FFFD, which marks that one report as unreadable."""
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
        # End the sample on a whole character.
        while not sample[-1:].isascii() and (more := file.read(2)):
            sample += more
        file.seek(0)
        with io.TextIOWrapper(file, encoding_of(sample), errors="replace", newline="") as lines:
            yield lines.readline().removeprefix("\ufeff")
            yield from lines


def read_delimited(path: Path, is_header: Callable[[Sequence[str]], bool]) -> Iterator[list[str]]:
    csv.field_size_limit(_MAX_CELL_CHARACTERS)
    delimiter = _find_delimiter(list(islice(text_lines(path), HEADER_SEARCH_ROWS)), is_header)
    rows = csv.reader(text_lines(path), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 0
    try:
        for row in rows:
            yield row
            line = rows.line_num
    except csv.Error:
        # Reading on would pour the following reports into this cell.
        raise BefundError(
            f"The row that starts on line {line + 1} has a quotation mark that is not closed "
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
