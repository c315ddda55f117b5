"""Cut a sentence into words, completing the compounds that a hyphen shortens."""

import re
from collections.abc import Iterable

# A hyphen inside a word separates like a blank; one at a word's edge marks a missing part.
_WORD = re.compile(
    r"\d+(?:,\d+)?(?![^\W_])|(?:(?<![\w.])-)?[^\W_]+(?:-(?![\w>]))?|[,;:?()/|+]|(?<![^\s(:])[-=]+>?(?![^\s),;])"
)
_FRACTURE_SIGN = re.compile(r"(rippen?|serien?|wirbel|sternum|[ck]lavi[ck]ula|humerus)[- ]?#(?!\w)")
_ELLIPSIS_REACH = 5


class WordSplitter:
    def __init__(self, first_parts: Iterable[str], last_parts: Iterable[str]) -> None:
        self._first_parts = sorted(first_parts, key=len, reverse=True)
        self._last_parts = sorted(last_parts, key=len, reverse=True)

    def split(self, folded: str) -> list[str]:
        spelled = _FRACTURE_SIGN.sub(r"\1 fraktur ", folded) if "#" in folded else folded
        words: list[str] = _WORD.findall(spelled.replace("↑", " vergroessert "))
        if "-" not in folded:
            return words
        for index, word in enumerate(words):
            if word[0].isalpha() and word.endswith("-"):
                words[index] = word[:-1] + self._last_part(words, index)
            elif word.startswith("-") and word[-1].isalpha():
                words[index] = self._first_part(words, index) + word[1:]
            elif word == "-" and _is_form_answer(words, index):
                words[index] = "nein"
        return words

    def _last_part(self, words: list[str], index: int) -> str:
        """The "erguss" in "Pleura- oder Perikarderguss"."""
        following = words[index + 1 : index + _ELLIPSIS_REACH]
        return next(
            (part for word in following for part in self._last_parts if word.find(part) > 0), ""
        )

    def _first_part(self, words: list[str], index: int) -> str:
        """The "pleura" in "Pleuraerguss oder -verdickung"."""
        preceding = reversed(words[max(index - _ELLIPSIS_REACH, 0) : index])
        return next(
            (part for word in preceding for part in self._first_parts if word.startswith(part)), ""
        )


def _is_form_answer(words: list[str], index: int) -> bool:
    """The dash in "Erguss: -" and "Erguss (-)"."""
    closed = words[index + 1 : index + 2] in ([], [")"], [","], [";"], ["|"])
    return closed and index > 0 and words[index - 1] in (":", "(")
