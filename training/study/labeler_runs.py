"""Train each labeler of a study once, and keep its answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from befund import Labeler
from befund.cli.options import messages
from training.evaluation.answers import run_labeler
from training.hardware import Hardware
from training.labeler.model import LabelerCheckpoint
from training.labeler.regimes import Regime, train_labeler
from training.metrics import Codes
from training.splits import Split
from training.storage import keep_array
from training.study.cohort import Cohort
from training.study.recipe import Settings


@dataclass(frozen=True)
class LabelerRuns:
    cohort: Cohort
    settings: Settings
    hardware: Hardware
    folder: Path
    # None if they do not know the label set.
    rules: Labeler | None

    @property
    def best_regime(self) -> Regime:
        return Regime.HYBRID if self.cohort.weak else Regime.SUPERVISED

    def labels(self, regime: Regime, amount: int, purpose: str, texts: Sequence[str]) -> Codes:
        """`purpose` names the texts, whose labels a resumed study reads back."""
        run = self._folder_of(regime, amount)
        file = run / f"{purpose}.npy"
        if not file.exists():
            checkpoint = self._train(regime, amount)
            checkpoint.model.to(self.hardware.device)
            labeler = Labeler.around(checkpoint.labeler(), run.name)
            classes = self.settings.label_set.classes
            keep_array(file, lambda: run_labeler(labeler, texts, classes))
        codes: Codes = np.load(file)
        return codes

    def _folder_of(self, regime: Regime, amount: int) -> Path:
        return self.folder / ("weak" if regime is Regime.WEAK else f"{regime}-{amount}")

    def _train(self, regime: Regime, amount: int) -> LabelerCheckpoint:
        """No run is given the test split."""
        start = self._train(Regime.WEAK, 0) if regime is Regime.HYBRID else None
        gold, weak = self.cohort.gold, self.cohort.weak
        if weak and regime is Regime.WEAK:
            stages = {"weak": weak}
        else:
            stages = {"gold": Split(gold.train[:amount], gold.validation, [])}
        run, settings = self._folder_of(regime, amount), self.settings
        if not run.exists():
            messages.print(f"Starting {run}.")
        return train_labeler(
            stages, settings.label_set, settings.labeler, self.hardware, run, start
        )
