"""Find phrases in a sentence."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from befund.rules.phrase_files import GRAMMAR, Phrase, Role, Wording
from befund.rules.vocabulary import Vocabulary
from befund.rules.words import WordSplitter

_LONGEST_GAP = 5
_GAP_ENDS = frozenset(",;:?()|")
_CACHED_WORDS = 1 << 16


class Hit(NamedTuple):
    topic: str
    group: str
    positions: tuple[int, ...]  # the words that the phrase names, without those in its gaps

    @property
    def first(self) -> int:
        return self.positions[0]

    @property
    def last(self) -> int:
        return self.positions[-1]


class _Opening(NamedTuple):
    """A phrase whose first word has been found."""

    topic: str
    group: str
    rest: tuple[frozenset[str], ...]


class _Word(NamedTuple):
    patterns: frozenset[str]
    roles: frozenset[str]
    openings: tuple[_Opening, ...]


class Matches(NamedTuple):
    words: list[str]
    roles: list[frozenset[str]]
    hits: list[Hit]


class Lexicon:
    def __init__(self, phrases: Iterable[Phrase]) -> None:
        self._phrases = tuple(phrases)
        self._openings: defaultdict[str, list[_Opening]] = defaultdict(list)
        for topic, group, slots in self._phrases:
            for pattern in slots[0]:
                if group not in (Role.SPELLING, Role.FIRST_PART, Role.LAST_PART):
                    opening = _Opening(topic, group, tuple(map(frozenset, slots[1:])))
                    self._openings[pattern].append(opening)
        patterns = {pattern for p in self._phrases for slot in p.slots for pattern in slot}
        self._vocabulary = Vocabulary(patterns, self._listed(Role.SPELLING))
        self._splitter = WordSplitter(self._listed(Role.FIRST_PART), self._listed(Role.LAST_PART))
        self._look_up = lru_cache(maxsize=_CACHED_WORDS)(self._describe)

    def __reduce__(self) -> tuple[type[Lexicon], tuple[tuple[Phrase, ...]]]:
        """Worker processes get the phrases and build a cache of their own."""
        return Lexicon, (self._phrases,)

    def match(self, folded: str) -> Matches:
        words = self._splitter.split(folded)
        known = list(map(self._look_up, words))
        roles = [word.roles for word in known]
        hits = []
        for index, word in enumerate(known):
            if not word.openings:
                continue
            following = known[index + 1].patterns if index + 1 < len(known) else frozenset()
            for topic, group, rest in word.openings:
                # Most phrases fail at their second word.
                if rest and rest[0] and rest[0].isdisjoint(following):
                    continue
                positions = _complete(rest, index, words, known) if rest else (index,)
                if positions and topic == GRAMMAR:
                    # The last word of "im Rahmen" has the role, and no word keeps its own.
                    for position in positions:
                        roles[position] = frozenset({Role.FILLER})
                    roles[positions[-1]] = frozenset({group})
                elif positions:
                    hits.append(Hit(topic, group, positions))
        return Matches(words, roles, hits)

    def _listed(self, role: Role) -> list[str]:
        return [word for p in self._phrases if p.group == role for word in p.slots[0]]

    def _describe(self, word: str) -> _Word:
        patterns = self._vocabulary.patterns_of(word)
        found = dict.fromkeys(o for p in sorted(patterns) for o in self._openings.get(p, ()))
        roles = frozenset(o.group for o in found if o.topic == GRAMMAR and not o.rest)
        return _Word(patterns, roles, tuple(o for o in found if o.topic != GRAMMAR or o.rest))


def _complete(
    rest: tuple[frozenset[str], ...], first: int, words: list[str], known: list[_Word]
) -> tuple[int, ...]:
    """The positions of a phrase that begins at `first`, or none."""
    positions = [first]
    slack = 0
    for slot in rest:
        if not slot:
            slack += _LONGEST_GAP
            continue
        index = positions[-1] + 1
        while index < len(words) and slot.isdisjoint(known[index].patterns):
            if not slack or words[index] in _GAP_ENDS:
                return ()
            index, slack = index + 1, slack - 1
        if index == len(words):
            return ()
        positions.append(index)
        slack = 0
    return tuple(positions)


def longest_hits(hits: list[Hit], *, by_topic: bool) -> list[Hit]:
    """Where hits share a word, keep the longer; then drop the exceptions, whose job that was."""
    if len(hits) > 1:
        taken: set[tuple[str, int]] = set()
        kept = []
        for hit in sorted(hits, key=_precedence):
            claims = [(hit.topic if by_topic else "", position) for position in hit.positions]
            if taken.isdisjoint(claims):
                taken.update(claims)
                kept.append(hit)
        hits = sorted(kept, key=lambda hit: hit.positions)
    return [hit for hit in hits if hit.group != Wording.EXCEPT]


# Among hits of the same length, the later group wins; those not listed lose.
_RANKED_GROUPS = (
    Wording.STRUCTURE_BORDERLINE,
    Wording.STRUCTURE_NORMAL,
    Wording.FINDING,
    Wording.SIGN,
    Wording.UNCERTAIN,
    Wording.NORMAL,
    Wording.PRESENT,
    Wording.EXCEPT,
)
_RANKS: dict[str, int] = {group: rank for rank, group in enumerate(_RANKED_GROUPS, start=1)}


def _precedence(hit: Hit) -> tuple[int, int, int]:
    return -len(hit.positions), -_RANKS.get(hit.group, 0), hit.last - hit.first
