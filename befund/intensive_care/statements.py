"""What a position word states, once denials, routes and earlier states are allowed for."""

from enum import Enum, auto

from befund.intensive_care.sentence import DeviceSentence
from befund.intensive_care.wording import PLACES, Marker, Position
from befund.labels import State
from befund.rules.clauses import Link
from befund.rules.lexicon import Hit
from befund.rules.phrase_files import Cue, Reach, Role

_ROUTE_REACH = 5
_LONGEST_LIST = 4
_SIDES = frozenset({"rechts", "links", "re", "li"})


class Statement(Enum):
    ON_TARGET = auto()
    OFF_TARGET = auto()
    IN_ENTRY_VEIN = auto()
    FAULT = auto()
    CORRECT = auto()
    MOVE_ADVISED = auto()
    MOVED = auto()
    # It shows that the line is there, and no more: "keine Fehllage", "über die V. jugularis".
    NEUTRAL = auto()


_AFFIRMED: dict[str, Statement] = {
    Position.TARGET: Statement.ON_TARGET,
    Position.OFF_TARGET: Statement.OFF_TARGET,
    Position.ENTRY: Statement.IN_ENTRY_VEIN,
    Position.FAULT: Statement.FAULT,
    Position.CORRECT: Statement.CORRECT,
    Position.MOVE: Statement.MOVED,
}


def statement_of(hit: Hit, sentence: DeviceSentence) -> Statement | None:
    """None in a question, a plan or a quotation."""
    cues = (cue for cue in sentence.clauses.cues if cue.topic == Cue.NEGATION)
    denial = next((cue for cue in cues if _denies(cue, hit, sentence)), None)
    part = sentence.part(hit)
    is_advice = sentence.has(part, Marker.ADVICE)
    is_done = sentence.words(sentence.lead(hit))[-1:] == ["nach"]
    if hit.group == Position.MOVE and is_advice and not is_done:
        return Statement.NEUTRAL if denial else Statement.MOVE_ADVISED
    # Advice names the present place as its reason, and the right one as its aim.
    if is_advice and hit.group in (Position.TARGET, Position.CORRECT):
        return None
    if sentence.state(hit) is State.BLANK and not (is_advice and sentence.has(part, Marker.TIP)):
        return None
    if denial:
        # "Nicht in der VCS" is a fault; "in der VCS nicht abgrenzbar" is not.
        missed = hit.group in (Position.TARGET, Position.CORRECT) and denial.group != Reach.AFTER
        return Statement.FAULT if missed else Statement.NEUTRAL
    if _is_resolved(hit, sentence) or (hit.group in PLACES and not _is_end(hit, sentence)):
        return Statement.NEUTRAL
    return _AFFIRMED[hit.group]


def is_earlier(hit: Hit, sentence: DeviceSentence) -> bool:
    """As in "der zuvor umgeschlagene ZVK", but not "der gestern gelegte ZVK mit Schlinge"."""
    for index in reversed(sentence.lead(hit)):
        if sentence.has([index], Marker.EARLIER):
            return True
        if sentence.has([index], Marker.NOW, Marker.STILL):
            break
        if index in sentence.device_words and index + 1 < hit.first:
            return sentence.has([index - 1], Marker.EARLIER)  # "zuvor ZVK im Vorhof"
    return False


def _is_resolved(hit: Hit, sentence: DeviceSentence) -> bool:
    """As in "Fehllage behoben" and "nach Korrektur der Schlinge"."""
    part = sentence.part(hit)
    if hit.group != Position.FAULT or sentence.has(part, Marker.ADVICE, Marker.STILL):
        return False
    # In "nach Rückzug des ZVK Fehllage in ...", the fault is the result.
    ahead = sentence.lead(hit)
    is_object = sentence.device_words.isdisjoint(ahead) or sentence.words(ahead)[-2:-1] == ["der"]
    undone = sentence.has(sentence.rest(hit), Marker.RESOLVED) or (
        is_object and sentence.has(ahead[-3:], Marker.RESOLVED)
    )
    return undone and "nicht" not in sentence.words(part)


