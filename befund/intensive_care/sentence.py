"""One sentence's devices and position words, on top of the rule labeler's clauses."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from befund.intensive_care.wording import PLACES, Device, Marker, Position, best_hits
from befund.labels import State
from befund.rules.assertion import classify
from befund.rules.clauses import Clauses
from befund.rules.lexicon import Hit
from befund.rules.mentions import Mention
from befund.rules.phrase_files import Cue, Role, Wording
from befund.rules.scope import scope

DEVICES = "Support Devices"
_GENITIVES = frozenset({"des", "der", "eines", "einer", "von"})
# Numbers, short abbreviations and adjectives.
_NO_NOUN = re.compile(r"^(?:.{1,3}|[\d,]+)$|(?:ig|lich|isch|al|aer|end|ent)(?:e[mnrs]?)?$")


class DeviceSentence:
    def __init__(self, clauses: Clauses, hits: list[Hit]) -> None:
        self.clauses = clauses
        hits = best_hits(hits)
        self._markers = {hit.last: hit.group for hit in hits if hit.topic == "markers"}
        named = list(self._devices([hit for hit in hits if hit.topic == "devices"]))
        self.devices = [device for device in named if not self._is_aside(device)]
        self.device_words = {index for device in named for index in device.positions}
        self.positions = [h for h in hits if h.topic == "positions" and not self._is_in_name(h)]
        self.position_words = {index for hit in self.positions for index in hit.positions}
        self._known = {index for hit in hits for index in hit.positions} | self.device_words

    def _devices(self, catheters: list[Hit]) -> Iterator[Hit]:
        taken = {index for hit in catheters for index in hit.positions}
        others = (
            t for t in self.clauses.terms if t.topic == DEVICES and taken.isdisjoint(t.positions)
        )
        named = sorted([*catheters, *others], key=lambda hit: hit.first)
        for number, hit in enumerate(named):
            # "Shaldon-Katheter" and "Katheterspitze des Ports" are one device each.
            follows_name = number > 0 and named[number - 1].last + 1 == hit.first
            precedes_name = any(
                later.first in self.part(hit)
                and (later.first == hit.last + 1 or self.clauses.words[hit.last + 1] in _GENITIVES)
                for later in named[number + 1 : number + 2]
            )
            if hit.group != Device.CATHETER or not (follows_name or precedes_name):
                yield hit

    def _is_aside(self, device: Hit) -> bool:
        """As in "nach Extubation" and "parallel zur Sonde"."""
        is_landmark = device.topic == DEVICES and self.has([device.first - 1], Marker.BESIDE)
        return is_landmark or device.group == Wording.NORMAL

    def _is_in_name(self, hit: Hit) -> bool:
        """As in "Cava-Katheter" and "Vorhofsonde"."""
        return hit.group in PLACES and hit.last in self.device_words

    def part(self, hit: Hit) -> range:
        return self.clauses.span_at(hit.last)

    def lead(self, hit: Hit) -> range:
        """The words of its part before a hit."""
        return range(self.clauses.span_at(hit.first).start, hit.first)

    def rest(self, hit: Hit) -> range:
        return range(hit.last + 1, self.part(hit).stop)

    def words(self, span: range) -> list[str]:
        return self.clauses.words[span.start : span.stop]

    def has(self, span: Iterable[int], *markers: Marker) -> bool:
        return any(self._markers.get(index) in markers for index in span)

    def has_other_noun(self, span: Iterable[int]) -> bool:
        """Whether a finding or an organ is named."""
        return any(self.clauses.is_noun(index) and index not in self._known for index in span)

    def is_plain(self, span: Iterable[int]) -> bool:
        """Whether the words bring up nothing new: "jetzt 3 cm tief in der V."."""
        words, roles = self.clauses.words, self.clauses.roles
        return all(
            index in self._known
            or index in self.clauses.cue_at
            or (roles[index] and Role.SUBJECT not in roles[index])
            or _NO_NOUN.search(words[index])
            for index in span
        )

    def state(self, hit: Hit) -> State:
        """What the rule labeler makes of a device here. Blank in a question, a plan or history."""
        mention = Mention(DEVICES, Wording.FINDING, hit.positions, State.POSITIVE)
        return next((state for _, state in classify([mention], self.clauses)), State.BLANK)

    def presence(self, device: Hit) -> State:
        """Neither "ZVK-Fehllage ausgeschlossen" nor "ZVK-Spitze nicht zu sehen" denies the line."""
        state, part, after = self.state(device), self.part(device), device.last + 1
        if state is State.BLANK:  # "Korrektur des ZVK nicht nötig"
            is_there = any(h.group == Position.MOVE and h.last in part for h in self.positions)
        else:
            has_fault = any(h.group == Position.FAULT and h.first == after for h in self.positions)
            is_there = has_fault or self.has([*self.lead(device), after], Marker.TIP)
        return State.POSITIVE if is_there else state

    def is_removed(self, device: Hit) -> bool:
        return any(self._removes(cue, device) for cue in self._removals)

    @cached_property
    def _removals(self) -> dict[Hit, list[int]]:
        cues = (cue for cue in self.clauses.cues if cue.topic == Cue.REMOVAL)
        return {cue: scope(cue, self.clauses) for cue in cues}

    def _removes(self, cue: Hit, device: Hit) -> bool:
        part = self.part(device)
        if device.last in self._removals[cue]:
            # "ZVK in der VCS, der alte ist entfernt"
            return cue.first in part or not self.has(self.part(cue), Marker.OTHER_ONE)
        # "Nach Entfernung von Tubus und ZVK kein Pneumothorax"
        listed = range(cue.last + 2, device.first)
        return (
            self.words(self.rest(cue))[:1] == ["von"]
            and self.clauses.has(listed[-1:], Role.AND)
            and all(i in self.device_words or self.clauses.words[i] == "," for i in listed[:-1])
            and self.position_words.isdisjoint(part)
            and not any(word.endswith("anlage") for word in self.words(part))
        )
