"""Take `-` for standard input wherever a table is read."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from befund.tables.delimited import text_lines


@contextmanager
def as_file(source: Path) -> Iterator[Path]:
    """Tables are read twice, so a pipe is first copied into a private folder."""
    if str(source) != "-":
        yield source
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "stdin.txt"
        with copy.open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        is_json = next(text_lines(copy), "").lstrip().startswith("{")
        yield copy.rename(copy.with_suffix(".jsonl")) if is_json else copy
