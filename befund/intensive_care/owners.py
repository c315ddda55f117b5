"""Which of a sentence's devices a position word speaks of."""

import re
from bisect import bisect_right

from befund.intensive_care.sentence import DeviceSentence
from befund.intensive_care.wording import PLACES, Device, Marker, Position
from befund.rules.clauses import Link
from befund.rules.lexicon import Hit
from befund.rules.phrase_files import Cue, Role

_INFLECTED_PARTICIPLE = re.compile(r"(?:t|end|gen)e[mnrs]?$")


def owners(hit: Hit, sentence: DeviceSentence) -> list[Hit | None]:
    """None stands for the device that an earlier sentence named last."""
    if _describes_anatomy(hit, sentence):
        return []
    part = sentence.part(hit)
    number = bisect_right(sentence.devices, hit.last, key=lambda device: device.first)
    before = sentence.devices[:number]
    previous = before[-1] if before else None
    following = next((d for d in sentence.devices[number : number + 1] if d.first in part), None)
    since = range(previous.last + 1 if previous else 0, hit.first)
    in_same_part = previous is not None and previous.first >= sentence.lead(hit).start
    # "ZVK regelrecht bei dislozierter Magensonde"
    looks_ahead = _is_attribute(hit, sentence) or sentence.clauses.has(since, Role.PREPOSITION)
    if following and (looks_ahead or not in_same_part):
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
    return _is_attribute(hit, sentence) and sentence.has_other_noun(rest[:1])


def _is_attribute(hit: Hit, sentence: DeviceSentence) -> bool:
    return bool(_INFLECTED_PARTICIPLE.search(sentence.clauses.words[hit.last]))


def _stands_alone(hit: Hit, sentence: DeviceSentence) -> bool:
    """Whether a part that names no device goes on about the last one: "Spitze im Vorhof"."""
    clauses, part, lead = sentence.clauses, sentence.part(hit), sentence.lead(hit)
    is_praise = hit.group in (Position.TARGET, Position.CORRECT)
    # In "zwei ZVK: der linke im Vorhof, der rechte in der VCS", one does not excuse the other.
    if is_praise and sentence.has(part[:2], Marker.OTHER_ONE):
        return False
    if sentence.has_other_noun(clauses.before_attachment(part)):
        return False
    if hit.group == Position.MOVE or sentence.has(part, Marker.TIP):
        return True
    if sentence.has(part, Marker.ANATOMY):
        return False
    anchor = next((i for i in part if sentence.has([i], Marker.COURSE, Marker.PRONOUN)), None)
    if anchor is not None:
        return sentence.is_plain(range(part.start, anchor))
    if hit.group not in PLACES:
        return sentence.is_plain(part if hit.group == Position.CORRECT else lead)
    # A bare "Aorta unauffällig" begins a statement of its own.
    is_answer = clauses.parts[clauses.part_of[hit.first]].link in (Link.COLON, Link.BRACKET)
    is_last = part.start > 0 and not sentence.rest(hit)
    is_led = sentence.has(lead, Marker.TO, Marker.ROUTE)
    return sentence.is_plain(lead) and (is_answer or is_last or is_led)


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
