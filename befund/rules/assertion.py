"""Stage 2: apply negation, uncertainty and context to each mention."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from befund.labels import State
from befund.rules.clauses import ATTACHING, Clauses, Link
from befund.rules.lexicon import Hit
from befund.rules.mentions import Mention
from befund.rules.phrase_files import OTHER, Cue, Reach, Role, Wording
from befund.rules.scope import scope

_DEVICES = "Support Devices"
_OPACITY = "Lung Opacity"
# "Z. n. Rippenfraktur" is still to be seen; "Z. n. Pneumonie" is not.
_LASTING = (_DEVICES, "Fracture", OTHER)
_OR = frozenset({"oder", "od"})
_VERDICTS = (Cue.NEGATION, Cue.UNCERTAINTY, Cue.REMOVAL)


def classify(mentions: Iterable[Mention], clauses: Clauses) -> Iterator[tuple[str, State]]:
    """The class and final state of each mention that speaks of the present examination."""
    if _is_question(clauses):
        return
    governing = _governing_cues(clauses)
    for mention in mentions:
        cues = [cue for position in mention.positions for cue in governing.get(position, ())]
        if not _is_context(mention, cues, governing, clauses):
            yield mention.name, _state(mention, cues, clauses)


def _governing_cues(clauses: Clauses) -> dict[int, list[Hit]]:
    governing: defaultdict[int, list[Hit]] = defaultdict(list)
    for cue in clauses.cues:
        governed = scope(cue, clauses)
        hedged = cue.topic == Cue.NEGATION and _denies_only_new(cue, governed, clauses)
        for position in governed:
            governing[position].append(cue._replace(topic=Cue.UNCERTAINTY) if hedged else cue)
    return governing


def _denies_only_new(cue: Hit, governed: list[int], clauses: Clauses) -> bool:
    """ "Kein neues Infiltrat" leaves open whether there is an old one."""
    if not governed:
        return False
    if min(governed) > cue.first:
        first_part = clauses.span_at(cue.last)
        return clauses.has((index for index in governed if index in first_part), Role.NEW)
    return clauses.has(range(clauses.span_at(min(governed)).start, cue.last + 1), Role.NEW)


def _is_question(clauses: Clauses) -> bool:
    """ "Fieber, Pneumonie?" asks the radiologist; "Verschattung, Pneumonie?" is a hedge."""
    if clauses.words[-1] != "?" or clauses.words[-2:] == [":", "?"]:
        return False
    asked = clauses.parts[-1].span.start
    seen = (Wording.SIGN, Wording.STRUCTURE_BORDERLINE)
    if any(hit.first < asked for hit in clauses.terms if hit.group in seen):
        return False
    # "V. a. Pleuraplaques, Asbestanamnese?"
    return not (clauses.has_cue(range(asked)) and max(clauses.findings, default=0) < asked)


def _is_context(
    mention: Mention, cues: list[Hit], governing: dict[int, list[Hit]], clauses: Clauses
) -> bool:
    past = mention.name not in _LASTING and any(cue.topic == Cue.PAST for cue in cues)
    if not past and not any(cue.topic == Cue.CONTEXT for cue in cues):
        return False
    # "Laut Vorbefund Erguss, heute nicht mehr nachweisbar" gives a verdict after all.
    return not any(
        cue.topic in _VERDICTS
        and clauses.part_of[cue.first] > clauses.part_of[mention.positions[-1]]
        and all(other.topic != Cue.CONTEXT for other in governing.get(cue.first, ()))
        for cue in cues
    )


def _state(mention: Mention, cues: list[Hit], clauses: Clauses) -> State:
    topics = {cue.topic for cue in cues}
    if mention.name == _DEVICES and Cue.REMOVAL in topics:
        return _other_side(mention, clauses)
    if mention.wording in (Wording.PRESENT, Reach.UNASSESSABLE):
        return mention.state
    if mention.state is State.NEGATIVE:
        not_normal = any(cue.group == Reach.ADJACENT for cue in cues)  # "Sinus nicht frei"
        return State.UNCERTAIN if not_normal else State.NEGATIVE
    if Cue.NEGATION in topics:
        # "Erguss nicht abzugrenzen, aber nicht auszuschließen"
        last = max(cues, key=lambda cue: cue.last)
        doubted = last.topic == Cue.UNCERTAINTY and last.first > mention.positions[-1]
        if not (doubted and last.group == Reach.AFTER):
            return _other_side(mention, clauses)
    if any(_hedges(cue, mention, clauses) for cue in cues):
        return State.UNCERTAIN
    if _is_asked(mention, clauses) or _is_alternative(mention, clauses):
        return State.UNCERTAIN
    return mention.state


def _hedges(cue: Hit, mention: Mention, clauses: Clauses) -> bool:
    """A hedge covers the interpretation, not the sign: "Verschattung | als Pneumonie denkbar"."""
    if cue.topic != Cue.UNCERTAINTY:
        return False
    if mention.name != _OPACITY and mention.wording != Wording.SIGN:
        return True
    position = mention.positions[-1]
    stop = min(clauses.span_at(position).stop, cue.last) if position < cue.first else position
    return clauses.findings.isdisjoint(range(position + 1, stop))


def _is_asked(mention: Mention, clauses: Clauses) -> bool:
    stop = clauses.span_at(mention.positions[-1]).stop
    following = clauses.words[stop : stop + 2]
    return following in (["?"], ["?", ")"], ["?", ","], ["(", "?"], [":", "?"])


def _is_alternative(mention: Mention, clauses: Clauses) -> bool:
    """Each side of "Erguss oder Schwiele" and "Atelektase DD Erguss" is a mere candidate."""
    if mention.name == _OPACITY and mention.wording == Wording.SIGN:
        return False
    position = mention.positions[-1]
    number = clauses.part_of[position]
    link, span = clauses.parts[number]
    rest = range(position + 1, span.stop)
    if any(
        clauses.cue_at[index].group == Reach.BETWEEN for index in rest if index in clauses.cue_at
    ):
        return mention.name != _OPACITY
    lead = range(span.start, position)
    if clauses.has(lead, Role.CHANGE) or (link is Link.OR and clauses.has(lead, *ATTACHING)):
        return False
    if link is Link.OR and clauses.words[span.start - 1] in _OR:
        return not clauses.has(clauses.parts[number - 1].span, Role.CHANGE)
    followed_by_or = not _OR.isdisjoint(clauses.words[span.stop : span.stop + 1])
    return followed_by_or and not clauses.has_noun(rest)


def _other_side(mention: Mention, clauses: Clauses) -> State:
    """Negative, unless the other side differs: "Rechts kein Erguss, links ein kleiner"."""
    number = clauses.part_of[mention.positions[-1]]
    for link, span in clauses.parts[number + 1 : number + 3]:
        if clauses.has_noun(clauses.before_attachment(span)) or clauses.has(span, Role.ECHO):
            break
        if link not in (Link.COMMA, Link.BREAK) or not clauses.has(span, Role.SIDE, Role.DETAIL):
            continue
        topics = {clauses.cue_at[index].topic for index in span if index in clauses.cue_at}
        if topics == {Cue.UNCERTAINTY} and clauses.is_empty(span):
            return State.UNCERTAIN
        if not topics and clauses.has(span, Role.SIDE) and clauses.has(span, Role.DETAIL, Role.NEW):
            return State.POSITIVE if clauses.is_empty(span) else State.NEGATIVE
    return State.NEGATIVE
