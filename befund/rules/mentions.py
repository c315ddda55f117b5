"""Stage 1: find the places where a sentence speaks of a class."""

from collections.abc import Iterator
from typing import NamedTuple

from befund.labels import State
from befund.rules.attributes import ATTRIBUTE_STATES, attributes_by_part, attributes_of
from befund.rules.clauses import Clauses
from befund.rules.phrase_files import Wording


class Mention(NamedTuple):
    name: str
    wording: str
    positions: tuple[int, ...]  # a cue applies if it reaches any of these words
    state: State  # before any cue is applied


_STATES: dict[str, State] = {
    Wording.FINDING: State.POSITIVE,
    Wording.SIGN: State.POSITIVE,
    Wording.PRESENT: State.POSITIVE,
    Wording.UNCERTAIN: State.UNCERTAIN,
    Wording.NORMAL: State.NEGATIVE,
}


def find_mentions(clauses: Clauses) -> Iterator[Mention]:
    """Findings that are named ("Kardiomegalie") or described ("Herz vergrößert")."""
    attributes = attributes_by_part(clauses) if clauses.structures else {}
    for term in clauses.terms:
        if term.group in _STATES:
            yield Mention(term.topic, term.group, term.positions, _STATES[term.group])
        elif term.group == Wording.STRUCTURE and attributes:
            for hit in attributes_of(term, clauses, attributes):
                # In "Verbreiterung des Mediastinums fehlt" the cue finds the structure.
                positions = (hit.first, term.last) if hit.first < term.first else (hit.first,)
                yield Mention(term.topic, hit.group, positions, ATTRIBUTE_STATES[hit.group])
