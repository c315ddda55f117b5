"""Which of a sentence's devices a position word speaks of."""

from bisect import bisect_right

from befund.intensive_care.sentence import DeviceSentence
from befund.intensive_care.wording import PLACES, Device, Marker, Position
from befund.rules.clauses import Link
from befund.rules.lexicon import Hit
from befund.rules.phrase_files import Cue, Role

_LONGEST_LIST = 8
_FARTHEST = 60


def owners(hit: Hit, sentence: DeviceSentence) -> list[Hit | None]:
    """None stands for the device that an earlier sentence named last."""
    if _describes_anatomy(hit, sentence):
        return []
    part = sentence.part(hit)
    number = bisect_right(sentence.devices, hit.last, key=lambda device: device.first)
    before = sentence.devices[max(number - _LONGEST_LIST, 0) : number]
    previous = before[-1] if before else None
    following = next((d for d in sentence.devices[number : number + 1] if d.first in part), None)
    since = range(previous.last + 1 if previous else 0, hit.first)[-_FARTHEST:]
    in_same_part = previous is not None and previous.first >= sentence.lead(hit).start
    # "ZVK regelrecht bei dislozierter Magensonde"
    if following and (not in_same_part or sentence.clauses.has(since, Role.PREPOSITION)):
        between = range(hit.last + 1, following.first)
        return [] if sentence.has_other_noun(between) else [following]
    if not in_same_part and not _stands_alone(hit, sentence):
        return []
    if _is_cut_off(hit, since, sentence):
        return []
    if previous and not in_same_part and sentence.has(part, Marker.ALL):
        return list(before)
    return [previous, *(_listed_with(before, hit, sentence) if in_same_part else [])]


def _describes_anatomy(hit: Hit, sentence: DeviceSentence) -> bool:
    """As in "vergrößerter linker Vorhof" and "dislozierte Fraktur"."""
    lead, rest = sentence.lead(hit), sentence.rest(hit)
    if hit.group in PLACES:
        near = [*lead[-2:], *rest[:1]]
        return sentence.has(near, Marker.ANATOMY) and not sentence.has(lead[-4:], Marker.TO)
    is_inflected = sentence.clauses.words[hit.last].endswith(("te", "ten", "ter", "tem", "tes"))
    return is_inflected and sentence.has_other_noun(rest[:1])


def _stands_alone(hit: Hit, sentence: DeviceSentence) -> bool:
    """Whether a part that names no device goes on about one: "Spitze im Vorhof"."""
    clauses, part, lead = sentence.clauses, sentence.part(hit), sentence.lead(hit)
    if sentence.has_other_noun(clauses.before_attachment(part)):
        return False
    if hit.group not in PLACES or sentence.has(part, Marker.TIP, Marker.PRONOUN, Marker.COURSE):
        return True
    if not sentence.is_plain(part):
        return False
    # A bare "Aorta unauffällig" begins a statement of its own.
    is_answer = clauses.parts[clauses.part_of[hit.first]].link in (Link.COLON, Link.BRACKET)
    is_last = not sentence.rest(hit)
    return is_answer or sentence.has(lead, Marker.TO, Marker.ROUTE) or (is_last and part.start > 0)


def _is_cut_off(hit: Hit, since: range, sentence: DeviceSentence) -> bool:
    """Whether a finding came up since the device: "ZVK rechts, Rippenfraktur, disloziert"."""
    if hit.group == Position.MOVE or sentence.has(sentence.part(hit), Marker.TIP):
        return False
    clauses = sentence.clauses
    denied = {clauses.part_of[cue.first] for cue in clauses.cues if cue.topic == Cue.NEGATION}
    return sentence.has_other_noun(
        index
        for index in since
        if index in clauses.findings and clauses.part_of[index] not in denied
    )


def _listed_with(devices: list[Hit], hit: Hit, sentence: DeviceSentence) -> list[Hit]:
    """The first device of "ZVK und Shaldon enden im Vorhof"."""
    if len(devices) < 2:
        return []
    clauses, (first, last) = sentence.clauses, devices[-2:]
    link, span = clauses.parts[clauses.part_of[last.first]]
    is_bare = first.last + 2 == span.start and sentence.position_words.isdisjoint(
        sentence.part(first)
    )
    between = range(last.last + 1, hit.first)
    is_shared = sentence.has(span, Marker.ALL) or not clauses.has(between, Role.WITH)
    could_be_there = hit.group not in PLACES or last.group in tuple(Device)
    return [first] if link is Link.AND and is_bare and is_shared and could_be_there else []
