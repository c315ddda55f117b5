"""Let a model answer the reference's cases."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from rich.progress import track

from befund import Labeler
from befund.cli.options import messages
from befund.reports.status import Status
from befund.results import ScoredImage
from befund.tables.columns import key
from training.evaluation.cases import Scored
from training.metrics import Codes, encode


def run_labeler(labeler: Labeler, texts: Sequence[str], classes: Sequence[str]) -> Codes:
    messages.print(f"Labelling {len(texts):,} reports with {labeler.name}.")
    results = labeler.label_many(texts)
    return encode((r.labels if r.status is Status.OK else {} for r in results), classes)


def run_classifier(
    classify: Callable[[Path], ScoredImage], images: Sequence[Path], findings: Sequence[str]
) -> Scored:
    messages.print(f"Scoring {len(images):,} images.")
    probabilities = np.full((len(images), len(findings)), np.nan)
    thresholds: list[float | None] = [None] * len(findings)
    column_of = {key(name): column for column, name in enumerate(findings)}
    errors: Counter[str] = Counter()
    for row, image in enumerate(
        track(images, "", console=messages, disable=not messages.is_terminal)
    ):
        result = classify(image)
        if result.error:
            errors[f"{result.status}: {result.error}"] += 1
        for name, score in result.findings.items():
            if (column := column_of.get(key(name))) is not None:
                probabilities[row, column], thresholds[column] = score.probability, score.threshold
    for error, count in errors.most_common():
        messages.print(f"  {count:,} {error}")
    return Scored(probabilities, thresholds)
