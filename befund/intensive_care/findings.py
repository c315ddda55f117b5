"""Turn a report and its CheXpert labels into the intensive-care findings."""

from collections.abc import Sequence
from pathlib import Path

from befund.intensive_care.catheters import CatheterReader
from befund.intensive_care.sentence import DEVICES
from befund.intensive_care.wording import Device, read_wording
from befund.labels import ICU, State
from befund.reports.report import Report
from befund.reports.sentences import Sentence
from befund.results import Evidence, LabelledReport
from befund.rules.assertion import classify
from befund.rules.clauses import Clauses
from befund.rules.lexicon import Lexicon
from befund.rules.mentions import find_mentions
from befund.rules.phrase_files import BUILT_IN, Phrase, Wording, read_phrases

_OPACITY = "Lung Opacity"
_SOURCES = {
    "Infiltrates": ("Pneumonia", "Consolidation"),
    "Pleural Effusion": ("Pleural Effusion",),
    "Congestion": ("Edema",),
    "Pneumothorax": ("Pneumothorax",),
}
_PRESENT = (State.POSITIVE, State.UNCERTAIN)


class IntensiveCare:
    """`extra_phrases` is the rule labeler's folder. Its cues and devices apply here too."""

    def __init__(self, extra_phrases: Path | None = None) -> None:
        folders = [BUILT_IN] if extra_phrases is None else [BUILT_IN, extra_phrases]
        phrases = [phrase for folder in folders for phrase in read_phrases(folder)]
        lines = (phrase for phrase in read_wording("devices") if phrase.group == Device.LINE)
        phrases += [Phrase(DEVICES, Wording.FINDING, line.slots) for line in lines]
        self._lexicon = Lexicon(phrases)
        self._infiltrates = Lexicon(read_wording("infiltrates"))
        self._catheters = CatheterReader(self._lexicon)

    def label(self, report: Report, chexpert: LabelledReport, evidence: bool) -> LabelledReport:
        result = LabelledReport(dict.fromkeys(ICU.classes, State.NEGATIVE))
        for name, sources in _SOURCES.items():
            _take_over(name, sources, chexpert, result)
        if result.labels["Infiltrates"] is State.NEGATIVE and chexpert.labels[_OPACITY] in _PRESENT:
            self._add_infiltrate(report.findings, chexpert, result)
        for line in reversed(self._catheters.lines(report)):
            _affirm("CVC", line.named_in, result)
            if sentence := line.misplaced_in:
                _affirm("Misplaced CVC", sentence, result)
        if not evidence:
            result.evidence.clear()
        return result

    def _add_infiltrate(
        self, sentences: Sequence[Sentence], chexpert: LabelledReport, result: LabelledReport
    ) -> None:
        """A lung opacity counts where the report calls it an infiltrate."""
        if sentence := next(filter(self._states_infiltrate, sentences), None):
            _take_over("Infiltrates", [_OPACITY], chexpert, result)
            _affirm("Infiltrates", sentence, result)

    def _states_infiltrate(self, sentence: Sentence) -> bool:
        named = {hit.last for hit in self._infiltrates.match(sentence.folded).hits}
        if not named:
            return False
        clauses = Clauses(self._lexicon.match(sentence.folded))
        mentions = [
            mention
            for mention in find_mentions(clauses)
            if mention.name == _OPACITY and not named.isdisjoint(mention.positions)
        ]
        return any(state in _PRESENT for _, state in classify(mentions, clauses))


def _take_over(
    name: str, sources: Sequence[str], chexpert: LabelledReport, result: LabelledReport
) -> None:
    """The finding is present if any of these CheXpert classes is stated or suspected."""
    present = [source for source in sources if chexpert.labels[source] in _PRESENT]
    result.labels[name] = State.POSITIVE if present else State.NEGATIVE
    for source in present:
        if source in chexpert.evidence:
            result.evidence.setdefault(name, chexpert.evidence[source])
    if chexpert.probabilities:
        chances = (sum(chexpert.probabilities[s][state] for state in _PRESENT) for s in sources)
        chance = min(max(chances), 1.0)  # Rounding can push a sum past 1.
        result.probabilities[name] = {State.NEGATIVE: 1 - chance, State.POSITIVE: chance}


def _affirm(name: str, sentence: Sentence, result: LabelledReport) -> None:
    result.labels[name] = State.POSITIVE
    result.evidence[name] = Evidence(sentence.start, sentence.end)
