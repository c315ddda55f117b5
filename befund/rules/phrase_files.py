"""Read and check the phrase files."""

import re
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from befund.errors import BefundError
from befund.labels import CHEXPERT
from befund.reports.decoding import decode
from befund.reports.wordlists import Entry, parse_entries

BUILT_IN = Path(__file__).parent / "phrases"
OTHER = "Other abnormality"
GRAMMAR = "grammar"
GAP = "..."


class Wording(StrEnum):
    """The groups of a class's file."""

    FINDING = "finding"
    SIGN = "sign"
    UNCERTAIN = "uncertain"
    NORMAL = "normal"
    PRESENT = "present"
    STRUCTURE = "structure"
    STRUCTURE_ABNORMAL = "structure abnormal"
    STRUCTURE_BORDERLINE = "structure borderline"
    STRUCTURE_NORMAL = "structure normal"
    EXCEPT = "except"


class Cue(StrEnum):
    """The cue files."""

    NEGATION = "negation"
    REMOVAL = "removal"
    UNCERTAINTY = "uncertainty"
    PAST = "past"
    CONTEXT = "context"


class Reach(StrEnum):
    """The groups of a cue file: where the cue stands, seen from the finding."""

    BEFORE = "before"
    AFTER = "after"
    EITHER = "either"
    LAST = "last"
    ADJACENT = "adjacent"
    WITHIN = "within"
    AROUND = "around"
    BETWEEN = "between"
    CLAUSE = "clause"
    ONWARD = "onward"
    UNASSESSABLE = "unassessable"
    EXCEPT = "except"


class Role(StrEnum):
    """The groups of `grammar.txt`."""

    BREAK = "break"
    AND = "and"
    OR = "or"
    PREPOSITION = "preposition"
    WITH = "with"
    PLACE = "place"
    DEFINITE = "definite"
    EVIDENCE = "evidence"
    CHANGE = "change"
    SUBJECT = "subject"
    VERB = "verb"
    SIDE = "side"
    DETAIL = "detail"
    NEW = "new"
    NOW = "now"
    ECHO = "echo"
    ASIDE = "aside"
    SUBORDINATE = "subordinate"
    FILLER = "filler"
    FIRST_PART = "first part"
    LAST_PART = "last part"
    SPELLING = "spelling"


class Phrase(NamedTuple):
    topic: str  # a class name, a `Cue` or GRAMMAR
    group: str
    slots: tuple[tuple[str, ...], ...]  # each word's alternatives; empty for a gap


_CLASS_FILES = {
    name.lower().replace(" ", "_"): name
    for name in (*CHEXPERT.classes, OTHER)
    if name != CHEXPERT.normal_class
}
_FILES: dict[str, tuple[str, tuple[str, ...]]] = {
    **{f"{stem}.txt": (name, tuple(Wording)) for stem, name in _CLASS_FILES.items()},
    **{f"{cue}.txt": (cue, tuple(Reach)) for cue in Cue},
    f"{GRAMMAR}.txt": (GRAMMAR, tuple(Role)),
}
_PATTERN = re.compile(r"(?:[^\W_]|\*)+|[,:/+?]")
_FOREIGN = re.compile(r"[\\^$\[\]{}();]|\.[*+?]")
_FEWEST_LETTERS = 3


def read_phrases(folder: Path) -> Iterator[Phrase]:
    if not folder.is_dir():
        raise BefundError(f"The phrase folder {folder} does not exist, or is no folder.")
    for path in sorted(folder.iterdir()):
        if not path.name.startswith("."):
            yield from _read_file(path)


def _read_file(path: Path) -> Iterator[Phrase]:
    if path.name not in _FILES:
        raise BefundError(f"{path} is no phrase file. Name it one of: {', '.join(sorted(_FILES))}.")
    topic, groups = _FILES[path.name]
    for entry in parse_entries(_read_text(path)):
        try:
            yield Phrase(topic, _group(entry, groups), slots_of(entry.text))
        except ValueError as error:
            raise BefundError(f"{path}, line {entry.line}: {error}.") from None


def _read_text(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise BefundError(f"{path} cannot be read: {error.strerror}.") from None


def _group(entry: Entry, groups: tuple[str, ...]) -> str:
    if not entry.group:
        return groups[0]
    if entry.group not in groups:
        known = ", ".join(f"[{group}]" for group in groups)
        raise ValueError(f"it stands under [{entry.group}], but the groups are {known}")
    return groups[groups.index(entry.group)]


def slots_of(text: str) -> tuple[tuple[str, ...], ...]:
    if foreign := _FOREIGN.search(text):
        raise ValueError(f"{foreign[0]!r} is not allowed; a phrase is plain text with *, | and ...")
    slots = tuple(slot for chunk in text.split() for slot in _chunk_slots(chunk))
    if not slots or not slots[0] or not slots[-1]:
        raise ValueError("a phrase must begin and end with a word")
    for pattern in (pattern for slot in slots for pattern in slot):
        if "*" in pattern and max(map(len, pattern.split("*"))) < _FEWEST_LETTERS:
            raise ValueError(f"{pattern!r} needs {_FEWEST_LETTERS} letters in a row beside its *")
    return slots


def _chunk_slots(chunk: str) -> list[tuple[str, ...]]:
    if chunk == GAP:
        return [()]
    if "|" not in chunk:
        return [(pattern,) for pattern in _PATTERN.findall(chunk)]
    alternatives = tuple(alternative.rstrip(".") for alternative in chunk.split("|"))
    if not all(map(_PATTERN.fullmatch, alternatives)):
        raise ValueError("each side of a | must be one word")
    return [alternatives]
