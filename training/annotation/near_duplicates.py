"""Tell whether a report is nearly one that was seen before."""

import re
from collections import defaultdict
from itertools import pairwise

from befund.reports.spelling import fold

# The share of word pairs that two near-duplicates have in common (Jaccard index).
_LEAST_OVERLAP = 0.8
# Dates and measurements do not make a report another.
_WORD = re.compile(r"[^\W\d_]+")


class NearDuplicates:
    def __init__(self) -> None:
        self._by_pair: defaultdict[int, list[frozenset[int]]] = defaultdict(list)

    def add(self, text: str) -> None:
        self._add(_word_pairs(text))

    def add_if_new(self, text: str) -> bool:
        pairs = _word_pairs(text)
        # A near-duplicate lacks a fifth of these pairs at most, so it holds one of any more than
        # that. The rarest bring up the fewest texts to compare.
        rarest = sorted(pairs, key=lambda pair: len(self._by_pair.get(pair, ())))
        probes = rarest[: len(pairs) - int(_LEAST_OVERLAP * len(pairs)) + 1]
        for other in {other for pair in probes for other in self._by_pair.get(pair, ())}:
            shared = len(pairs & other)
            if shared >= _LEAST_OVERLAP * (len(pairs) + len(other) - shared):
                return False
        self._add(pairs)
        return True

    def _add(self, pairs: frozenset[int]) -> None:
        for pair in pairs:
            self._by_pair[pair].append(pairs)


def _word_pairs(text: str) -> frozenset[int]:
    return frozenset(map(hash, pairwise(["", *_WORD.findall(fold(text)), ""])))
