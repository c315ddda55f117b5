"""One run of distillation, from unlabelled reports to a scored compact labeler."""

import random
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from pydantic import PositiveInt

from befund import Labeler
from befund.bundle import CHECKPOINT_FOLDER, SHIPPED_LABELER, checkpoint_of
from befund.cli.options import messages
from befund.errors import BefundError
from befund.reports.report import Report
from befund.reports.screening import screen
from befund.reports.status import Status
from training.distillation.teacher import Teacher, labels_by
from training.hardware import Hardware
from training.labeler.compact import CompactRecipe, new_compact
from training.labeler.data import TrainingReport, TrainingTable, check_patients_match, split_weak
from training.labeler.model import LabelerCheckpoint, TokenPooledModel
from training.labeler.task import Example, LabelerTask
from training.labeler.vocabulary import PieceSplitter, common_words, finding_words, learn_vocabulary
from training.loop import fit
from training.metrics import Codes, Labels, encode, macro_f1, micro_f1
from training.run_folder import claimed, fingerprint
from training.splits import Split, write_splits
from training.storage import keep_array


class DistillationRecipe(CompactRecipe):
    from_shipped: bool
    most_reports: PositiveInt
    validation_reports: PositiveInt


def train_student(
    teacher: Teacher,
    table: TrainingTable,
    gold: TrainingTable | None,
    recipe: DistillationRecipe,
    hardware: Hardware,
    folder: Path,
) -> LabelerCheckpoint:
    split = _split(teacher, table, gold, recipe)
    data = fingerprint(chain([teacher.manifest.checksums], *vars(split).values()))
    with claimed(folder, recipe, data):
        if (folder / CHECKPOINT_FOLDER).exists():
            return LabelerCheckpoint.load(folder / CHECKPOINT_FOLDER)
        write_splits({"distillation": split}, folder)
        torch.manual_seed(recipe.seed)
        student = _new_student(teacher, split.train, recipe)
        training = _examples(teacher, student, split.train, folder / "train.npy")
        validation = _examples(teacher, student, split.validation, folder / "validation.npy")
        splitter = PieceSplitter(student.tokenizer, recipe.piece_split_rate)

        def draw_epoch(rng: random.Random) -> list[Example]:
            return [
                replace(example, windows=[splitter.split(ids, rng) for ids in example.windows])
                for example in training
            ]

        messages.print(f"Training on {len(training):,} reports on {hardware}.")
        fit(LabelerTask(student, draw_epoch, validation), recipe, hardware, folder / "student")
        described = {
            "trained_on": f"Distilled on {len(split.train):,} reports from {teacher.manifest.name} "
            f"{teacher.manifest.version} ({teacher.card.trained_on})",
            "notice": teacher.card.notice,
            "demo": teacher.card.demo or recipe.demo,
            "quality": _quality(teacher, student, split),
        }
        student.card = student.card.model_copy(update=described)
        student.save(folder / CHECKPOINT_FOLDER)
    return student


def _split(
    teacher: Teacher, table: TrainingTable, gold: TrainingTable | None, recipe: DistillationRecipe
) -> Split[TrainingReport]:
    if gold:
        check_patients_match(table, gold)
    reports = table.without_test_patients()
    drawn = random.Random(recipe.seed).sample(reports, min(recipe.most_reports, len(reports)))
    is_german = teacher.card.reading.language == "de"

    def is_usable(report: Report) -> bool:
        return bool(report.findings) and (not is_german or screen(report) is Status.OK)

    usable = [report for report in drawn if is_usable(Report(report.text))]
    if not usable:
        raise BefundError("The table holds no report that the teacher would label.")
    messages.print(f"Using {len(usable):,} of {len(table.reports):,} reports.")
    test = gold.reports if gold else []
    split = split_weak(usable, Split([], [], test), recipe.validation_reports, recipe.seed)
    return replace(split, test=test)


def _new_student(
    teacher: Teacher,
    reports: Sequence[TrainingReport],
    recipe: DistillationRecipe,
) -> LabelerCheckpoint:
    label_set, language = teacher.card.label_set, teacher.card.reading.language
    if recipe.from_shipped and language == "de":
        student = LabelerCheckpoint.load(checkpoint_of(SHIPPED_LABELER))
        if label_set != student.card.label_set:
            student.model = TokenPooledModel(student.model.encoder, label_set)
            student.card = student.card.model_copy(update={"label_set": label_set})
        return student
    words = common_words(reports, finding_words).elements()
    return new_compact(recipe, learn_vocabulary(words, recipe.vocabulary_size), label_set, language)


def _examples(
    teacher: Teacher, student: LabelerCheckpoint, rows: Sequence[TrainingReport], file: Path
) -> list[Example]:
    """The student reads sentences, and learns from the labels of their whole report."""

    def taught() -> Codes:
        messages.print(f"The teacher labels {len(rows):,} reports.")
        return encode(teacher.label(rows), teacher.card.label_set.classes)

    keep_array(file, taught)
    windows = student.labeler().cutter.cut_all([Report(row.text) for row in rows])
    return [
        Example([window.ids for window in own], targets)
        for own, targets in zip(windows, np.load(file).tolist(), strict=True)
    ]


def _quality(
    teacher: Teacher, student: LabelerCheckpoint, split: Split[TrainingReport]
) -> dict[str, dict[str, float]]:
    label_set = teacher.card.label_set

    def scores(reference: Sequence[Labels], predicted: Sequence[Labels]) -> dict[str, float]:
        return macro_f1(reference, predicted, label_set) | micro_f1(reference, predicted, label_set)

    def both(rows: Sequence[TrainingReport]) -> list[list[Labels]]:
        return [teacher.label(rows), labels_by(Labeler.around(student.labeler(), "student"), rows)]

    name = f"{len(split.validation)} validation reports, against the teacher's labels"
    quality = {name: scores(*both(split.validation))}
    if split.test:
        gold = [report.labels for report in split.test]
        before, after = (scores(gold, labels) for labels in both(split.test))
        quality[f"{len(gold)} gold reports, teacher"] = before
        quality[f"{len(gold)} gold reports, student"] = after
        quality["F1 lost"] = {task: round(before[task] - after[task], 4) for task in before}
    return quality
