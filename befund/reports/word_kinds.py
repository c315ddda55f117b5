"""What a word hints at: the chest, another part of the body, a verdict, a placeholder."""

import re
from functools import lru_cache

from befund.reports.wordlists import load_words

LISTS = load_words("screening.txt")
_ANCHORS = {"=": "^{}$", ">": "^{}"}
_STEMS = {
    group.removesuffix(" stems"): re.compile(
        "|".join(_ANCHORS.get(stem[0], "{}").format(stem.lstrip("=>")) for stem in sorted(stems))
    )
    for group, stems in LISTS.items()
    if group.endswith(" stems")
}
WORD = re.compile(r"[^\W\d_]{1,60}")


@lru_cache(maxsize=1 << 15)
def kinds_of(word: str) -> frozenset[str]:
    """The groups of stems that occur in a word."""
    if _STEMS["institution"].search(word):
        return frozenset(["title"])
    for harmless in LISTS["not chest"]:
        word = word.replace(harmless, "-")
    return frozenset(kind for kind, stems in _STEMS.items() if stems.search(word))
