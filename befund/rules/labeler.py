"""Label reports by phrases, in CheXpert's three stages."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from befund.labels import CHEXPERT, State
from befund.reports.report import Report
from befund.reports.sentences import Sentence
from befund.results import Evidence, LabelledReport
from befund.rules.aggregation import aggregate
from befund.rules.assertion import classify
from befund.rules.clauses import Clauses
from befund.rules.lexicon import Lexicon
from befund.rules.mentions import find_mentions
from befund.rules.phrase_files import BUILT_IN, read_phrases

Mentions = Sequence[tuple[str, State]]


class RuleLabeler:
    """`extra_phrases` is a folder of files that add to the built-in ones of the same names."""

    streams = 1

    def __init__(self, extra_phrases: Path | None = None) -> None:
        self.label_set = CHEXPERT
        folders = [BUILT_IN] if extra_phrases is None else [BUILT_IN, extra_phrases]
        self._lexicon = Lexicon(phrase for folder in folders for phrase in read_phrases(folder))

    def label_sentence(self, sentence: Sentence) -> dict[str, State]:
        """The non-blank classes, with No Finding if nothing in the sentence rules it out."""
        return aggregate(self._mentions(sentence.folded), self.label_set)

    def label_reports(
        self, reports: Sequence[Report], evidence: bool = False
    ) -> list[LabelledReport]:
        # Reports repeat their stock sentences, and each is read once.
        distinct = {sentence.folded for report in reports for sentence in report.findings}
        mentions = {text: self._mentions(text) for text in distinct}
        return [self._label(report.findings, mentions, evidence) for report in reports]

    def _label(
        self, sentences: Sequence[Sentence], mentions: Mapping[str, Mentions], evidence: bool
    ) -> LabelledReport:
        first_in: dict[tuple[str, State], Sentence] = {}
        for sentence in sentences:
            for mention in mentions[sentence.folded]:
                first_in.setdefault(mention, sentence)
        states = aggregate(first_in, self.label_set)
        result = LabelledReport({n: states.get(n, State.BLANK) for n in self.label_set.classes})
        for name, state in states.items() if evidence else ():
            if deciding := first_in.get((name, state)):
                result.evidence[name] = Evidence(deciding.start, deciding.end)
        return result

    def _mentions(self, folded: str) -> Mentions:
        matches = self._lexicon.match(folded)
        if not matches.hits:
            return ()
        clauses = Clauses(matches)
        mentions = list(find_mentions(clauses))
        return list(classify(mentions, clauses)) if mentions else ()
