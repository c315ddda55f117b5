"""Calibrate a finding's probability and choose its threshold, on the validation split."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from sklearn.metrics import roc_curve

from befund.cards import Finding, logit

Column = NDArray[np.floating]
# A slope of 0 or below would flatten or reverse the ranking.
_LEAST_SLOPE = 0.01


def calibrate(name: str, probabilities: Column, truth: Column) -> Finding:
    slope, intercept = _platt_scaling(np.array([logit(p) for p in probabilities.tolist()]), truth)
    finding = Finding(name=name, slope=slope, intercept=intercept)
    calibrated = np.array([finding.calibrate(p) for p in probabilities.tolist()])
    return finding.model_copy(update={"threshold": _youden_threshold(calibrated, truth)})


def is_flat(finding: Finding) -> bool:
    """Whether validation showed no signal, so that every film gets about the same probability."""
    return finding.slope < 2 * _LEAST_SLOPE


def _platt_scaling(logits: Column, truth: Column) -> tuple[float, float]:
    positives, negatives = truth.sum(), (1 - truth).sum()
    # Platt's softened targets keep a small, cleanly parted split from claiming certainty.
    targets = np.where(truth == 1, (positives + 1) / (positives + 2), 1 / (negatives + 2))

    def cross_entropy(line: Column) -> float:
        scores = line[0] * logits + line[1]
        return float(np.mean(np.logaddexp(0, scores) - targets * scores))

    slope, intercept = minimize(
        cross_entropy, [1, 0], bounds=[(_LEAST_SLOPE, None), (None, None)]
    ).x
    return float(slope), float(intercept)


def _youden_threshold(probabilities: Column, truth: Column) -> float:
    """The cut with the best sensitivity plus specificity, halfway between two scores."""
    false_rate, true_rate, cuts = roc_curve(truth, probabilities, drop_intermediate=False)
    # The first cut is infinite.
    best = 1 + int(np.argmax((true_rate - false_rate)[1:]))
    return float(cuts[best : best + 2].mean())
