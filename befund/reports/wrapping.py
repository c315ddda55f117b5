"""Tell the line breaks that a program made from those that the author meant."""

from itertools import pairwise
from typing import NamedTuple

from befund.reports.tokens import Token, abbreviation_at

_NARROWEST_COLUMN = 28
_DIGRAPHS = ("ae", "oe", "ue", "ss")


class Wrapping(NamedTuple):
    overflows: frozenset[int]  # tokens that begin a line and would not have fitted the one before
    certain: bool  # whether there are too many of them for chance
    in_prose: bool = False  # whether the author ends sentences with full stops


def find_wrapping(tokens: list[Token]) -> Wrapping:
    starts = [index for index, token in enumerate(tokens) if token.breaks]
    if len(starts) < 2:
        return Wrapping(frozenset(), certain=False)
    lines = [_line(tokens[first:last]) for first, last in pairwise([*starts, len(tokens)])]
    # The column was measured in an unknown spelling, so assume the narrowest and the longest lines.
    width = max(len(line) - sum(map(line.count, _DIGRAPHS)) for line in lines)
    overflows = {
        start
        for line, start in zip(lines, starts[1:], strict=False)
        if tokens[start].breaks == 1
        and len(line) + 1 + _unbreakable_length(tokens, start) > max(width, _NARROWEST_COLUMN)
    }
    unpunctuated = {start for start in starts[1:] if not tokens[start - 1].mark}
    if _is_prose(tokens):
        within_sentences = {
            s for s in overflows if not _ends_with_stop(tokens, s - 1) and tokens[s].mark != ":"
        }
        return Wrapping(frozenset(overflows), len(within_sentences) >= 2, in_prose=True)
    # In a form, each statement opens with its label, so a line with none may go on from the last.
    if 2 * sum(":" in line for line in lines) > len(lines):
        return Wrapping(frozenset(overflows), certain=False)
    # With no full stops, one short line shows that the author writes one statement a line.
    return Wrapping(frozenset(overflows if unpunctuated <= overflows else ()), certain=False)


def _line(tokens: list[Token]) -> str:
    return "".join(" " * token.spaced + token.text for token in tokens).strip()


def _unbreakable_length(tokens: list[Token], start: int) -> int:
    length = len(tokens[start].text)
    for token in tokens[start + 1 : start + 4]:
        if token.spaced:
            break
        length += len(token.text)
    return length


def _is_prose(tokens: list[Token]) -> bool:
    return any(_ends_with_stop(tokens, index) for index in range(len(tokens) - 1))


def _ends_with_stop(tokens: list[Token], index: int) -> bool:
    token = tokens[index]
    return token.mark == "." and token.word[-1:].isalpha() and not abbreviation_at(tokens, index)
