"""Look up which word patterns a word fits."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

_KEY_LENGTH = 3
_LONGEST_WORD = 60
_ENDINGS = ("", "e", "n", "s", "en", "es", "er", "em")


class Vocabulary:
    """Patterns such as `pneu` and `*erguss*`, and long terms in which one typo is forgiven."""

    def __init__(self, patterns: Iterable[str], terms: Iterable[str]) -> None:
        self._whole_words = set()
        self._wildcards: defaultdict[str, list[tuple[str, list[str]]]] = defaultdict(list)
        for pattern in patterns:
            if "*" in pattern:
                pieces = pattern.split("*")
                self._wildcards[max(pieces, key=len)[:_KEY_LENGTH]].append((pattern, pieces))
            else:
                self._whole_words.add(pattern)
        self._terms = frozenset(terms)
        self._near_misses = {n: term for term in sorted(self._terms) for n in _shortenings(term)}

    def patterns_of(self, word: str) -> frozenset[str]:
        if len(word) > _LONGEST_WORD:
            return frozenset()
        found = self._fitting(word)
        if word not in self._whole_words and (term := self._intended_term(word)):
            return found | self._fitting(term)
        return found

    def _fitting(self, word: str) -> frozenset[str]:
        keys = {word[start : start + _KEY_LENGTH] for start in range(len(word))}
        found = {
            pattern
            for key in keys
            for pattern, pieces in self._wildcards.get(key, ())
            if _fits(word, pieces)
        }
        return frozenset(found | ({word} & self._whole_words))

    def _intended_term(self, word: str) -> str | None:
        stems = [word.removesuffix(ending) for ending in _ENDINGS if word.endswith(ending)]
        if not self._terms.isdisjoint(stems):
            return None
        for stem in stems:
            for near in _shortenings(stem):
                term = self._near_misses.get(near)
                if term and _one_edit_apart(stem, term):
                    return term
        return None


def _fits(word: str, pieces: list[str]) -> bool:
    if not word.startswith(pieces[0]):
        return False
    position = len(pieces[0])
    for piece in pieces[1:-1]:
        position = word.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return word.endswith(pieces[-1], position)


def _shortenings(word: str) -> Iterator[str]:
    """Two words that are one edit apart share one of these."""
    yield word
    for index in range(len(word)):
        yield word[:index] + word[index + 1 :]


def _one_edit_apart(word: str, term: str) -> bool:
    shared = next((i for i, (a, b) in enumerate(zip(word, term, strict=False)) if a != b), None)
    if shared is None:
        return abs(len(word) - len(term)) <= 1
    word, term = word[shared:], term[shared:]
    swapped = word[1::-1] + word[2:]
    return word[1:] in (term, term[1:]) or term[1:] == word or swapped == term
