"""Find section headings."""

import re
from enum import StrEnum
from typing import NamedTuple

from befund.reports.spelling import fold
from befund.reports.tokens import Token, is_function_word, is_inflected_adjective
from befund.reports.wordlists import load_lines
from befund.reports.wrapping import Wrapping


class Section(StrEnum):
    FINDINGS = "findings"
    IMPRESSION = "impression"
    DIAGNOSIS = "diagnosis"
    HISTORY = "history"
    EARLIER_REPORT = "earlier report"
    RECOMMENDATION = "recommendation"


CONTEXT = (Section.HISTORY, Section.EARLIER_REPORT, Section.RECOMMENDATION)


class Heading(NamedTuple):
    section: Section
    stop: int  # the index of the first token after it


_SECTIONS = {
    name: Section(group) for group, names in load_lines("headings.txt").items() for name in names
}
_FIRST_WORDS = frozenset(name.split()[0].rstrip(".") for name in _SECTIONS)
_NAME = "|".join(map(re.escape, sorted(_SECTIONS, key=len, reverse=True)))
_NAMES = rf"({_NAME})(?:(?: ?[,/&+] ?| und | u\. )(?:{_NAME}))*"
_DETAIL = r"(?: (?:vom|von|des|der|laut|thorax|roentgen|roe|ct|extern|\(|\d)[^:?]*)?"
_WITH_COLON = re.compile(rf"{_NAMES}{_DETAIL} ?:")
_WITHOUT_COLON = re.compile(rf"{_NAMES}(?: vom [\d.]+)?")
_DECORATION = "*_#=[] "
_LONGEST_HEADING = 9


def section_of(name: str) -> Section | None:
    """The section that a heading or a column's name stands for."""
    match = _WITHOUT_COLON.fullmatch(fold(name.replace("_", " ")).rstrip(":"))
    return _SECTIONS[match[1]] if match else None


def find_headings(tokens: list[Token], wrapping: Wrapping) -> dict[int, Heading]:
    """The headings, by the index of their first token."""
    headings = {}
    free_from = 0
    for index, token in enumerate(tokens):
        if index < free_from or token.word.lstrip("#=").partition("/")[0] not in _FIRST_WORDS:
            continue
        heading = _heading_at(tokens, index)
        if heading and not _continues_phrase(tokens, index, heading.section, wrapping):
            headings[index] = heading
            free_from = heading.stop
    return headings


def _heading_at(tokens: list[Token], first: int) -> Heading | None:
    text = ""
    for stop, token in enumerate(tokens[first : first + _LONGEST_HEADING], start=first + 1):
        text = f"{text} {token.text.strip(_DECORATION)}".strip()
        if token.mark == ":":
            match = _WITH_COLON.fullmatch(text)
            return Heading(_SECTIONS[match[1]], stop) if match else None
        ends_line = stop == len(tokens) or tokens[stop].breaks or tokens[stop].text == "-"
        if tokens[first].breaks and ends_line and (match := _WITHOUT_COLON.fullmatch(text)):
            return Heading(_SECTIONS[match[1]], stop)
        if token.mark == "." and len(token.word) > 6 and token.word.isalpha():
            break
    return None


def _continues_phrase(
    tokens: list[Token], index: int, section: Section, wrapping: Wrapping
) -> bool:
    """As in "Im Vergleich zum Vorbefund:" and "Unauffälliger Befund:"."""
    if index == 0:
        return False
    previous = tokens[index - 1]
    if tokens[index].breaks:
        wrapped = index in wrapping.overflows or section is Section.EARLIER_REPORT
        return wrapped and is_function_word(previous) and section is not Section.FINDINGS
    if section is Section.EARLIER_REPORT:
        return not previous.mark or previous.word in ("vgl", "ggue", "z", "lt")
    # No heading stands second on its line, so "Knöcherner Befund:" is a label.
    is_attribute = bool(previous.breaks) and not previous.mark and previous.word.endswith("er")
    return is_attribute or is_function_word(previous) or is_inflected_adjective(previous)
