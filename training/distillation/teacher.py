"""The labeler that is distilled."""

from collections.abc import Sequence
from pathlib import Path

from befund import Labeler
from befund.bundle import open_bundle
from befund.errors import BefundError
from befund.reports.status import Status
from befund.runtime import Device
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
        self._labeler = Labeler(bundle, device=device, gpu_index=local_rank())

    def label(self, rows: Sequence[TrainingReport]) -> list[Labels]:
        return labels_by(self._labeler, rows)


def labels_by(labeler: Labeler, rows: Sequence[TrainingReport]) -> list[Labels]:
    """As `befund label` gives them. A refused report mentions nothing."""
    silent = dict.fromkeys(labeler.label_set.classes, labeler.label_set.unmentioned)
    results = labeler.label_many(row.text for row in rows)
    return [result.labels if result.status is Status.OK else silent for result in results]
