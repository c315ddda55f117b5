"""Read data files: UTF-8 text with `#` comments and `[group]` lines."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from befund.reports.spelling import fold

_DATA = Path(__file__).parent / "data"


class Entry(NamedTuple):
    line: int
    group: str
    text: str


def parse_entries(content: str) -> Iterator[Entry]:
    """Yield each line folded, with the group it stands in ("" before the first)."""
    group = ""
    for number, line in enumerate(content.splitlines(), start=1):
        text = fold(line.partition("#")[0])
        if text.startswith("[") and text.endswith("]"):
            group = text[1:-1].strip()
        elif text:
            yield Entry(number, group, text)


def load_lines(name: str) -> dict[str, list[str]]:
    """The lines of a built-in file, by group."""
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for entry in parse_entries((_DATA / name).read_text(encoding="utf-8")):
        groups[entry.group].append(entry.text)
    return dict(groups)


def load_words(name: str) -> dict[str, frozenset[str]]:
    """The blank-separated words of a built-in file, by group."""
    return {group: frozenset(" ".join(lines).split()) for group, lines in load_lines(name).items()}
