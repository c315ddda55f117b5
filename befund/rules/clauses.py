"""Cut a sentence into the parts that commas and conjunctions separate."""

from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from befund.rules.lexicon import Hit, Matches, longest_hits
from befund.rules.phrase_files import Cue, Reach, Role, Wording


class Link(Enum):
    """What joins a part to the one before."""

    BREAK = auto()
    COMMA = auto()
    COLON = auto()
    BRACKET = auto()
    AND = auto()
    OR = auto()


class Part(NamedTuple):
    link: Link
    span: range


_MARKS = {
    **dict.fromkeys((";", "|", "-", "--", "->", "-->", "=>", "="), Link.BREAK),
    **dict.fromkeys("()", Link.BRACKET),
    **dict.fromkeys(":?", Link.COLON),
    ",": Link.COMMA,
}
_CONJUNCTIONS: dict[str, Link] = {Role.BREAK: Link.BREAK, Role.OR: Link.OR, Role.AND: Link.AND}
_CUE_TOPICS = frozenset(Cue)
_NAMING = frozenset(
    {Wording.FINDING, Wording.SIGN, Wording.UNCERTAIN, Wording.PRESENT, Wording.STRUCTURE}
)
# Bounds every search, so that a text with no punctuation takes linear time.
_LONGEST_PART = 40


class Clauses:
    """A sentence's words with their roles, its phrases and its parts."""

    def __init__(self, matches: Matches) -> None:
        self.words, self.roles, hits = matches
        self.cues = longest_hits([h for h in hits if h.topic in _CUE_TOPICS], by_topic=False)
        self.terms = longest_hits([h for h in hits if h.topic not in _CUE_TOPICS], by_topic=True)
        self.cue_words = _positions(self.cues)
        self.hedges = _positions(h for h in self.cues if h.topic == Cue.UNCERTAINTY)
        self.alternatives = _positions(h for h in self.cues if h.group == Reach.BETWEEN)
        self.named = _positions(h for h in self.terms if h.group in _NAMING)
        self.findings = _positions(
            h for h in self.terms if h.group in _NAMING and h.group != Wording.STRUCTURE
        )
        self.attributes = _positions(h for h in self.terms if h.group not in _NAMING)
        self.parts: list[Part] = []
        self.part_of: list[int] = []
        self._split(self.cue_words | self.named | self.attributes)

    def _split(self, in_phrases: set[int]) -> None:
        link, start = Link.BREAK, 0
        for index, word in enumerate(self.words):
            self.part_of.append(len(self.parts))
            following = None if index in in_phrases else _link(word, self.roles[index])
            if following and index == start:
                link = link if link is Link.BREAK or following is Link.BRACKET else following
                start += 1
            elif following:
                self.parts.append(Part(link, range(start, index)))
                link, start = following, index + 1
            elif index - start >= _LONGEST_PART:
                self.parts.append(Part(link, range(start, index + 1)))
                link, start = Link.BREAK, index + 1
        if start < len(self.words):
            self.parts.append(Part(link, range(start, len(self.words))))

    def span_at(self, index: int) -> range:
        return self.parts[self.part_of[index]].span

    def has(self, span: Iterable[int], *roles: Role) -> bool:
        return any(not self.roles[index].isdisjoint(roles) for index in span)

    def is_noun(self, index: int) -> bool:
        """Whether the word names a finding or a structure."""
        return index in self.named or Role.SUBJECT in self.roles[index]

    def has_noun(self, span: Iterable[int]) -> bool:
        return any(map(self.is_noun, span))

    def has_cue(self, span: Iterable[int]) -> bool:
        return not self.cue_words.isdisjoint(span)

    def is_empty(self, span: Iterable[int]) -> bool:
        """Whether the words are all of a kind that names nothing: "ist links jetzt"."""
        return all(
            index in self.cue_words or (self.roles[index] and not self.is_noun(index))
            for index in span
        )

    def is_bare(self, span: range) -> bool:
        """Whether the words are a list item and not a statement: "größere Ergüsse"."""
        if self.has_cue(span) or self.has(span, Role.DETAIL, Role.SIDE, Role.CHANGE):
            return False
        return self.is_noun(span[-1]) and not self.has(span, Role.VERB, Role.PREPOSITION)


def _link(word: str, roles: frozenset[str]) -> Link | None:
    if word in _MARKS:
        return _MARKS[word]
    if roles.isdisjoint(_CONJUNCTIONS):
        return None
    return next(link for role, link in _CONJUNCTIONS.items() if role in roles)


def _positions(hits: Iterable[Hit]) -> set[int]:
    return {position for hit in hits for position in hit.positions}
