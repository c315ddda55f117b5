"""Split data by patient, so that no patient is on two sides."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from befund.errors import BefundError


class OfPatient(Protocol):
    @property
    def patient(self) -> str: ...


Item = TypeVar("Item", bound=OfPatient)


@dataclass(frozen=True)
class Split(Generic[Item]):
    train: list[Item]
    validation: list[Item]
    test: list[Item]


def patient_key(cell: str) -> str:
    """One key for an id, whether or not a spreadsheet dropped its zeros or added a decimal."""
    return cell.strip().casefold().removesuffix(".0").lstrip("0") or "0"


def split_by_patient(
    items: Sequence[Item], validation_fraction: float, test_fraction: float, seed: int
) -> Split[Item]:
    by_patient: dict[str, list[Item]] = defaultdict(list)
    for item in items:
        by_patient[item.patient].append(item)
    patients = sorted(by_patient)
    random.Random(seed).shuffle(patients)
    split: Split[Item] = Split([], [], [])
    for patient in patients:
        if len(split.test) < test_fraction * len(items):
            split.test.extend(by_patient[patient])
        elif len(split.validation) < validation_fraction * len(items):
            split.validation.extend(by_patient[patient])
        else:
            split.train.extend(by_patient[patient])
    if not split.train:
        raise BefundError(
            f"{len(patients)} patients are too few to split into training, validation and test."
        )
    return split
