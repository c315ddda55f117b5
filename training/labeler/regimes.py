"""The three regimes: supervised, weakly supervised, and hybrid (weak, then gold)."""

import copy
from collections.abc import Sequence
from enum import StrEnum
from itertools import chain
from pathlib import Path

import torch
from pydantic import Field, NonNegativeInt, PositiveInt

from befund.cli.options import messages
from befund.labels import LabelSet
from befund.neural.windows import WindowCutter
from befund.reports.report import Report
from training.hardware import Hardware
from training.labeler.data import TrainingReport, TrainingTable, check_patients_match, split_weak
from training.labeler.model import LabelerCheckpoint
from training.labeler.report_words import add_report_words, check_takes_words
from training.labeler.task import Example, LabelerTask, targets_of
from training.loop import fit
from training.metrics import macro_f1
from training.recipe import Schedule
from training.run_folder import CHECKPOINT_FOLDER, claimed, fingerprint
from training.splits import Split, complete_split, write_splits

LABELER_RECIPE = "wollek-2024-labeler"
Stages = dict[str, Split[TrainingReport]]


class LabelerRecipe(Schedule):
    encoder: str
    language: str = Field("de", pattern="^[a-z]{2}$")
    max_tokens: int = Field(ge=16)
    # How many words of the reports become tokens of their own.
    report_words: NonNegativeInt = 0
    validation_fraction: float = Field(gt=0, lt=1)
    test_fraction: float = Field(ge=0, lt=1)
    weak_validation_reports: PositiveInt


class Regime(StrEnum):
    SUPERVISED = "supervised"
    WEAK = "weakly supervised"
    HYBRID = "hybrid"


_REGIMES = {("gold",): Regime.SUPERVISED, ("weak",): Regime.WEAK, ("weak", "gold"): Regime.HYBRID}


def plan_stages(
    weak: TrainingTable | None, gold: TrainingTable | None, recipe: LabelerRecipe
) -> Stages:
    stages: Stages = {}
    gold_split: Split[TrainingReport] = Split([], [], [])
    if gold:
        held_out = {p: part for p, part in weak.parts.items() if part != "train"} if weak else {}
        fractions = recipe.validation_fraction, recipe.test_fraction
        gold_split = complete_split(gold.reports, gold.parts | held_out, *fractions, recipe.seed)
    if weak:
        if gold:
            check_patients_match(weak, gold)
        limit = recipe.weak_validation_reports
        stages["weak"] = split_weak(weak.without_test_patients(), gold_split, limit, recipe.seed)
    if gold:
        stages["gold"] = gold_split
    return stages


def train_labeler(
    stages: Stages,
    label_set: LabelSet,
    recipe: LabelerRecipe,
    hardware: Hardware,
    folder: Path,
    start_from: LabelerCheckpoint | None = None,
) -> LabelerCheckpoint:
    """`start_from` is a labeler of the same label set to train further. It is left as it is."""
    torch.manual_seed(recipe.seed)
    # Loaded first, so that a mistyped or unfit encoder does not claim the folder.
    checkpoint = copy.deepcopy(start_from) or LabelerCheckpoint.from_encoder(
        recipe.encoder, label_set, recipe.max_tokens, recipe.language
    )
    if recipe.report_words:
        check_takes_words(checkpoint)
    reports = (r for split in stages.values() for part in vars(split).values() for r in part)
    data = fingerprint(chain([label_set, start_from and start_from.card], reports))
    earlier = f"{start_from.card.trained_on} Then " if start_from else ""
    with claimed(folder, recipe, data):
        if (folder / CHECKPOINT_FOLDER).exists():
            return LabelerCheckpoint.load(folder / CHECKPOINT_FOLDER)
        write_splits(stages, folder)
        messages.print(f"Training the {_REGIMES[tuple(stages)]} regime on {hardware}.")
        if recipe.report_words and not start_from:
            training = [report for split in stages.values() for report in split.train]
            add_report_words(checkpoint, training, recipe.report_words)
        quality: dict[str, dict[str, float]] = {}
        test = stages["gold"].test if "gold" in stages else []
        for stage, split in stages.items():
            loss = fit(_task(checkpoint, split), recipe, hardware, folder / stage)
            quality[f"{len(split.validation)} validation reports, {stage} stage"] = {"loss": loss}
            if test:
                name = f"{len(test)} gold test reports, after the {stage} stage"
                quality[name] = _score(checkpoint, test)
        checkpoint.card = checkpoint.card.model_copy(
            update={
                "trained_on": earlier + _describe(stages, recipe),
                "demo": recipe.demo or checkpoint.card.demo,
                "quality": quality,
            }
        )
        checkpoint.save(folder / CHECKPOINT_FOLDER)
    return checkpoint


def _task(checkpoint: LabelerCheckpoint, split: Split[TrainingReport]) -> LabelerTask:
    cutter = WindowCutter(checkpoint.tokenizer, checkpoint.card.reading)

    def examples(reports: Sequence[TrainingReport]) -> list[Example]:
        return [
            Example(
                [window.ids for window in cutter.cut(Report(report.text))],
                targets_of(report.labels, checkpoint.card.label_set),
            )
            for report in reports
        ]

    training = examples(split.train)
    return LabelerTask(checkpoint, lambda _: training, examples(split.validation))


def _score(checkpoint: LabelerCheckpoint, reports: Sequence[TrainingReport]) -> dict[str, float]:
    results = checkpoint.labeler().label_reports([Report(report.text) for report in reports])
    wanted, found = [r.labels for r in reports], [result.labels for result in results]
    return macro_f1(wanted, found, checkpoint.card.label_set)


def _describe(stages: Stages, recipe: LabelerRecipe) -> str:
    origin = {"weak": "labelled by the rules", "gold": "with gold labels"}
    data = ", then ".join(f"{len(s.train):,} reports {origin[name]}" for name, s in stages.items())
    return f"{Path(recipe.encoder).name}, {_REGIMES[tuple(stages)]}: {data}."
