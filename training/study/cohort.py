"""One split of the patients, which binds every table and every model of a study."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from befund.cli.options import messages
from befund.errors import BefundError
from befund.tables.columns import key
from training.labeler.data import TrainingReport, TrainingTable, split_weak
from training.splits import OfPatient, Parts, Split, complete_split, split_into
from training.study.images import StudyImage, StudyImages
from training.study.recipe import Settings, StudyRecipe

Written = TrainingReport | StudyImage
# In characters. A shorter report may well be the same for two patients.
_SHORTEST_TELLING_TEXT = 100
_FEWEST_PATIENTS_TO_SPLIT = 10


@dataclass(frozen=True)
class Cohort:
    # An amount of gold is the start of the training part, so the amounts are nested.
    gold: Split[TrainingReport]
    weak: Split[TrainingReport] | None
    images: Split[StudyImage]
    amounts: list[int]
    has_patients: bool

    def tables(self) -> dict[str, Split[Any]]:
        return {"gold": self.gold, "weak": self.weak or Split([], [], []), "images": self.images}


def with_test_table(
    gold: TrainingTable, test: TrainingTable, *others: TrainingTable | StudyImages | None
) -> TrainingTable:
    """Gold that was chosen for its worth is no fair test, so any test patient's is left out."""
    _check_patient_columns([gold, test])
    if not test.reports:
        raise BefundError("The table of --test holds no readable report.")
    tested = dict.fromkeys((report.patient for report in test.reports), "test")
    given = chain.from_iterable(table.parts.items() for table in (gold, *others) if table)
    held_out = {*tested, *(patient for patient, part in given if part == "test")}
    rest = [report for report in gold.reports if report.patient not in held_out]
    if shared := len(gold.reports) - len(rest):
        messages.print(f"Left out {shared:,} gold reports of test patients.")
    return TrainingTable(rest + test.reports, gold.has_patients, gold.parts | tested)


def _check_patient_columns(tables: Sequence[TrainingTable | StudyImages]) -> None:
    if len({table.has_patients for table in tables}) > 1:
        raise BefundError(
            "One table has no patient column, so test patients could reach training through it. "
            "Add the column."
        )


def _draw_parts(
    gold: TrainingTable, weak: TrainingTable | None, images: StudyImages | None, recipe: StudyRecipe
) -> Parts:
    """Only patients with manual labels can be tested on, so only they are drawn."""
    tables = [table for table in (gold, weak, images) if table]
    _check_patient_columns(tables)
    given: Parts = {}
    for patient, part in chain.from_iterable(table.parts.items() for table in tables):
        if given.setdefault(patient, part) != part:
            raise BefundError(f"A patient is in {part} in one table, {given[patient]} in another.")
    drawing = recipe.validation_fraction, recipe.test_fraction, recipe.seed
    parts = _parts_of(complete_split(gold.reports, gold.parts, *drawing))
    if images:
        others = [image for image in images.images if image.labels and image.patient not in parts]
        if len({image.patient for image in others}) >= _FEWEST_PATIENTS_TO_SPLIT:
            parts |= _parts_of(complete_split(others, images.parts, *drawing))
    return parts | {patient: part for patient, part in given.items() if part != "train"}


def plan_cohort(
    gold: TrainingTable, weak: TrainingTable | None, images: StudyImages | None, settings: Settings
) -> Cohort:
    recipe = settings.study
    parts = _draw_parts(gold, weak, images, recipe)
    unlabelled, films = weak.reports if weak else [], images.images if images else []
    doubles = _doubles_of_test_patients([gold.reports, unlabelled, films], parts)
    if doubles:
        messages.print(f"Left out {len(doubles):,} patients who have a test patient's very report.")

    def split[Item: OfPatient](items: Sequence[Item]) -> Split[Item]:
        return split_into([item for item in items if item.patient not in doubles], parts)

    gold_split = split(gold.reports)
    if not is_enough(gold_split):
        raise BefundError("The gold is too little for a training, a validation and a test split.")
    gold_patients = {report.patient for report in gold_split.train}
    place = {patient: place for place, patient in enumerate(_shuffled(gold_patients, recipe.seed))}
    gold_split.train.sort(key=lambda report: place[report.patient])
    limit, most = settings.labeler.weak_validation_reports, len(gold_split.train)
    return Cohort(
        gold=gold_split,
        weak=split_weak(split(unlabelled).train, gold_split, limit, recipe.seed) if weak else None,
        images=split(films),
        amounts=sorted({min(amount, most) for amount in (*recipe.gold_amounts, most)}),
        has_patients=gold.has_patients,
    )


def can_be_scored(test: Sequence[OfPatient]) -> bool:
    """One patient gives no interval, which must not show only after days of training."""
    return len({item.patient for item in test}) > 1


def is_enough[Item: OfPatient](split: Split[Item]) -> bool:
    return bool(split.train and split.validation) and can_be_scored(split.test)


def _parts_of[Item: OfPatient](split: Split[Item]) -> Parts:
    return {item.patient: part for part, items in vars(split).items() for item in items}


def _shuffled(patients: set[str], seed: int) -> list[str]:
    return random.Random(f"amounts {seed}").sample(sorted(patients), len(patients))


def _doubles_of_test_patients(tables: Sequence[Sequence[Written]], parts: Parts) -> set[str]:
    """Two exports may name one patient differently. A report that is theirs alone shows it.

    A stock text proves nothing: it is short, or several patients have it within one table.
    """
    owners: dict[str, set[str]] = defaultdict(set)
    stock = set()
    for table in tables:
        first_owner: dict[str, str] = {}
        for item in table:
            if len(item.text) >= _SHORTEST_TELLING_TEXT:
                text = key(item.text)
                owners[text].add(item.patient)
                if first_owner.setdefault(text, item.patient) != item.patient:
                    stock.add(text)
    tested = {patient for patient, part in parts.items() if part == "test"}
    shared = (own for text, own in owners.items() if text not in stock and own & tested)
    return set(chain.from_iterable(shared)) - tested
