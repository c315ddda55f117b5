"""The scores of labelers and classifiers, in the form that the bootstrap takes."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from befund.labels import State
from training.evaluation.bootstrap import Samples, Statistic
from training.metrics import Codes, Floats, f1, outcomes, ratio

AUC = "AUC"
SENSITIVITY = "sensitivity"
SPECIFICITY = "specificity"
BRIER = "Brier score"
CALIBRATION_ERROR = "calibration error"
# Stands for all classes pooled. No class is without a name.
POOLED = ""
CALIBRATION_BINS = 10
Flags = NDArray[np.bool_]


def f1_statistic(
    measure: str, states: Collection[State], classes: Sequence[str], wanted: Codes, found: Codes
) -> Statistic:
    def score(totals: Floats) -> Samples:
        counts = totals.reshape(3, len(classes), -1)
        samples = {(measure, name): own for name, own in zip(classes, f1(counts), strict=True)}
        return samples | {(measure, POOLED): f1(counts.sum(axis=1))}

    return Statistic(_as_tallies(outcomes(wanted, found, states)), score)


def recall_statistic(
    measure: str, states: Collection[State], classes: Sequence[str], wanted: Codes, found: Codes
) -> Statistic:
    """Sensitivity is the recall of what is present, and specificity that of what is absent."""

    def score(totals: Floats) -> Samples:
        hits, misses = totals.reshape(2, len(classes), -1)
        recalls = ratio(hits, hits + misses)
        return {(measure, name): own for name, own in zip(classes, recalls, strict=True)}

    return Statistic(_as_tallies(outcomes(wanted, found, states)[:2]), score)


def _as_tallies(flags: Flags) -> sparse.sparray:
    return sparse.vstack([sparse.csr_array(kind.T) for kind in flags])


def auc_statistic(name: str, present: Flags, absent: Flags, scores: Floats) -> Statistic:
    """The share of pairs in which the positive outranks the negative, with a tie as half.

    The ranks are found once. A resample only weights them.
    """
    positives, negatives = np.flatnonzero(present), np.flatnonzero(absent)
    levels, level_of = np.unique(scores[positives], return_inverse=True)
    count = len(levels)
    # Half of a negative is below the levels that it does not exceed, and half below those above it.
    reached = np.searchsorted(levels, scores[negatives], "left")
    passed = np.searchsorted(levels, scores[negatives], "right")
    rows = np.concatenate([level_of, count + reached, count + passed])
    cases = np.concatenate([positives, negatives, negatives])
    shares = np.where(present[cases], 1.0, 0.5)

    def score(totals: Floats) -> Samples:
        at_level, below = totals[:count], totals[count:].cumsum(axis=0)
        wins = np.einsum("lr,lr->r", at_level, below[:-1])
        return {(AUC, name): ratio(wins, at_level.sum(axis=0) * below[-1])}

    return Statistic(sparse.csr_array((shares, (rows, cases)), (2 * count + 1, len(scores))), score)


def calibration_bins(probabilities: Floats) -> NDArray[np.int_]:
    return np.clip(probabilities * CALIBRATION_BINS, 0, CALIBRATION_BINS - 1).astype(np.int_)


def calibration_statistic(
    name: str, present: Flags, absent: Flags, probabilities: Floats
) -> Statistic:
    known = present | absent
    errors = (probabilities - present) * known
    places = calibration_bins(probabilities), np.arange(len(errors))
    by_bin = sparse.csr_array((errors, places), (CALIBRATION_BINS, len(errors)))

    def score(totals: Floats) -> Samples:
        return {
            (BRIER, name): ratio(totals[1], totals[0]),
            (CALIBRATION_ERROR, name): ratio(np.abs(totals[2:]).sum(axis=0), totals[0]),
        }

    return Statistic(sparse.vstack([sparse.csr_array(np.stack([known, errors**2])), by_bin]), score)