def _is_end(place: Hit, sentence: DeviceSentence) -> bool:
    """Whether the line ends at this place, and does not merely enter or pass there."""
    is_entry = place.group == Position.ENTRY
    lead = sentence.lead(place)
    for index in reversed(lead[-_ROUTE_REACH:]):
        if sentence.has([index], Marker.ROUTE):
            # "Von rechts" goes with "jugulär", but not with "atrial".
            return not is_entry and not _SIDES.isdisjoint(sentence.clauses.words[index : index + 2])
        if sentence.has([index], Marker.TO):
            return not is_entry or _arrives(place, sentence)
        if sentence.has([index], Marker.TIP):
            # "Spitze jugulär", but "Spitze des jugulär liegenden ZVK"
            return not is_entry or not sentence.clauses.has([index + 1], Role.DEFINITE)
        if index in sentence.position_words or index in sentence.device_words:
            break
    # "Spitze: V. jugularis" and "axillär endend"
    beside = [lead.start - 2, lead.start - 1, *sentence.rest(place)[:1]]
    return not is_entry or sentence.has(beside, Marker.TIP)


def _arrives(vein: Hit, sentence: DeviceSentence) -> bool:
    """ "ZVK in der V. jugularis" names the way in, unless another one was named before."""
    if sentence.has(sentence.part(vein), Marker.TIP, Marker.COURSE):
        return True
    first = next(hit for hit in sentence.positions if hit.group == Position.ENTRY)
    return first != vein and sentence.device_words.isdisjoint(range(first.last + 2, vein.first))


def _denies(cue: Hit, hit: Hit, sentence: DeviceSentence) -> bool:
    clauses = sentence.clauses
    if cue.first in hit.positions:
        return False
    if hit.first < cue.first < hit.last:  # "schlägt nicht um"
        return True
    cue_part, hit_part = clauses.part_of[cue.first], clauses.part_of[hit.first]
    if cue_part < hit_part:
        return hit.group == Position.FAULT and _is_listed(cue, hit, sentence)
    if cue.first < hit.first:
        return _reaches_ahead(cue, hit, sentence)
    if cue_part > clauses.part_of[hit.last]:  # "Fehllage: nein"
        link, span = clauses.parts[cue_part]
        return cue_part == hit_part + 1 and link is Link.COLON and len(span) == 1
    rest = sentence.rest(cue)
    needless = hit.group == Position.MOVE and sentence.has(rest, Marker.ADVICE)
    closes = cue.group == Reach.AFTER or needless or sentence.has(rest, Marker.REACHED)
    return (closes or not rest) and not sentence.has_other_noun(range(hit.last + 1, cue.first))


def _reaches_ahead(cue: Hit, hit: Hit, sentence: DeviceSentence) -> bool:
    clauses, between = sentence.clauses, range(cue.first + 1, hit.first)
    if cue.last < hit.first and cue.group == Reach.AFTER:
        return False
    if clauses.has(between, Role.PREPOSITION, Role.WITH) or sentence.has_other_noun(between):
        return False
    if hit.group in (Position.FAULT, Position.MOVE):
        return True
    # "Ohne Knick in der VCS" and "keine Änderung des im Vorhof liegenden ZVK" deny no place.
    if clauses.words[cue.first] == "ohne" and not sentence.is_plain(between):
        return False
    others = [index for index in between if not sentence.has([index], Marker.PRONOUN)]
    return sentence.position_words.isdisjoint(between) and not clauses.has(others, Role.CHANGE)


def _is_listed(cue: Hit, hit: Hit, sentence: DeviceSentence) -> bool:
    """As in "kein Knick, Schlinge oder Fehllage"."""
    clauses = sentence.clauses
    first, own = clauses.part_of[cue.first] + 1, clauses.part_of[hit.first]
    if cue.group not in (Reach.BEFORE, Reach.EITHER) or len(sentence.lead(hit)) > 2:
        return False
    for number, (link, _) in enumerate(clauses.parts[first : first + _LONGEST_LIST], first):
        is_and = link is Link.AND and sentence.device_words.isdisjoint(sentence.part(hit))
        if link is Link.OR or is_and:
            if number >= own:
                return True
        elif link is not Link.COMMA:
            break
    return False
