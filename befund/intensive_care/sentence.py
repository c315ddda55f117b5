"""One sentence's devices, and what it says of their positions."""

from collections.abc import Iterator

from befund.intensive_care.wording import GROUPS, Device, Marker, Position
from befund.labels import State
from befund.rules.assertion import classify
from befund.rules.clauses import Clauses, Link
from befund.rules.lexicon import Hit, longest_hits
from befund.rules.mentions import Mention
from befund.rules.phrase_files import Cue, Reach, Role, Wording

DEVICES = "Support Devices"
_ROUTE_REACH = 5


class DeviceSentence:
    def __init__(self, clauses: Clauses, hits: list[Hit]) -> None:
        self.clauses = clauses
        hits = longest_hits(sorted(hits, key=lambda hit: GROUPS.index(hit.group)), by_topic=True)
        self.positions = [hit for hit in hits if hit.topic == "positions"]
        self._markers = {hit.last: hit.group for hit in hits if hit.topic == "markers"}
        self._own_words = {index for hit in hits for index in hit.positions}
        self.devices = list(self._devices([hit for hit in hits if hit.topic == "devices"]))

    def _devices(self, catheters: list[Hit]) -> Iterator[Hit]:
        named = self._own_words - self._markers.keys() | {h.last for h in catheters}
        others = [
            term
            for term in self.clauses.terms
            if term.topic == DEVICES and named.isdisjoint(term.positions)
        ]
        end = -2
        for hit in sorted(catheters + others, key=lambda hit: hit.first):
            # "Shaldon-Katheter" is one device.
            if hit.group != Device.CATHETER or hit.first > end + 1:
                yield hit
            end = hit.last

    def has(self, marker: Marker, span: range) -> bool:
        return any(self._markers.get(index) == marker for index in span)

    def has_other_subject(self, span: range) -> bool:
        """Whether the words turn to something else: "Rippenfraktur", "Vorhof vergrößert"."""
        nouns = filter(self.clauses.is_noun, self.clauses.before_attachment(span))
        return not self._own_words.issuperset(nouns) or self.has(Marker.ANATOMY, span)

    def presence(self, device: Hit) -> State:
        """Negative if it is denied or removed, and blank if it is only asked about or planned."""
        mention = Mention(DEVICES, Wording.FINDING, device.positions, State.POSITIVE)
        return next((state for _, state in classify([mention], self.clauses)), State.BLANK)

    def part(self, hit: Hit) -> range:
        return self.clauses.span_at(hit.last)

    def lead(self, hit: Hit) -> range:
        return range(self.part(hit).start, hit.first)

    def is_earlier(self, hit: Hit) -> bool:
        """As in "der zuvor umgeschlagene ZVK" and "Fehllage behoben"."""
        for index in reversed(self.lead(hit)):
            if self._markers.get(index) in (Marker.NOW, Marker.TIP) and not self.has(
                Marker.EARLIER, range(index - 1, index)
            ):
                break
            if self._markers.get(index) == Marker.EARLIER:
                return True
        rest = range(hit.last + 1, self.part(hit).stop)
        undone = self.has(Marker.RESOLVED, rest) and not self.has(Marker.ADVICE, self.part(hit))
        return hit.group == Position.FAULT and undone and "nicht" not in self._words(rest)

    def is_route(self, hit: Hit) -> bool:
        """As in "über die rechte V. jugularis"."""
        for index in reversed(self.lead(hit)[-_ROUTE_REACH:]):
            if self._markers.get(index) == Marker.ROUTE:
                return hit.group == Position.ENTRY or self.clauses.words[index] != "ueber"
            if index in self._own_words - self._markers.keys() or self._leads_to(index):
                break
        return False

    def _leads_to(self, index: int) -> bool:
        word = self.clauses.words[index]
        return self._markers.get(index) == Marker.TIP or word in ("in", "im", "auf", "zur", "zum")

    def is_denied(self, hit: Hit) -> bool:
        return any(self._denies(cue, hit) for cue in self.clauses.cues if cue.topic == Cue.NEGATION)

    def _denies(self, cue: Hit, hit: Hit) -> bool:
        clauses = self.clauses
        first, last = clauses.part_of[cue.first], clauses.part_of[hit.first]
        if cue.first < hit.first:
            between = range(cue.last + 1, hit.first)
            if first != last:  # "keine Schlinge, Knickbildung oder Fehllage"
                return last - first < 4 and clauses.parts[last].link is Link.OR
            turns = clauses.has(between, Role.PREPOSITION, Role.WITH) or self.has_other_subject(
                between
            )
            return cue.group != Reach.AFTER and not turns
        between = range(hit.last + 1, cue.first)
        if first != last:  # "Fehllage: nein"
            answers = first == last + 1 and clauses.parts[first].link is Link.COLON
            return answers and len(clauses.parts[first].span) == 1
        rest = range(cue.last + 1, self.part(hit).stop)
        closes = cue.group == Reach.AFTER or not rest or self._words(rest)[-1].startswith("erreich")
        return (
            closes and not self.has_other_subject(between) and not self.has(Marker.RESOLVED, rest)
        )

    def _words(self, span: range) -> list[str]:
        return self.clauses.words[span.start : span.stop]
