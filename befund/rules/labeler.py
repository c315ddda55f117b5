"""Label reports by phrases, in CheXpert's three stages."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from befund.labels import CHEXPERT, State
from befund.reports.screening import describes_chest
from befund.reports.sentences import Sentence
from befund.rules.aggregation import aggregate
from befund.rules.assertion import classify
from befund.rules.clauses import Clauses
from befund.rules.lexicon import Lexicon
from befund.rules.mentions import find_mentions
from befund.rules.phrase_files import BUILT_IN, read_phrases


class RuleLabeler:
    """`extra_phrases` is a folder of files that add to the built-in ones of the same names."""

    def __init__(self, extra_phrases: Path | None = None) -> None:
        self.label_set = CHEXPERT
        folders = [BUILT_IN] if extra_phrases is None else [BUILT_IN, extra_phrases]
        self._lexicon = Lexicon(phrase for folder in folders for phrase in read_phrases(folder))

    def label_sentence(self, sentence: Sentence) -> dict[str, State]:
        """The non-blank classes, with No Finding if nothing in the sentence rules it out."""
        return aggregate(self._mentions(sentence), self.label_set, may_be_normal=True)

    def label(self, sentences: Sequence[Sentence]) -> dict[str, State]:
        """Every class's state, given a report's finding sentences."""
        mentions = (mention for sentence in sentences for mention in self._mentions(sentence))
        states = aggregate(mentions, self.label_set, may_be_normal=describes_chest(sentences))
        return {name: states.get(name, State.BLANK) for name in self.label_set.classes}

    def _mentions(self, sentence: Sentence) -> Iterator[tuple[str, State]]:
        matches = self._lexicon.match(sentence.folded)
        if matches.hits:
            clauses = Clauses(matches)
            if mentions := list(find_mentions(clauses)):
                yield from classify(mentions, clauses)
