"""Follow a report's central venous lines from sentence to sentence."""

import re
from functools import lru_cache

from befund.intensive_care.lines import Line
from befund.intensive_care.owners import owners
from befund.intensive_care.sentence import DeviceSentence
from befund.intensive_care.statements import Statement, is_earlier, statement_of
from befund.intensive_care.wording import PLACES, Device, Marker, Position, read_wording
from befund.labels import State
from befund.reports.report import Report
from befund.reports.sentences import Sentence
from befund.reports.spelling import fold
from befund.rules.clauses import Clauses
from befund.rules.lexicon import Hit, Lexicon, longest_hits

_SIDE = re.compile(r"\b(?:(r)e(?:cht\w*)?|(l)i(?:nk\w*)?)\b")
_CATHETERS = (Device.OTHER_CATHETER, Device.LINE)
# The sentences after a line's own in which "die Spitze" still means its tip.
_FOLLOWING_SENTENCES = 2
_MOST_RECENT = 8
_PHRASES = tuple(read_wording("devices", "positions", "markers"))
_STEMS = re.compile(
    "|".join(
        sorted(
            {
                max(pattern.split("*"), key=len)
                for phrase in _PHRASES
                if phrase.group in tuple(Device)
                for pattern in phrase.slots[-1]
            }
        )
    )
)


@lru_cache(maxsize=1 << 15)
def _may_name_catheter(word: str) -> bool:
    return bool(_STEMS.search(word))


class CatheterReader:
    """`rules` holds the rule labeler's phrases, which give the clauses and their cues."""

    def __init__(self, rules: Lexicon) -> None:
        self._rules = rules
        self._lexicon = Lexicon(_PHRASES)

    def lines(self, report: Report) -> list[Line]:
        """The central lines that are in place."""
        catheters: list[Line] = []
        topic: Line | None = None
        distance = 0
        for sentence in report.findings:
            distance += 1
            is_open = topic is not None and distance <= _FOLLOWING_SENTENCES
            if not is_open and not any(map(_may_name_catheter, sentence.folded.split())):
                continue
            parsed = DeviceSentence(
                Clauses(self._rules.match(sentence.folded)),
                self._lexicon.match(sentence.folded).hits,
            )
            named: dict[Hit | None, Line] = {None: topic} if topic and is_open else {}
            for device in parsed.devices:
                if device.group in tuple(Device):
                    named[device] = self._line(device, parsed, sentence, catheters, report)
                    catheters.append(named[device])
            _add_statements(parsed, sentence, named, is_adjacent=distance == 1)
            if parsed.devices:
                topic, distance = named.get(parsed.devices[-1]), 0
        lines = [line for line in catheters if line.kind == Device.LINE and line.in_place]
        for number, line in enumerate(lines):
            if any(later.supersedes(line) for later in lines[number + 1 : number + _MOST_RECENT]):
                line.present, line.earlier = [], []
        return lines

    def _line(
        self,
        device: Hit,
        parsed: DeviceSentence,
        sentence: Sentence,
        known: list[Line],
        report: Report,
    ) -> Line:
        kind, name = device.group, parsed.clauses.words[device.first][:3]
        state = parsed.state(device)
        if kind == Device.CATHETER and known:
            kind, name = known[-1].kind, known[-1].name
        elif kind == Device.CATHETER:
            is_venous = state is State.POSITIVE and any(h.group in PLACES for h in parsed.positions)
            unnamed = Device.LINE if is_venous else Device.CATHETER
            kind = self._named_before(sentence, report) or unnamed
        sides = _SIDE.findall(" ".join(parsed.words(parsed.part(device))))
        removed = state is State.NEGATIVE and parsed.is_removed(device)
        return Line(sentence, kind, name, frozenset(map("".join, sides)), state, removed)

    def _named_before(self, sentence: Sentence, report: Report) -> str | None:
        """The history's "Z. n. Portanlage" tells what the findings mean by "der Katheter"."""
        hits = self._lexicon.match(fold(report.text[: sentence.start])).hits
        named = longest_hits([hit for hit in hits if hit.topic == "devices"], by_topic=True)
        return next((hit.group for hit in reversed(named) if hit.group in _CATHETERS), None)


def _add_statements(
    parsed: DeviceSentence, sentence: Sentence, named: dict[Hit | None, Line], is_adjacent: bool
) -> None:
    since = 0
    for hit in parsed.positions:
        is_anchored = hit.group == Position.MOVE or parsed.has(parsed.part(hit), Marker.TIP)
        lines = [
            named[owner]
            for owner in owners(hit, parsed)
            if owner in named and (owner or is_adjacent or is_anchored)
        ]
        statement = statement_of(hit, parsed) if lines else None
        for line in lines if statement else ():
            if statement and is_earlier(hit, parsed):
                line.earlier.append((statement, sentence))
            elif statement:
                line.add(statement, sentence, parsed.has(range(since, hit.first), Marker.NOW))
        if statement is not Statement.NEUTRAL:
            since = hit.last
