"""Stage 1: find the places where a sentence speaks of a class."""

from collections.abc import Iterator
from typing import NamedTuple

from befund.labels import State
from befund.rules.clauses import Clauses, Link
from befund.rules.lexicon import Hit
from befund.rules.phrase_files import OTHER, Reach, Role, Wording


class Mention(NamedTuple):
    name: str
    wording: str
    position: int  # the word that a cue must reach
    state: State  # before any cue is applied


_STATES: dict[str, State] = {
    Wording.FINDING: State.POSITIVE,
    Wording.SIGN: State.POSITIVE,
    Wording.PRESENT: State.POSITIVE,
    Wording.UNCERTAIN: State.UNCERTAIN,
    Wording.NORMAL: State.NEGATIVE,
}
_ATTRIBUTE_STATES: dict[str, State] = {
    Wording.STRUCTURE_ABNORMAL: State.POSITIVE,
    Wording.STRUCTURE_BORDERLINE: State.UNCERTAIN,
    Wording.STRUCTURE_NORMAL: State.NEGATIVE,
    Reach.UNASSESSABLE: State.UNCERTAIN,
}
_INFLECTIONS = ("e", "em", "en", "er", "es")
_FARTHEST_PART = 5

# The attributes that each part of a sentence holds.
Attributes = dict[int, list[Hit]]


def find_mentions(clauses: Clauses) -> Iterator[Mention]:
    attributes: Attributes = {}
    for hit in (*clauses.terms, *clauses.cues):
        if hit.group in _ATTRIBUTE_STATES:
            attributes.setdefault(clauses.part_of[hit.first], []).append(hit)
    for term in clauses.terms:
        if term.group in _STATES:
            yield Mention(term.topic, term.group, term.last, _STATES[term.group])
        elif term.group == Wording.STRUCTURE and attributes:
            for hit in _attributes_of(term, clauses, attributes):
                yield Mention(term.topic, hit.group, hit.first, _ATTRIBUTE_STATES[hit.group])


def _attributes_of(structure: Hit, clauses: Clauses, attributes: Attributes) -> list[Hit]:
    """What is said of a structure: "vergrößertes Herz", "Herz und Mediastinum verbreitert"."""
    home = clauses.part_of[structure.first]
    own = _fitting(structure, attributes.get(home, []))
    before = [hit for hit in own if _precedes(hit, structure, clauses)]
    if _is_landmark(structure, clauses):
        return [hit for hit in before if hit.group != Reach.UNASSESSABLE]
    after = [hit for hit in own if _follows(hit, structure.last + 1, clauses)]
    return (
        before + after
        or _later_attributes(structure, clauses, attributes)
        or _shared_attributes(structure, clauses, attributes)
    )


def _fitting(structure: Hit, hits: list[Hit]) -> list[Hit]:
    return [
        hit
        for hit in hits
        if hit.topic == structure.topic
        or (hit.group == Reach.UNASSESSABLE and structure.topic != OTHER)
    ]


def _is_landmark(structure: Hit, clauses: Clauses) -> bool:
    """As in "hinter dem Herzen" and "Verlagerung des Mediastinums"."""
    start = clauses.span_at(structure.first).start
    index = structure.first - 1
    while index >= start and Role.DEFINITE in clauses.roles[index]:
        index -= 1
    return index >= start and Role.PLACE in clauses.roles[index]


def _precedes(attribute: Hit, structure: Hit, clauses: Clauses) -> bool:
    between = range(attribute.last + 1, structure.first)
    if attribute.last >= structure.first or clauses.has(between, Role.PREPOSITION, Role.PLACE):
        return False
    return not clauses.has_noun(between)


def _follows(attribute: Hit, start: int, clauses: Clauses) -> bool:
    """Whether an attribute from `start` on is a predicate, and no other noun's adjective."""
    if attribute.first < start:
        return False
    rest = range(attribute.last + 1, clauses.span_at(attribute.last).stop)
    inflected = len(attribute.positions) == 1 and clauses.words[attribute.last].endswith(
        _INFLECTIONS
    )
    return not (inflected and not clauses.is_empty(rest[:1]))


def _later_attributes(structure: Hit, clauses: Clauses, attributes: Attributes) -> list[Hit]:
    """Follow a list of structures to its predicate, or a list of predicates to a fitting one."""
    home = clauses.part_of[structure.first]
    in_list = _is_list_item(range(structure.last + 1, clauses.parts[home].span.stop), clauses)
    for number in range(home + 1, min(home + 1 + _FARTHEST_PART, len(clauses.parts))):
        link, span = clauses.parts[number]
        fitting = _fitting(structure, attributes.get(number, []))
        end = min((hit.first for hit in fitting), default=span.stop)
        subject = _subject(range(span.start, end), clauses)
        if subject is not None and not (in_list and link not in (Link.BREAK, Link.COLON)):
            break
        if found := [hit for hit in fitting if _follows(hit, span.start, clauses)]:
            return [hit for hit in found if not _has_subject_after(hit, clauses)]
        in_list = in_list and subject is not None
        in_list = in_list and _is_list_item(range((subject or 0) + 1, span.stop), clauses)
    return []


def _is_list_item(rest: range, clauses: Clauses) -> bool:
    return all(clauses.is_noun(index) or Role.SIDE in clauses.roles[index] for index in rest)


def _subject(span: range, clauses: Clauses) -> int | None:
    for index in span:
        if clauses.has([index], Role.PREPOSITION, Role.PLACE):
            break
        if clauses.is_noun(index):
            return index
    return None


def _has_subject_after(attribute: Hit, clauses: Clauses) -> bool:
    rest = range(attribute.last + 1, clauses.span_at(attribute.last).stop)
    return _subject(rest, clauses) is not None


def _shared_attributes(structure: Hit, clauses: Clauses, attributes: Attributes) -> list[Hit]:
    """The attribute that opens a list: "Verbreiterung von Herz und Mediastinum"."""
    home = clauses.part_of[structure.first]
    for number in range(home, max(home - _FARTHEST_PART, 0), -1):
        link, span = clauses.parts[number]
        if link in (Link.BREAK, Link.COLON) or not _is_list_item(span[-1:], clauses):
            break
        if link is Link.COMMA and number == home:
            break
        previous = clauses.parts[number - 1].span
        if not clauses.is_noun(previous[-1]):
            break
        if found := _fitting(structure, attributes.get(number - 1, [])):
            return [hit for hit in found if hit.last < previous[-1]]
    return []
