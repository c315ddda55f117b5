"""Resample patients, for many scores at once.

Every score here is a function of sums over cases. A resample only changes how often each patient
counts, so a block of resamples is one product of the patients' tallies with a matrix of counts.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import Field
from scipy import sparse

from befund.cards import Record
from training.evaluation.limits import FEWEST_RESAMPLES, MOST_RESAMPLES, RESAMPLES
from training.metrics import Floats

# For each measure and class, a value for each resample.
Samples = dict[tuple[str, str], Floats]
# Bounds the memory of one block of resamples.
_CELLS_PER_BLOCK = 2**21


class Resampling(Record):
    resamples: int = Field(default=RESAMPLES, ge=FEWEST_RESAMPLES, le=MOST_RESAMPLES)
    seed: int = Field(default=0, ge=0, lt=2**32)


@dataclass(frozen=True)
class Statistic:
    # [tally, case]
    tallies: sparse.sparray
    # From the summed tallies, [tally, resample].
    score: Callable[[Floats], Samples]


def resample(
    statistics: Sequence[Statistic], patients: Sequence[str], resampling: Resampling
) -> list[Samples]:
    """Each array starts with the score on the data itself. All statistics share the resamples."""
    # Numbered in sorted order, so that the order of the rows changes no interval.
    number_of = {patient: number for number, patient in enumerate(sorted(set(patients)))}
    owners = [number_of[patient] for patient in patients]
    membership = sparse.csc_array((np.ones(len(owners)), (np.arange(len(owners)), owners)))
    tallies = [sparse.csc_array(statistic.tallies @ membership) for statistic in statistics]
    block = max(1, _CELLS_PER_BLOCK // max(max(own.shape) for own in tallies))
    blocks: list[list[Samples]] = [[] for _ in statistics]
    for counts in draw_counts(len(number_of), resampling, block):
        for statistic, own, scored in zip(statistics, tallies, blocks, strict=True):
            scored.append(statistic.score(own @ counts))
    return [{key: np.concatenate([b[key] for b in own]) for key in own[0]} for own in blocks]


def draw_counts(patients: int, resampling: Resampling, block: int) -> Iterator[Floats]:
    """[patient, resample]: first each patient once, then how often each one is drawn."""
    yield np.ones((patients, 1))
    rng = np.random.default_rng(resampling.seed)
    for done in range(0, resampling.resamples, block):
        counts = np.empty((min(block, resampling.resamples - done), patients), np.int32)
        for row in counts:
            row[:] = np.bincount(rng.integers(patients, size=patients), minlength=patients)
        yield counts.T.astype(float, order="C")
