"""Decide whether a sentence ends between two tokens."""

import re

from befund.reports.abbreviations import Abbreviation
from befund.reports.tokens import (
    CUES,
    Token,
    abbreviation_at,
    is_function_word,
    is_inflected_adjective,
)
from befund.reports.wrapping import Wrapping

_BULLET = re.compile(r"[-*•·▪●○◦►→>+=#_]+|\(?(?:\d{1,2}|[a-f])\)|\d{1,2}\.\)")
_LIST_NUMBER = re.compile(r"\d{1,2}\.")
_ORDINAL_OR_DAY = re.compile(r"(?:.*[^\d,])?\d{1,2}|[ivx]{2,4}")
_STARTERS = CUES["denials"] | CUES["starters"]
_LONGEST_ANSWER = 5


def is_list_marker(tokens: list[Token], index: int) -> bool:
    text = tokens[index].text
    if _LIST_NUMBER.fullmatch(text) and index + 1 < len(tokens):
        following = tokens[index + 1].word
        return following not in CUES["ordinal nouns"] and not following[:1].isdigit()
    return bool(_BULLET.fullmatch(text))


def starts_sentence(tokens: list[Token], index: int, wrapping: Wrapping) -> bool:
    """Whether the token at `index`, which is not the first, begins a sentence."""
    mark = tokens[index - 1].mark
    if mark == "?":
        return not _is_answer(tokens, index) and not tokens[index - 1].text.endswith(")")
    if mark == "!" or (mark == "." and _stop_ends_sentence(tokens, index)):
        return True
    return bool(tokens[index].breaks) and _break_ends_sentence(tokens, index, wrapping)


def _stop_ends_sentence(tokens: list[Token], index: int) -> bool:
    previous, token = tokens[index - 1], tokens[index]
    if previous.text.endswith(")"):
        return False
    kind = abbreviation_at(tokens, index - 1)
    if kind is None and previous.text[-2:-1] != ")" and _ORDINAL_OR_DAY.fullmatch(previous.word):
        return _number_ends_sentence(tokens, index)
    if kind is None:
        return True
    if kind is Abbreviation.FINAL:
        return token.word not in CUES["followers"]
    if kind is Abbreviation.INNER or _opens_phrase(tokens, index - 1):
        return False
    if kind is Abbreviation.CUT:
        return token.word in CUES["denials"]
    return token.word in _STARTERS or (token.mark == "." and is_list_marker(tokens, index))


def _opens_phrase(tokens: list[Token], index: int) -> bool:
    """As the abbreviation does in "Erguss rechts, li. kein Erguss"."""
    if index == 0:
        return True
    before = tokens[index - 1]
    if before.mark == ".":
        return abbreviation_at(tokens, index - 1) is None and before.word.isalpha()
    return before.mark in (",", ";") or (is_function_word(before) and before.word.isalpha())


def _number_ends_sentence(tokens: list[Token], index: int) -> bool:
    word = tokens[index].word
    if word in CUES["ordinal nouns"]:
        return False
    numbered = index >= 2 and tokens[index - 2].word in CUES["numbered nouns"]
    named = tokens[index - 1].word[:1].isalpha() and not tokens[index - 1].word.isalpha()
    return numbered or named or word in _STARTERS


def _break_ends_sentence(tokens: list[Token], index: int, wrapping: Wrapping) -> bool:
    previous, token = tokens[index - 1], tokens[index]
    overflows = index in wrapping.overflows
    wrapped = overflows and wrapping.certain
    if is_function_word(previous) and previous.word not in CUES["particles"]:
        return False
    if is_list_marker(tokens, index) and not wrapped:
        return True
    if previous.mark == ":":
        return _is_label(tokens, index) and not wrapped and token.word not in CUES["answers"]
    if _is_unfinished(tokens, index - 1) or token.word in CUES["followers"]:
        return False
    is_open = is_inflected_adjective(previous) or is_function_word(previous)
    if wrapped or (overflows and _has_just_begun(tokens, index - 1)):
        return token.mark == ":" and token.word not in CUES["answers"] and not is_open
    if _is_label(tokens, index):
        return not (overflows and is_open)
    if token.word in _STARTERS:
        # A denial that ends its sentence, or an abbreviation before the break, opens nothing new.
        goes_on = is_open or (wrapping.in_prose and bool(token.mark or previous.mark))
        return not (overflows and goes_on)
    return not (overflows or is_open)


def _is_unfinished(tokens: list[Token], index: int) -> bool:
    token = tokens[index]
    broken_word = token.text.endswith("-") and len(token.text) > 2
    if token.mark == "," or token.word == "kein" or broken_word:
        return True
    return abbreviation_at(tokens, index) is Abbreviation.INNER


def _has_just_begun(tokens: list[Token], index: int) -> bool:
    """Whether a full stop stands a word or two before this token, on the same line."""
    for position in range(index, max(index - 2, 0), -1):
        if tokens[position].breaks or tokens[position].mark:
            return False
        if tokens[position - 1].mark == ".":
            return abbreviation_at(tokens, position - 1) is None
    return False


def _is_label(tokens: list[Token], index: int) -> bool:
    """Whether the line begins like "Pleuraerguss rechts:"."""
    for offset, token in enumerate(tokens[index : index + 3]):
        if offset and token.breaks:
            return False
        if token.mark:
            return token.mark == ":"
    return False


def _is_answer(tokens: list[Token], index: int) -> bool:
    first = tokens[index]
    if first.word in ("ja", "nein") or (first.word in CUES["answers"] and first.mark == ","):
        return True
    for position in range(index, min(index + _LONGEST_ANSWER, len(tokens))):
        token = tokens[position]
        if token.word not in CUES["answers"] or token.mark in ("?", ":"):
            return False
        if position + 1 == len(tokens):
            return True
        if token.mark == "." and not abbreviation_at(tokens, position):
            return True
        if tokens[position + 1].breaks and tokens[position + 1].word not in CUES["answers"]:
            return token.word not in ("kein", "keine", "nicht")
    return False
