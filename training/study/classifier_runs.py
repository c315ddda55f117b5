"""Train each classifier of a study once, and keep its scores for the test images."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from befund.bundle import checksum
from befund.cards import Card
from befund.cli.options import messages
from befund.errors import BefundError
from befund.tables.columns import key
from training.classifier.data import ImageTable, TrainingImage
from training.classifier.model import ClassifierCheckpoint
from training.classifier.run import train_classifier
from training.classifier.task import truth_of
from training.evaluation.answers import run_classifier
from training.evaluation.cases import Scored
from training.hardware import Hardware
from training.metrics import Floats
from training.run_folder import CARD_FILE, WEIGHTS_FILE, find_checkpoint, fingerprint
from training.splits import Split
from training.storage import keep_array
from training.study.recipe import Length, Settings

_SCORES_FILE = "test.npy"


@dataclass(frozen=True)
class ClassifierRun:
    name: str
    train: list[TrainingImage]
    validation: list[TrainingImage]
    label_source: str
    length: Length | None = None
    start_from: ClassifierRun | None = None


def lacking_class(images: Sequence[TrainingImage], findings: Sequence[str]) -> str | None:
    """The first finding that has no positive or no negative among the images."""
    truth = truth_of(images).reshape(-1, len(findings))
    has_both = (truth == 1).any(axis=0) & (truth == 0).any(axis=0)
    return None if has_both.all() else findings[int(has_both.argmin())]


def names_in_baseline(baseline: Path, settings: Settings) -> list[str]:
    """What it calls each of the study's findings."""
    card: Card = TypeAdapter(Card).validate_json(
        (find_checkpoint(baseline) / CARD_FILE).read_bytes()
    )
    if card.kind != "classifier":
        raise BefundError(f"The baseline {baseline} is a {card.kind}, not an image classifier.")
    own = {key(finding.name) for finding in card.findings}
    names = [
        name if key(name) in own else settings.study.baseline_names.get(name, name)
        for name in settings.classifier.findings
    ]
    if own.isdisjoint(map(key, names)):
        raise BefundError(
            f"The baseline has none of the findings {names}. If it calls them otherwise, say so "
            "in the recipe's baseline_names."
        )
    return names


@dataclass(frozen=True)
class ClassifierRuns:
    settings: Settings
    hardware: Hardware
    folder: Path
    test_images: Sequence[Path]
    # Why a model is missing, by its run's name.
    omitted: dict[str, str] = field(default_factory=dict)

    def scores(self, run: ClassifierRun) -> Scored | None:
        """None if its labels cannot train a model, as with little gold and a rare finding."""
        findings = self.settings.classifier.findings
        for stage in filter(None, (run.start_from, run)):
            for part, images in (("training", stage.train), ("validation", stage.validation)):
                if name := lacking_class(images, findings):
                    self.omitted[run.name] = (
                        f"{run.name} is not trained: the {len(images):,} {part} images with labels "
                        f"from {stage.label_source} lack positives or negatives for {name}."
                    )
                    messages.print(self.omitted[run.name])
                    return None
        return self._kept(self.folder / run.name / _SCORES_FILE, lambda: self._train(run), findings)

    def scores_of_baseline(self, baseline: Path) -> Scored:
        folder, names = find_checkpoint(baseline), names_in_baseline(baseline, self.settings)
        mark = fingerprint([names, checksum(folder / CARD_FILE), checksum(folder / WEIGHTS_FILE)])
        file = self.folder / f"baseline-{mark[:16]}.npy"
        return self._kept(file, lambda: ClassifierCheckpoint.load(folder), names)

    def _kept(
        self, file: Path, model: Callable[[], ClassifierCheckpoint], findings: Sequence[str]
    ) -> Scored:
        if not file.exists():
            checkpoint = model()
            checkpoint.model.to(self.hardware.device)

            def table() -> Floats:
                scored = run_classifier(checkpoint.scorer().classify, self.test_images, findings)
                return np.vstack([np.array(scored.thresholds, dtype=float), scored.probabilities])

            keep_array(file, table)
        kept = np.load(file)
        return Scored(kept[1:], [None if np.isnan(cut) else float(cut) for cut in kept[0]])

    def _train(self, run: ClassifierRun) -> ClassifierCheckpoint:
        """No run is given the test split."""
        start = self._train(run.start_from) if run.start_from else None
        recipe = self.settings.classifier.model_copy(update=dict(run.length or {}))
        table = ImageTable(Split(run.train, run.validation, []), run.label_source)
        if not (self.folder / run.name).exists():
            messages.print(f"Starting {self.folder / run.name}.")
        return train_classifier(table, recipe, self.hardware, self.folder / run.name, start)
