"""Label reports with a transformer, whichever engine computes its logits."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from befund.bundle import GRAPH_FILE, TOKENIZER_FILE
from befund.cards import LabelerCard
from befund.labels import STATES
from befund.neural.batches import Batching, FixedShapes, Inputs, batching_for, one_at_a_time, pad
from befund.neural.heads import Floats, Heads
from befund.neural.windows import Window, WindowCutter
from befund.reports.report import Report
from befund.results import Evidence, LabelledReport
from befund.runtime import Graph, Placement, SideBySide, usable_cores

Engine = Callable[[Inputs], Floats]
# Python's share of the work runs on one thread at a time, and more would only wait for it.
_MOST_STREAMS = 3


class NeuralLabeler:
    """`streams` is how many chunks of reports are best labelled at once."""

    streams = 1
    _side_by_side: SideBySide | None = None

    def __init__(
        self, card: LabelerCard, tokenizer: Tokenizer, engine: Engine, batching: Batching
    ) -> None:
        self.label_set = card.label_set
        self.cutter = WindowCutter(tokenizer, card.reading)
        self.heads = Heads(card.label_set)
        self.engine = engine
        self.batching = batching
        self._states = [
            (name, [(state, STATES.index(state)) for state in card.label_set.states_of(name)])
            for name in card.label_set.classes
        ]

    @classmethod
    def from_bundle(cls, folder: Path, card: LabelerCard, placement: Placement) -> Self:
        cores, path = usable_cores(), folder / GRAPH_FILE
        threads, one_thread = placement.threads or cores, replace(placement, threads=1)
        # A compact model's matrices are too small to share out. Each thread takes its own chunk.
        is_compact = card.reading.unit == "sentence"
        graph = Graph(path, one_thread if is_compact else placement)
        tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
        batching = batching_for(card, graph.device)
        labeler = cls(card, tokenizer, lambda inputs: graph.run(inputs)[0], batching)
        if is_compact:
            # Given every core, a spare thread fills the time in which another waits for Python.
            labeler.streams = min(threads + (threads == cores > 1), _MOST_STREAMS)
        elif batching is one_at_a_time and threads > 1:
            labeler._side_by_side = SideBySide(path, threads)
        if isinstance(batching, FixedShapes):
            for shape in batching.shapes:
                graph.run(pad([], card.reading.pad_id, shape))
        return labeler

    def label_reports(
        self, reports: Sequence[Report], evidence: bool = False
    ) -> list[LabelledReport]:
        windows = self.cutter.cut_all(reports)
        probabilities, rows = self._probabilities(windows)
        precedence = self.heads.precedence(probabilities)
        results = [self._decode(probabilities, precedence, own) for own in rows]
        if evidence:
            if self.cutter.reading.unit == "report":
                # A whole report points at no sentence, so each is read again by itself.
                windows = self.cutter.cut_into_sentences(reports)
                probabilities, rows = self._probabilities(windows)
            for result, own, own_rows in zip(results, windows, rows, strict=True):
                result.evidence.update(self._evidence(result, own, probabilities[own_rows]))
        return results

    def _probabilities(
        self, windows: Sequence[Sequence[Window]]
    ) -> tuple[Floats, list[NDArray[np.intp]]]:
        """[window, class, state] for each distinct window, and each report's rows in that."""
        distinct = sorted(dict.fromkeys(w.ids for own in windows for w in own), key=len)
        batches = list(self.batching(distinct))
        inputs = (pad(batch.windows, self.cutter.reading.pad_id, batch.shape) for batch in batches)
        if self._side_by_side and self._side_by_side.pays_for(len(batches)):
            outputs = (own[0] for own in self._side_by_side.run_each(inputs))
        else:
            outputs = (self.engine(own) for own in inputs)
        logits = [np.empty((0, self.heads.width), np.float32)]
        logits += (own[: len(batch.windows)] for own, batch in zip(outputs, batches, strict=True))
        row = {ids: index for index, ids in enumerate(distinct)}
        rows = [np.array([row[w.ids] for w in own], np.intp) for own in windows]
        return self.heads.probabilities(np.concatenate(logits)), rows

    def _decode(
        self, probabilities: Floats, precedence: Floats, rows: NDArray[np.intp]
    ) -> LabelledReport:
        result = LabelledReport(dict.fromkeys(self.label_set.classes, self.label_set.unmentioned))
        if len(rows):
            deciding = probabilities[rows[precedence[rows].argmax(0)], range(len(self._states))]
            for (name, states), row in zip(self._states, deciding.tolist(), strict=True):
                result.labels[name] = STATES[row.index(max(row))]
                result.probabilities[name] = {state: row[column] for state, column in states}
        return result

    def _evidence(
        self, result: LabelledReport, sentences: Sequence[Window], probabilities: Floats
    ) -> Iterator[tuple[str, Evidence]]:
        """For each label, the sentence that is surest of its state."""
        for column, (name, state) in enumerate(result.labels.items()):
            if sentences and state is not self.label_set.unmentioned:
                surest = sentences[int(probabilities[:, column, STATES.index(state)].argmax())]
                yield name, Evidence(surest.start, surest.end)
