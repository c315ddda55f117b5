"""Tell German chest reports from other texts."""

import re
from collections.abc import Iterable

from befund.reports.report import Report
from befund.reports.spelling import fold
from befund.reports.status import Status
from befund.reports.word_kinds import LISTS, WORD, kinds_of

_LATIN = re.compile("[a-z]")
_FEWEST_FOREIGN_WORDS = 2


def screen(report: Report) -> Status:
    """NOT_GERMAN or NOT_CHEST on clear evidence, and OK in case of doubt."""
    folded = fold(report.text)
    words = WORD.findall(folded)
    if _is_foreign(set(words), folded.isascii()):
        return Status.NOT_GERMAN
    # A history names any organ, so it counts only where the findings name none.
    is_chest = _is_about_chest(w for s in report.findings for w in WORD.findall(s.folded))
    if is_chest is None:
        is_chest = _is_about_chest(words, in_doubt=True)
    return Status.NOT_CHEST if is_chest is False else Status.OK


def _is_about_chest(words: Iterable[str], in_doubt: bool = False) -> bool | None:
    """None if no word tells."""
    hints = []
    for kinds in map(kinds_of, words):
        if "chest" in kinds and "weak chest" not in kinds:
            return True
        if "weak chest" in kinds or "other" in kinds:
            hints.append("weak chest" in kinds)
    # "Randwinkel" is unmistakable, but "Zwerchfell" or "Infiltrat" only if it comes first or often.
    if not hints:
        return None
    return hints[0] or 2 * sum(hints) > len(hints) or (in_doubt and any(hints))


def _is_foreign(words: set[str], is_ascii: bool) -> bool:
    other_script = 0 if is_ascii else sum(not _LATIN.search(w) for w in words if len(w) > 1)
    foreign = len(words & LISTS["foreign words"]) + other_script
    german = len(words & LISTS["german words"])
    if other_script and other_script == len(words):
        return True
    if not german and not words.isdisjoint(LISTS["never german"]):
        return True
    return foreign >= _FEWEST_FOREIGN_WORDS and foreign > 2 * german
