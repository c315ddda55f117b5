"""The inputs that every contender gets."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from befund.cards import ClassifierCard, LabelerCard
from befund.errors import BefundError
from befund.images.folders import find_images
from befund.images.phantom import draw_phantom
from befund.tables.columns import ColumnChoice
from bench.contenders import Item
from export.samples import read_sample
from training.corpus import read_corpus
from training.corpus.reports import compose_reports
from training.metrics import Labels

MOST_REPORTS = 4096
_MOST_IMAGES = 60
_MOST_IMAGE_BYTES = 2**30
ALL = "all"
_LENGTHS = ("short", "medium", "long")


@dataclass(frozen=True)
class Workload:
    source: str
    items: Sequence[Item]
    gold: Sequence[Labels] | None = None

    def by_length(self) -> dict[str, list[int]]:
        """The items' numbers, in thirds by characters or bytes."""
        numbers = sorted(range(len(self.items)), key=lambda number: len(self.items[number]))
        if len(numbers) < len(_LENGTHS):
            return {}
        cuts = [len(numbers) * third // len(_LENGTHS) for third in range(len(_LENGTHS) + 1)]
        return {name: sorted(numbers[cuts[n] : cuts[n + 1]]) for n, name in enumerate(_LENGTHS)}


def read_workload(
    path: Path | None, choice: ColumnChoice, card: LabelerCard | ClassifierCard
) -> Workload:
    workload = _reports(path, choice, card) if card.kind == "labeler" else _images(path)
    if not workload.items:
        raise BefundError(f"{path} holds nothing to measure on.")
    return workload


def _reports(path: Path | None, choice: ColumnChoice, card: LabelerCard) -> Workload:
    if path:
        sample = read_sample(path, choice, card.label_set, MOST_REPORTS)
        return Workload(path.name, sample.texts, sample.gold)
    if card.reading.language != "de":
        raise BefundError(
            "The built-in reports are German. Give reports of your own with --inputs."
        )
    composed = islice(compose_reports(read_corpus(), random.Random(0)), MOST_REPORTS)
    return Workload("reports composed from invented sentences", [each.text for each in composed])


def _images(path: Path | None) -> Workload:
    if path is None:
        return Workload("drawn films", [draw_phantom(seed) for seed in range(_MOST_IMAGES)])
    images: list[bytes] = []
    for file in find_images([path])[:_MOST_IMAGES]:
        if sum(map(len, images)) + file.stat().st_size <= _MOST_IMAGE_BYTES:
            images.append(file.read_bytes())
    return Workload(path.name, images)
