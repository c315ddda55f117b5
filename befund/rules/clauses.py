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


# The roles of words that attach one noun to another: "Pneu nach Drainage", "Erguss im Spalt".
ATTACHING = (Role.PREPOSITION, Role.WITH, Role.PLACE)

_MARKS = {
    **dict.fromkeys((";", "|", "-", "--", "->", "-->", "=>"), Link.BREAK),
    **dict.fromkeys("()", Link.BRACKET),
    **dict.fromkeys(":?=", Link.COLON),
    ",": Link.COMMA,
}
_CUE_TOPICS = frozenset(Cue)
_FINDINGS = frozenset({Wording.FINDING, Wording.SIGN, Wording.UNCERTAIN, Wording.PRESENT})
_CONJUNCTIONS = frozenset({Role.BREAK, Role.OR, Role.AND})
# Bounds every search, so that a text with no punctuation takes linear time.
_LONGEST_PART = 40


class Clauses:
    """A sentence's words with their roles, its phrases and its parts."""

    def __init__(self, matches: Matches) -> None:
        self.words, self.roles, hits = matches
        self.terms = longest_hits([h for h in hits if h.topic not in _CUE_TOPICS], by_topic=True)
        self.findings: set[int] = set()
        self.structures: set[int] = set()
        self.attributes: set[int] = set()
        for term in self.terms:
            self._positions_for(term).update(term.positions)
        cues = [hit for hit in hits if hit.topic in _CUE_TOPICS and self._applies(hit)]
        self.cues = longest_hits(cues, by_topic=False)
        self.cue_at = {position: cue for cue in self.cues for position in cue.positions}
        self.parts: list[Part] = []
        self.part_of: list[int] = []
        self._split()

    def span_at(self, index: int) -> range:
        return self.parts[self.part_of[index]].span

    def has(self, span: Iterable[int], *roles: Role) -> bool:
        return any(not self.roles[index].isdisjoint(roles) for index in span)

    def is_noun(self, index: int) -> bool:
        """Whether the word names a finding or a structure."""
        named = index in self.findings or index in self.structures
        return named or Role.SUBJECT in self.roles[index]

    def has_noun(self, span: Iterable[int]) -> bool:
        return any(map(self.is_noun, span))

    def has_cue(self, span: Iterable[int]) -> bool:
        return not self.cue_at.keys().isdisjoint(span)

    def is_empty(self, span: Iterable[int]) -> bool:
        """Whether the words are all of a kind that names nothing: "ist links jetzt"."""
        return all(
            not self.is_noun(index)
            and index not in self.attributes
            and Role.CHANGE not in self.roles[index]
            and (self.roles[index] or index in self.cue_at)
            for index in span
        )

    def is_bare(self, span: range) -> bool:
        """Whether the words are a list item and not a statement: "größere Ergüsse"."""
        telling = (Role.DETAIL, Role.SIDE, Role.CHANGE, Role.VERB, Role.PREPOSITION)
        return self.is_noun(span[-1]) and not self.has_cue(span) and not self.has(span, *telling)

    def before_attachment(self, span: range) -> range:
        stops = (index for index in span if not self.roles[index].isdisjoint(ATTACHING))
        return range(span.start, next(stops, span.stop))

    def before_noun(self, span: range) -> range:
        return range(span.start, next(filter(self.is_noun, span), span.start))

    def _positions_for(self, term: Hit) -> set[int]:
        if term.group in _FINDINGS:
            return self.findings
        return self.structures if term.group == Wording.STRUCTURE else self.attributes

    def _applies(self, cue: Hit) -> bool:
        """`*frei` is a cue in "ergussfrei", but not in "Sinus frei"."""
        return cue.group != Reach.WITHIN or len(cue.positions) > 1 or cue.first in self.findings

    def _split(self) -> None:
        link, start = Link.BREAK, 0
        for index in range(len(self.words)):
            self.part_of.append(len(self.parts))
            following = self._link(index, start)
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

    def _link(self, index: int, start: int) -> Link | None:
        """The link that this word makes, if the present part began at `start`."""
        word, roles = self.words[index], self.roles[index]
        if word not in _MARKS and word != "noch" and roles.isdisjoint(_CONJUNCTIONS):
            return None
        if index in self.cue_at or index in self.attributes or self.is_noun(index):
            return None
        if word == "noch":
            denied = "weder" in self.words[max(index - _LONGEST_PART, 0) : index]
            return Link.OR if denied else None
        if word in _MARKS:
            return _MARKS[word]
        if Role.BREAK in roles:
            return Link.BREAK if index == start or self._opens_clause(index, start) else None
        return Link.OR if Role.OR in roles else Link.AND

    def _opens_clause(self, index: int, start: int) -> bool:
        """True for "kein Pneu aber Erguss", false for "ein Erguss ist aber nicht zu sehen"."""
        if not self.has_noun(range(start, index)):
            return False
        for later in range(index + 1, min(index + _LONGEST_PART, len(self.words))):
            if self.words[later] in _MARKS:
                break
            if self.is_noun(later):
                return True
        return False
