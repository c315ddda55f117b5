"""Cut reports into windows of tokens, so that no report is ever cut off."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tokenizers import Encoding, Tokenizer

from befund.cards import Reading
from befund.neural.batches import TokenIds
from befund.neural.hints import RuleHints
from befund.reports.report import Report
from befund.reports.sentences import Sentence
from befund.reports.spelling import clean


class Window(NamedTuple):
    """Tokens, and the part of the report's text that they come from."""

    ids: TokenIds
    start: int
    end: int


class WindowCutter:
    def __init__(self, tokenizer: Tokenizer, reading: Reading) -> None:
        self.tokenizer = tokenizer
        self.reading = reading
        self.hints = RuleHints(tokenizer) if reading.rule_hints else None
        tokenizer.no_padding()
        # Only a single sentence that fills a window is cut inside, and then with an overlap.
        tokenizer.enable_truncation(reading.max_tokens, stride=reading.max_tokens // 4)
        # "[SEP]" in a report is text.
        tokenizer.encode_special_tokens = True

    def cut(self, report: Report) -> list[Window]:
        return self.cut_all([report])[0]

    def cut_all(self, reports: Sequence[Report]) -> list[list[Window]]:
        if self.reading.unit == "sentence":
            return self.cut_into_sentences(reports)
        return list(map(self._cut_whole, reports))

    def cut_into_sentences(self, reports: Sequence[Report]) -> list[list[Window]]:
        """Reports repeat their stock sentences, and each is read once."""
        known: dict[str, list[TokenIds]] = {}

        def windows_of(report: Report) -> Iterator[Window]:
            for sentence in report.findings:
                is_folded = self.reading.unit == "sentence"
                text = sentence.folded if is_folded else _as_written(report, sentence)
                if text not in known:
                    hints = self.hints.ids_for(sentence) if self.hints else ()
                    known[text] = [ids + hints for ids in self._tokenize(text)]
                for ids in known[text]:
                    yield Window(ids, sentence.start, sentence.end)

        return [list(windows_of(report)) for report in reports]

    def _cut_whole(self, report: Report) -> list[Window]:
        whole = self._encode(clean(report.text), 0, len(report.text))
        if len(whole) == 1 or self.reading.keeps_context:
            return whole
        return list(self._pack_findings(report)) or whole

    def _pack_findings(self, report: Report) -> Iterator[Window]:
        """Fill windows with whole sentences.

        History is left out: parted from its heading, it would read as a finding.
        """
        room = self.reading.max_tokens - self.tokenizer.num_special_tokens_to_add(False)
        groups: list[list[tuple[str, int, int]]] = [[]]
        used = 0
        for sentence in report.findings:
            text = _as_written(report, sentence)
            size = len(self.tokenizer.encode(text, add_special_tokens=False))
            if used + size > room:
                groups.append([])
                used = 0
            groups[-1].append((text, sentence.start, sentence.end))
            used += size
        for group in filter(None, groups):
            texts, starts, ends = zip(*group, strict=True)
            yield from self._encode(" ".join(texts), starts[0], ends[-1])

    def _encode(self, text: str, start: int, end: int) -> list[Window]:
        return [Window(ids, start, end) for ids in self._tokenize(text)]

    def _tokenize(self, text: str) -> list[TokenIds]:
        first: Encoding = self.tokenizer.encode(text)
        return [tuple(part.ids) for part in (first, *first.overflowing)]


def _as_written(report: Report, sentence: Sentence) -> str:
    return clean(report.text[sentence.start : sentence.end]).rstrip(".") + "."
