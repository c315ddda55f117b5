"""The phrases of the intensive-care findings."""

from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path

from befund.reports.wordlists import parse_entries
from befund.rules.lexicon import Hit, longest_hits
from befund.rules.phrase_files import Phrase, Wording, slots_of

_FOLDER = Path(__file__).parent / "phrases"


class Device(StrEnum):
    """The groups of `devices.txt`. Of two phrases that fit equally well, the earlier group wins."""

    OTHER_CATHETER = "other catheter"
    LINE = "line"
    CATHETER = "catheter"


class Position(StrEnum):
    """The groups of `positions.txt`, in the same order."""

    FAULT = "fault"
    TARGET = "target"
    ENTRY = "entry"
    OFF_TARGET = "off target"
    CORRECT = "correct"
    MOVE = "move"


class Marker(StrEnum):
    """The groups of `markers.txt`."""

    TIP = "tip"
    COURSE = "course"
    PRONOUN = "pronoun"
    ALL = "all"
    TO = "to"
    ROUTE = "route"
    BESIDE = "beside"
    ADVICE = "advice"
    EARLIER = "earlier"
    NOW = "now"
    RESOLVED = "resolved"
    STILL = "still"
    REACHED = "reached"
    OTHER_ONE = "other one"
    PLAIN = "plain"
    ANATOMY = "anatomy"


PLACES = (Position.TARGET, Position.OFF_TARGET, Position.ENTRY)
_GROUPS: tuple[str, ...] = (Wording.EXCEPT, *Device, *Position, *Marker)


def read_wording(*topics: str) -> Iterator[Phrase]:
    for topic in topics:
        for entry in parse_entries((_FOLDER / f"{topic}.txt").read_text("utf-8")):
            yield Phrase(topic, entry.group, slots_of(entry.text))


def best_hits(hits: list[Hit]) -> list[Hit]:
    """Within each file, a word belongs to one phrase only."""
    return longest_hits(sorted(hits, key=lambda hit: _GROUPS.index(hit.group)), by_topic=True)
