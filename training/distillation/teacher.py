"""Get labels for single sentences from a labeler that was trained on whole reports."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from rich.progress import track

from befund.bundle import open_bundle
from befund.cli.options import messages
from befund.errors import BefundError
from befund.labels import STATES, LabelSet
from befund.neural.heads import Floats
from befund.neural.labeler import NeuralLabeler
from befund.reports.report import Report
from befund.runtime import Device, Placement
from training.labeler.task import targets_of

# Each class's state, as its place in STATES.
Targets = NDArray[np.intp]
_CHUNK_SIZE = 512


class Teacher:
    def __init__(self, bundle: Path, device: Device) -> None:
        manifest = open_bundle(bundle)
        if manifest.card.kind != "labeler":
            raise BefundError(
                f"{bundle} is a {manifest.card.kind}, and only labelers are distilled."
            )
        if manifest.card.label_set.covers_context:
            raise BefundError(
                "A compact labeler reads findings only, and this label set covers the history too."
            )
        self.manifest, self.card = manifest, manifest.card
        self.labeler, _ = NeuralLabeler.from_bundle(bundle, self.card, Placement(device))

    def teach(self, reports: Sequence[Report], sentences: Sequence[str]) -> Targets:
        """[sentence, class], for the reports' distinct folded sentences.

        A sentence that stands in several reports gets the state that it has in most of them.
        """
        row_of = {sentence: row for row, sentence in enumerate(sentences)}
        label_set = self.card.label_set
        classes = np.arange(len(label_set.classes))
        votes = np.zeros((len(sentences), len(classes), len(STATES)), np.int32)
        starts = range(0, len(reports), _CHUNK_SIZE)
        for start in track(starts, "Teaching", console=messages, disable=not messages.is_terminal):
            chunk = reports[start : start + _CHUNK_SIZE]
            windows = self.labeler.cutter.cut_into_sentences(chunk)
            probabilities, rows = self.labeler.probabilities(windows)
            results = self.labeler.label_reports(chunk)
            for report, result, own, own_rows in zip(chunk, results, windows, rows, strict=True):
                whole = np.array(targets_of(result.labels, label_set))
                folded = {sentence.start: sentence.folded for sentence in report.findings}
                states = reconcile(probabilities[own_rows], whole, label_set)
                for window, state in zip(own, states, strict=True):
                    votes[row_of[folded[window.start]], classes, state] += 1
        return np.asarray(votes.argmax(axis=-1))


def reconcile(probabilities: Floats, whole: Targets, label_set: LabelSet) -> Targets:
    """States [sentence, class] that add up to those of the whole report.

    The teacher knows reports best. So no sentence may say more than its report, and the likeliest
    sentence says as much.
    """
    # The normal class is the other way round: one sentence against it decides.
    signs = np.array([-1 if name == label_set.normal_class else 1 for name in label_set.classes])
    says_more = signs[:, None] * (np.arange(len(STATES)) - whole[:, None]) > 0
    states: Targets = np.where(says_more, -1, probabilities).argmax(axis=-1)
    classes = np.arange(len(whole))
    states[probabilities[:, classes, whole].argmax(axis=0), classes] = whole
    return states
