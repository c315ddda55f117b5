"""Split a report into sentences. Letter case is never a cue, as many archives have lost it."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from befund.reports.boundaries import is_list_marker, starts_sentence
from befund.reports.headings import CONTEXT, Heading, Section, find_headings
from befund.reports.spelling import fold
from befund.reports.tokens import Token, tokenize
from befund.reports.wrapping import Wrapping, find_wrapping


@dataclass(frozen=True, slots=True)
class Sentence:
    """Offsets into the report, and the folded text with no heading, bullet or last full stop."""

    start: int
    end: int
    folded: str

    @property
    def is_question(self) -> bool:
        return self.folded.endswith("?")


class Break(Enum):
    """What stands before a passage."""

    NONE = auto()
    WRAP = auto()
    LINE = auto()


@dataclass(frozen=True, slots=True)
class Passage:
    """A sentence or a heading, with its place in the layout."""

    content: Sentence | Section
    before: Break


def split_passages(text: str) -> Iterator[Passage]:
    tokens = tokenize(text)
    wrapping = find_wrapping(tokens)
    headings = find_headings(tokens, wrapping)
    assumed = wrapping
    index = 0
    while index < len(tokens):
        before = _break_before(tokens, index, wrapping)
        if before is not Break.NONE:
            assumed = wrapping
        while index < len(tokens) - 1 and is_list_marker(tokens, index):
            index += 1
        if heading := headings.get(index):
            yield Passage(heading.section, before)
            index = heading.stop
            # The longest line always looks wrapped. A history must not swallow the finding below.
            is_doubtful = heading.section in CONTEXT and not wrapping.certain
            assumed = Wrapping(frozenset(), certain=False) if is_doubtful else wrapping
            continue
        stop = _sentence_stop(tokens, index, headings, assumed)
        if sentence := _sentence(text, tokens[index].start, tokens[stop - 1].end):
            yield Passage(sentence, before)
        index = stop


def _break_before(tokens: list[Token], index: int, wrapping: Wrapping) -> Break:
    if not tokens[index].breaks:
        return Break.NONE
    return Break.WRAP if wrapping.certain and index in wrapping.overflows else Break.LINE


def _sentence_stop(
    tokens: list[Token], first: int, headings: dict[int, Heading], wrapping: Wrapping
) -> int:
    for index in range(first + 1, len(tokens)):
        may_end = tokens[index - 1].mark or tokens[index].breaks
        if index in headings or (may_end and starts_sentence(tokens, index, wrapping)):
            return index
    return len(tokens)


def _sentence(text: str, start: int, end: int) -> Sentence | None:
    folded = fold(text[start:end]).lstrip("-*•·▪●○◦►→ ").rstrip(". ")
    return Sentence(start, end, folded) if any(map(str.isalnum, folded)) else None
