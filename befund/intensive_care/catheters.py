"""Find a report's central venous lines, and judge where their tips lie."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from befund.intensive_care.sentence import DeviceSentence
from befund.intensive_care.wording import Device, Marker, Position, read_wording
from befund.labels import State
from befund.reports.sentences import Sentence
from befund.rules.clauses import Clauses
from befund.rules.lexicon import Hit, Lexicon

_PLACES = (Position.TARGET, Position.OFF_TARGET, Position.ENTRY)


@dataclass
class Line:
    """One mention of a device, with all that is said of it."""

    named_in: Sentence
    kind: str
    presence: State
    place: str | None = None
    fault: bool = False
    correct: bool = False
    advised: bool = False
    moved: bool = False
    judged_in: Sentence | None = None

    @property
    def misplaced(self) -> bool:
        if self.fault or self.place == Position.OFF_TARGET:
            return True
        doubtful = self.advised or (self.place == Position.ENTRY and not self.correct)
        return doubtful and self.place != Position.TARGET


class CatheterReader:
    def __init__(self, grammar: Lexicon) -> None:
        self._grammar = grammar
        phrases = list(read_wording("devices", "positions", "markers"))
        self._lexicon = Lexicon(phrases)
        stems = {
            max(pattern.split("*"), key=len)
            for phrase in phrases
            if phrase.group in tuple(Device)
            for pattern in phrase.slots[-1]
        }
        self._may_name_catheter = re.compile("|".join(sorted(stems))).search

    def lines(self, sentences: Sequence[Sentence]) -> list[Line]:
        """The central lines that are in place."""
        devices: list[Line] = []
        previous: Line | None = None
        for sentence in sentences:
            if previous or self._may_name_catheter(sentence.folded):
                previous = self._read(sentence, devices, previous)
        return [
            d
            for d in devices
            if d.kind == Device.LINE and d.presence in (State.POSITIVE, State.UNCERTAIN)
        ]

    def _read(self, sentence: Sentence, devices: list[Line], previous: Line | None) -> Line | None:
        parsed = DeviceSentence(
            Clauses(self._grammar.match(sentence.folded)), self._lexicon.match(sentence.folded).hits
        )
        named = {}
        for hit in parsed.devices:
            kind = hit.group
            if kind == Device.CATHETER:
                kinds = [d.kind for d in devices if d.kind in tuple(Device)]
                venous = any(p.group in _PLACES for p in parsed.positions)
                kind = kinds[-1] if kinds else Device.LINE if venous else Device.OTHER_CATHETER
            named[hit] = Line(sentence, kind, parsed.presence(hit))
            devices.append(named[hit])
        for hit in parsed.positions:
            for owner in _owners(hit, parsed):
                if line := named[owner] if owner else previous:
                    _apply(hit, parsed, line)
        last = list(named.values())[-1] if named else None
        return last if last and last.kind == Device.LINE else None


def _owners(hit: Hit, parsed: DeviceSentence) -> Iterator[Hit | None]:
    part = parsed.part(hit)
    before = [d for d in parsed.devices if d.first <= hit.last]
    after = [d for d in parsed.devices if hit.last < d.first < part.stop]
    if before and before[-1].first in part:
        yield before[-1]
    elif after:
        if not parsed.has_other_subject(range(hit.last + 1, after[0].first)):
            yield after[0]
    elif not parsed.has_other_subject(part):
        yield before[-1] if before else None


def _apply(hit: Hit, parsed: DeviceSentence, line: Line) -> None:
    if parsed.is_earlier(hit):
        return
    denied = parsed.is_denied(hit)
    if hit.group == Position.MOVE:
        line.advised |= parsed.has(Marker.ADVICE, parsed.part(hit)) and not denied
    elif hit.group == Position.FAULT:
        line.fault |= not denied
    elif denied:
        line.fault |= hit.group in (Position.TARGET, Position.CORRECT)
    elif hit.group == Position.CORRECT:
        line.correct = True
    elif not parsed.is_route(hit):
        if hit.group != Position.ENTRY or (
            parsed.has(Marker.TIP, parsed.lead(hit)) and not line.place
        ):
            line.place = hit.group
