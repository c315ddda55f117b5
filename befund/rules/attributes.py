"""Find what a sentence says of a structure: "Herz und Mediastinum verbreitert"."""

from befund.labels import State
from befund.rules.clauses import ATTACHING, Clauses, Link
from befund.rules.lexicon import Hit
from befund.rules.phrase_files import Reach, Role, Wording

ATTRIBUTE_STATES: dict[str, State] = {
    Wording.STRUCTURE_ABNORMAL: State.POSITIVE,
    Wording.STRUCTURE_BORDERLINE: State.UNCERTAIN,
    Wording.STRUCTURE_NORMAL: State.NEGATIVE,
    Reach.UNASSESSABLE: State.UNCERTAIN,
}
# "Herz nicht beurteilbar" is about its size; "Lunge nicht beurteilbar" is not about a Pneu.
_JUDGED_BY_STRUCTURE = ("Cardiomegaly", "Enlarged Cardiomediastinum", "Pleural Effusion")
_INFLECTIONS = ("e", "em", "en", "er", "es")
_FARTHEST_PART = 5

Attributes = dict[int, list[Hit]]


def attributes_by_part(clauses: Clauses) -> Attributes:
    attributes: Attributes = {}
    for hit in (*clauses.terms, *clauses.cues):
        if hit.group in ATTRIBUTE_STATES:
            attributes.setdefault(clauses.part_of[hit.first], []).append(hit)
    return attributes


def attributes_of(structure: Hit, clauses: Clauses, attributes: Attributes) -> list[Hit]:
    own = _fitting(structure, attributes.get(clauses.part_of[structure.first], []))
    before = [hit for hit in own if _precedes(hit, structure, clauses)]
    if _is_landmark(min((structure, *before), key=lambda hit: hit.first), clauses):
        return [hit for hit in before if hit.group != Reach.UNASSESSABLE]
    after = [hit for hit in own if _is_predicate(hit, structure.last + 1, clauses)]
    return (
        before + after
        or _later_attributes(structure, clauses, attributes)
        or _earlier_attributes(structure, clauses, attributes)
    )


def _fitting(structure: Hit, hits: list[Hit]) -> list[Hit]:
    judged = structure.topic in _JUDGED_BY_STRUCTURE
    return [
        hit
        for hit in hits
        if hit.topic == structure.topic or (judged and hit.group == Reach.UNASSESSABLE)
    ]


def _is_landmark(phrase: Hit, clauses: Clauses) -> bool:
    """As in "hinter dem Herzen" and "durch das große Herz"."""
    start = clauses.span_at(phrase.first).start
    index = phrase.first - 1
    while index >= start and Role.DEFINITE in clauses.roles[index]:
        index -= 1
    return index >= start and clauses.has([index], *ATTACHING)


def _precedes(attribute: Hit, structure: Hit, clauses: Clauses) -> bool:
    between = range(attribute.last + 1, structure.first)
    if attribute.last >= structure.first:
        return False
    if attribute.group == Reach.UNASSESSABLE:
        return True
    return not clauses.has(between, *ATTACHING) and not clauses.has_noun(between)


def _is_predicate(attribute: Hit, start: int, clauses: Clauses) -> bool:
    """Whether an attribute stands at `start` or later, and is no other noun's adjective."""
    if attribute.last < start:
        return False
    rest = range(attribute.last + 1, clauses.span_at(attribute.last).stop)
    inflected = clauses.words[attribute.last].endswith(_INFLECTIONS)
    if not inflected or len(attribute.positions) > 1:
        return True
    return clauses.is_empty(rest[:1]) and not clauses.has_cue(rest[:1])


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
        if found := [hit for hit in fitting if _is_predicate(hit, span.start, clauses)]:
            return [hit for hit in found if not _has_subject_after(hit, clauses)]
        in_list = in_list and subject is not None
        in_list = in_list and _is_list_item(range((subject or 0) + 1, span.stop), clauses)
    return []


def _is_list_item(rest: range, clauses: Clauses) -> bool:
    return all(clauses.is_noun(index) or Role.SIDE in clauses.roles[index] for index in rest)


def _subject(span: range, clauses: Clauses) -> int | None:
    return next(filter(clauses.is_noun, clauses.before_attachment(span)), None)


def _has_subject_after(attribute: Hit, clauses: Clauses) -> bool:
    rest = range(attribute.last + 1, clauses.span_at(attribute.last).stop)
    return _subject(rest, clauses) is not None


def _earlier_attributes(structure: Hit, clauses: Clauses, attributes: Attributes) -> list[Hit]:
    home = clauses.part_of[structure.first]
    for number in range(home, max(home - _FARTHEST_PART, 0), -1):
        link, previous = clauses.parts[number].link, clauses.parts[number - 1].span
        found = _fitting(structure, attributes.get(number - 1, []))
        if link is Link.BREAK:
            break
        if not clauses.has_noun(previous):
            # "Normal großes, | linksbetontes Herz", "Nicht beurteilbar: | Herz"
            if link is Link.COLON or clauses.words[previous[-1]].endswith(_INFLECTIONS):
                return found
            break
        if number == home and _repeats_predicate(structure, clauses):
            return found
        if link is Link.COLON or not clauses.is_noun(previous[-1]):
            break
        if found and (link is not Link.COMMA or number != home):
            # "Verbreiterung von Herz | und Mediastinum"
            return [hit for hit in found if hit.last < previous[-1]]
    return []


def _repeats_predicate(structure: Hit, clauses: Clauses) -> bool:
    """As in "Herz verbreitert, | Mediastinum nicht" and "..., | ebenso das Mediastinum"."""
    others = [
        index for index in clauses.span_at(structure.first) if index not in structure.positions
    ]
    denied = any(clauses.words[index] == "nicht" for index in others)
    return (denied or clauses.has(others, Role.ECHO)) and clauses.is_empty(others)
