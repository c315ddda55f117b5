"""Compare two cross-validations of the same folds, on paired resamples of their patients.

usage: compare_classifier_folds.py REFERENCE CANDIDATE IMAGE_FOLDER

Both folders come from cross_validate_classifier.py. Each figure is the mean over the folds of the
test AUC. The candidate shows no loss if the 95% interval of the difference in macro AUC lies above
-0.02, and no finding's interval lies wholly below 0.
"""

import csv
import sys
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from training.classifier.model import ClassifierCheckpoint

RESAMPLES = 10_000
MOST_LOSS = 0.02
Numbers = NDArray[np.float64]


def scores_of(checkpoint: ClassifierCheckpoint, images: list[Path]) -> Numbers:
    checkpoint.model.to(memory_format=torch.channels_last)
    results = map(checkpoint.scorer().classify, images)
    return np.array([[s.uncalibrated_probability for s in r.findings.values()] for r in results])


def weighted_auc(scores: Numbers, is_positive: NDArray[np.bool_], weights: Numbers) -> Numbers:
    """For each row of weights. NaN where a resample holds one class only."""
    wins = (1 + np.sign(scores[is_positive, None] - scores[~is_positive])) / 2
    positives, negatives = weights[:, is_positive], weights[:, ~is_positive]
    pairs = positives.sum(axis=1) * negatives.sum(axis=1)
    aucs: Numbers = (positives @ wins * negatives).sum(axis=1) / np.where(pairs, pairs, np.nan)
    return aucs


def fold_aucs(table: Path, runs: list[Path], images: Path) -> tuple[list[str], Numbers]:
    """[run, finding, resample]. The first resample is the data itself."""
    with table.open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "test"]
    patients, patient_of = np.unique([row["patient"] for row in rows], return_inverse=True)
    count = len(patients)
    drawn = np.random.default_rng(list(table.name.encode())).multinomial(
        count, [1 / count] * count, RESAMPLES
    )
    weights = np.vstack([np.ones(count), drawn])[:, patient_of]
    checkpoints = [ClassifierCheckpoint.load(run / "checkpoint") for run in runs]
    names = [finding.name for finding in checkpoints[0].card.findings]
    truth = np.array([[row[name] == "1" for row in rows] for name in names])
    scores = [scores_of(each, [images / row["image"] for row in rows]) for each in checkpoints]
    aucs = [
        [weighted_auc(found, wanted, weights) for found, wanted in zip(own.T, truth, strict=True)]
        for own in scores
    ]
    return names, np.array(aucs)


def main(reference: Path, candidate: Path, images: Path) -> None:
    folds = []
    for table in sorted(reference.glob("fold-*.csv")):
        if table.read_bytes() != (candidate / table.name).read_bytes():
            sys.exit(f"The two runs split {table.stem} differently.")
        names, aucs = fold_aucs(table, [reference / table.stem, candidate / table.stem], images)
        folds.append(aucs)
    means = np.nanmean(folds, axis=0)
    by_name = dict(zip(names, means.swapaxes(0, 1), strict=True)) | {"Macro": means.mean(axis=1)}
    no_loss = True
    for name, (first, second) in by_name.items():
        low, high = np.quantile((second - first)[1:], [0.025, 0.975])
        no_loss &= low > -MOST_LOSS if name == "Macro" else high >= 0
        print(
            f"{name}: {first[0]:.3f} to {second[0]:.3f}, "
            f"difference {second[0] - first[0]:+.3f} (95%: {low:+.3f} to {high:+.3f})"
        )
    print("The candidate shows no loss." if no_loss else "A loss is not ruled out.")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
