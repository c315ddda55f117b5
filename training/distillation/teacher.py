"""The labeler that is distilled."""

from collections.abc import Sequence
from pathlib import Path

from befund.bundle import open_bundle
from befund.errors import BefundError
from befund.labeler import CHUNK_SIZE
from befund.neural.labeler import NeuralLabeler
from befund.reports.report import Report
from befund.runtime import Device, Placement
from training.labeler.data import TrainingReport
from training.metrics import Labels
from training.processes import local_rank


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
        placement = Placement(device, local_rank())
        self._labeler, _ = NeuralLabeler.from_bundle(bundle, self.card, placement)

    def label(self, rows: Sequence[TrainingReport]) -> list[Labels]:
        return labels_by(self._labeler, rows)


def labels_by(labeler: NeuralLabeler, rows: Sequence[TrainingReport]) -> list[Labels]:
    chunks = (rows[start : start + CHUNK_SIZE] for start in range(0, len(rows), CHUNK_SIZE))
    return [
        result.labels
        for chunk in chunks
        for result in labeler.label_reports([Report(row.text) for row in chunk])
    ]
