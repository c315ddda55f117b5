"""Tell an abbreviation's full stop from a sentence's."""

import re
from collections.abc import Iterator
from enum import StrEnum

from befund.reports.wordlists import load_words


class Abbreviation(StrEnum):
    """The groups of `abbreviations.txt`, which say how often each kind ends a sentence."""

    CUT = "cut"
    INNER = "inner"
    CLOSING = "closing"
    FINAL = "final"


def _cuts(entry: str) -> Iterator[str]:
    stem, _, rest = entry.rstrip(".").partition("|")
    for length in range(max(len(rest), 1)):
        yield stem + rest[:length]


_GROUPS = load_words("abbreviations.txt")
_KINDS = {cut: kind for kind in Abbreviation for entry in _GROUPS[kind] for cut in _cuts(entry)}
# No German word ends like "geringgr", "deutl", "postpneumon" or "kardiopulm".
_IMPOSSIBLE_ENDING = re.compile(
    r"(?:[bdfgkpt]r|chr|[bdfgkmnpstz]l|chl|[bdfgkrst]w|[dfgkpst]n|[bdfhkmt]g"
    r"|pulm|thorak|pneumon|alven|olog|troph|stenot|insuff|olat"
    r"|[a-z]{3}(?:kard|card|vask|vent|bas|sess|graph|bed|bef|gem|atel))$"
)


def abbreviation(word: str) -> Abbreviation | None:
    """The kind of a folded word, given without its last full stop; None for a whole word."""
    if word in _KINDS:
        return _KINDS[word]
    if word.isalpha() and (len(word) == 1 or (len(word) > 4 and _IMPOSSIBLE_ENDING.search(word))):
        return Abbreviation.CUT
    return None
