"""Stage 2: apply negation, uncertainty and context to each mention."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from befund.labels import State
from befund.rules.clauses import Clauses, Link
from befund.rules.mentions import Mention
from befund.rules.phrase_files import OTHER, Cue, Reach, Role, Wording
from befund.rules.scope import scope

_DEVICES = "Support Devices"
# "Z. n. Rippenfraktur" is still to be seen; "Z. n. Pneumonie" is not.
_LASTING = (_DEVICES, "Fracture", OTHER)


def classify(mentions: Iterable[Mention], clauses: Clauses) -> Iterator[tuple[str, State]]:
    """The class and final state of each mention that speaks of the present examination."""
    if any(cue.group == Reach.SENTENCE for cue in clauses.cues) or _is_question(clauses):
        return
    governing: defaultdict[int, set[str]] = defaultdict(set)
    for cue in clauses.cues:
        for position in scope(cue, clauses):
            governing[position].add(cue.topic)
    for mention in mentions:
        state = _state(mention, governing[mention.position], clauses)
        if state is not State.BLANK:
            yield mention.name, state


def _state(mention: Mention, cues: set[str], clauses: Clauses) -> State:
    if Cue.CONTEXT in cues or (Cue.PAST in cues and mention.name not in _LASTING):
        return State.BLANK
    if mention.name == _DEVICES and Cue.REMOVAL in cues:
        return State.NEGATIVE
    if mention.wording in (Wording.PRESENT, Reach.UNASSESSABLE):
        return mention.state
    if mention.state is State.NEGATIVE:
        return State.UNCERTAIN if Cue.NEGATION in cues else State.NEGATIVE
    if Cue.NEGATION in cues:
        return _other_side(mention, clauses) or State.NEGATIVE
    if Cue.UNCERTAINTY in cues or _is_asked(mention, clauses) or _is_alternative(mention, clauses):
        return State.UNCERTAIN
    return mention.state


def _is_question(clauses: Clauses) -> bool:
    """ "Fieber, Pneumonie?" asks the radiologist; "Verschattung, Pneumonie?" is a hedge."""
    if clauses.words[-1] != "?" or not clauses.parts:
        return False
    asked = clauses.parts[-1].span.start
    seen = (Wording.SIGN, Wording.STRUCTURE_BORDERLINE)
    return not any(term.group in seen and term.last < asked for term in clauses.terms)


def _is_asked(mention: Mention, clauses: Clauses) -> bool:
    stop = clauses.span_at(mention.position).stop
    following = clauses.words[stop : stop + 2]
    return following in (["?"], ["?", ")"], ["?", ","], ["(", "?"]) and mention.name != _DEVICES


def _is_alternative(mention: Mention, clauses: Clauses) -> bool:
    """Each side of "Erguss oder Schwiele" and "Atelektase DD Infiltrat" is a mere candidate."""
    if mention.wording != Wording.FINDING or mention.name == _DEVICES:
        return False
    number = clauses.part_of[mention.position]
    link, span = clauses.parts[number]
    rest = range(mention.position + 1, span.stop)
    if any(index in clauses.alternatives for index in rest):
        return True
    if link is Link.OR and clauses.words[span.start - 1] == "oder":
        return True
    return clauses.words[span.stop : span.stop + 1] == ["oder"] and not clauses.has_noun(rest)


def _other_side(mention: Mention, clauses: Clauses) -> State | None:
    """The state of the left side in "Rechts kein Erguss, links ein kleiner"."""
    number = clauses.part_of[mention.position]
    for _, span in clauses.parts[number + 1 : number + 3]:
        if clauses.has_noun(span):
            break
        if clauses.has(span, Role.SIDE) and clauses.is_empty(span):
            if not clauses.has_cue(span) and clauses.has(span, Role.DETAIL):
                return State.POSITIVE
            if any(index in clauses.hedges for index in span):
                return State.UNCERTAIN
    return None
