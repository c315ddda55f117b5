"""Label reports with a transformer, whichever engine computes its logits."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from befund.bundle import GRAPH_FILE, TOKENIZER_FILE
from befund.cards import LabelerCard
from befund.labels import STATES
from befund.neural.heads import Floats, Heads
from befund.neural.windows import TokenIds, Window, WindowCutter, pad
from befund.reports.report import Report
from befund.results import Evidence, LabelledReport
from befund.runtime import Device, Graph, Placement

Engine = Callable[[dict[str, NDArray[np.int64]]], Floats]
# Small batches stay in a CPU's cache and need little padding; a GPU wants large ones.
_MOST_TOKENS = {Device.CPU: 1024, Device.CUDA: 16384}
# About what starting another batch costs.
_MOST_PADDING = {Device.CPU: 32, Device.CUDA: 8192}


class NeuralLabeler:
    def __init__(
        self, card: LabelerCard, tokenizer: Tokenizer, engine: Engine, device: Device
    ) -> None:
        self.label_set = card.label_set
        self.cutter = WindowCutter(tokenizer, card.reading)
        self.heads = Heads(card.label_set)
        self.engine = engine
        self.device = device

    @classmethod
    def from_bundle(cls, folder: Path, card: LabelerCard, placement: Placement) -> Self:
        graph = Graph(folder / GRAPH_FILE, placement)
        tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
        return cls(card, tokenizer, lambda batch: graph.session.run(None, batch)[0], graph.device)

    def label_reports(
        self, reports: Sequence[Report], evidence: bool = False
    ) -> list[LabelledReport]:
        windows = [self.cutter.cut(report) for report in reports]
        probabilities = self._probabilities(windows)
        results = list(map(self._decode, probabilities))
        if evidence:
            if self.cutter.reading.unit == "report":
                # A whole report points at no sentence, so each is read again by itself.
                windows = [self.cutter.cut_into_sentences(report) for report in reports]
                probabilities = self._probabilities(windows)
            for result, own, own_probabilities in zip(results, windows, probabilities, strict=True):
                result.evidence.update(self._evidence(result, own, own_probabilities))
        return results

    def _probabilities(self, windows: Sequence[Sequence[Window]]) -> list[Floats]:
        """For each report, [window, class, state]."""
        # Reports repeat their stock sentences, and each is computed once.
        distinct = sorted(dict.fromkeys(w.ids for own in windows for w in own), key=len)
        logits = [self.engine(pad(b, self.cutter.reading.pad_id)) for b in self._batches(distinct)]
        probabilities = self.heads.probabilities(
            np.concatenate([np.empty((0, self.heads.width), np.float32), *logits])
        )
        row = {ids: index for index, ids in enumerate(distinct)}
        return [probabilities[[row[w.ids] for w in own]] for own in windows]

    def _batches(self, by_length: Sequence[TokenIds]) -> Iterator[list[TokenIds]]:
        batch: list[TokenIds] = []
        tokens = 0
        for ids in by_length:
            padded = (len(batch) + 1) * len(ids)
            padding = padded - tokens - len(ids)
            if batch and (
                padded > _MOST_TOKENS[self.device] or padding > _MOST_PADDING[self.device]
            ):
                yield batch
                batch, tokens = [], 0
            batch.append(ids)
            tokens += len(ids)
        if batch:
            yield batch

    def _decode(self, probabilities: Floats) -> LabelledReport:
        classes = self.label_set.classes
        result = LabelledReport(dict.fromkeys(classes, self.label_set.unmentioned))
        if not len(probabilities):
            return result
        rows = probabilities[self.heads.deciding_windows(probabilities), np.arange(len(classes))]
        for name, row in zip(classes, rows.tolist(), strict=True):
            by_state = dict(zip(STATES, row, strict=True))
            result.labels[name] = STATES[row.index(max(row))]
            result.probabilities[name] = {s: by_state[s] for s in self.label_set.states_of(name)}
        return result

    def _evidence(
        self, result: LabelledReport, sentences: Sequence[Window], probabilities: Floats
    ) -> Iterator[tuple[str, Evidence]]:
        """For each label, the sentence that is surest of its state."""
        for column, (name, state) in enumerate(result.labels.items()):
            if sentences and state is not self.label_set.unmentioned:
                surest = sentences[int(probabilities[:, column, STATES.index(state)].argmax())]
                yield name, Evidence(surest.start, surest.end)
