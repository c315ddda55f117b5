"""Follow a report's central venous lines from sentence to sentence."""

import re
from collections.abc import Iterator
from functools import lru_cache

from befund.intensive_care.lines import Line
from befund.intensive_care.owners import owners
from befund.intensive_care.sentence import DeviceSentence
from befund.intensive_care.statements import Statement, is_earlier, statement_of
from befund.intensive_care.wording import PLACES, Device, Marker, Position, best_hits, read_wording
from befund.reports.report import Report
from befund.reports.sentences import Sentence
from befund.reports.spelling import fold
from befund.rules.clauses import Clauses
from befund.rules.lexicon import Hit, Lexicon

_SIDE = re.compile(r"\b(?:(r)e(?:cht\w*)?|(l)i(?:nk\w*)?)\b")
# The sentences after a line's own in which "die Spitze" still means its tip.
_FOLLOWING_SENTENCES = 2
# These bound every search, so that time is linear in the length of any text.
_MOST_LINES = 8
_MOST_WORDS = 120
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
            topic = topic if distance <= _FOLLOWING_SENTENCES else None
            words = sentence.folded.split()
            if not topic and not any(map(_may_name_catheter, words)):
                continue
            for parsed in self._parse(words):
                named: dict[Hit | None, Line] = {None: topic} if topic else {}
                for device in parsed.devices:
                    if device.group in tuple(Device):
                        named[device] = _line(device, parsed, sentence)
                        self._identify(named[device], catheters, report)
                        catheters.append(named[device])
                _add_statements(parsed, sentence, named, is_adjacent=distance <= 1)
                if parsed.devices:
                    topic, distance = named.get(parsed.devices[-1]), 0
        lines = [line for line in catheters if line.is_central and line.in_place]
        return [
            line
            for number, line in enumerate(lines, 1)
            if not any(later.supersedes(line) for later in lines[number : number + _MOST_LINES])
        ]

    def _parse(self, words: list[str]) -> Iterator[DeviceSentence]:
        for start in range(0, len(words), _MOST_WORDS):
            text = " ".join(words[start : start + _MOST_WORDS])
            yield DeviceSentence(Clauses(self._rules.match(text)), self._lexicon.match(text).hits)

    def _identify(self, line: Line, earlier: list[Line], report: Report) -> None:
        """ "Der Katheter" is the one named last, be it in the history: "Z. n. Portanlage"."""
        if line.kind != Device.CATHETER:
            return
        if earlier:
            line.kind, line.name = earlier[-1].kind, earlier[-1].name
            return
        hits = self._lexicon.match(fold(report.text[: line.named_in.start])).hits
        for hit in best_hits([hit for hit in hits if hit.topic == "devices"]):
            if hit.group != Device.CATHETER:
                line.kind = hit.group


def _line(device: Hit, parsed: DeviceSentence, sentence: Sentence) -> Line:
    name = parsed.clauses.words[device.first][:3]
    sides = frozenset(map("".join, _SIDE.findall(" ".join(parsed.words(parsed.part(device))))))
    return Line(
        sentence, device.group, name, sides, parsed.presence(device), parsed.is_removed(device)
    )


def _add_statements(
    parsed: DeviceSentence, sentence: Sentence, named: dict[Hit | None, Line], is_adjacent: bool
) -> None:
    last_stated = 0
    for hit in parsed.positions:
        # Only the tip and its correction are taken up again after another sentence.
        resumes = hit.group == Position.MOVE or parsed.has(parsed.part(hit), Marker.TIP)
        lines = [
            named[owner]
            for owner in owners(hit, parsed)
            if owner in named and (owner or is_adjacent or resumes)
        ]
        if not lines or not (statement := statement_of(hit, parsed)):
            continue
        for line in lines:
            line.in_vessel |= hit.group in PLACES
            if is_earlier(hit, parsed):
                line.earlier.append((statement, sentence))
            else:
                line.add(statement, sentence, parsed.has(range(last_stated, hit.first), Marker.NOW))
        if statement is not Statement.NEUTRAL:
            last_stated = hit.last
