"""Cut reports into windows of tokens, so that no report is ever cut off."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from befund.cards import Reading
from befund.neural.hints import RuleHints
from befund.reports.report import Report
from befund.reports.sentences import Sentence
from befund.reports.spelling import clean

TokenIds = tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Window:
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
        if self.reading.unit == "sentence":
            return self.cut_into_sentences(report)
        whole = self._encode(clean(report.text), 0, len(report.text))
        if len(whole) == 1 or self.reading.keeps_context:
            return whole
        return list(self._pack_findings(report)) or whole

    def cut_into_sentences(self, report: Report) -> list[Window]:
        return [window for s in report.findings for window in self._cut_sentence(report, s)]

    def _cut_sentence(self, report: Report, sentence: Sentence) -> list[Window]:
        text = sentence.folded if self.reading.unit == "sentence" else _as_written(report, sentence)
        windows = self._encode(text, sentence.start, sentence.end)
        if not self.hints:
            return windows
        hints = self.hints.ids_for(sentence)
        return [Window(window.ids + hints, window.start, window.end) for window in windows]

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
        first: Encoding = self.tokenizer.encode(text)
        return [Window(tuple(part.ids), start, end) for part in (first, *first.overflowing)]


def _as_written(report: Report, sentence: Sentence) -> str:
    return clean(report.text[sentence.start : sentence.end]).rstrip(".") + "."


def pad(windows: Sequence[TokenIds], pad_id: int) -> dict[str, NDArray[np.int64]]:
    """The encoder's inputs for one batch."""
    shape = (len(windows), max(map(len, windows)))
    ids = np.full(shape, pad_id, dtype=np.int64)
    mask = np.zeros(shape, dtype=np.int64)
    for row, window in enumerate(windows):
        ids[row, : len(window)] = window
        mask[row, : len(window)] = 1
    return {"input_ids": ids, "attention_mask": mask}
