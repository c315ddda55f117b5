"""Let a model answer the reference's cases."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from rich.progress import track

from befund import Classifier, Labeler
from befund.cli.options import messages
from befund.reports.status import Status
from befund.results import LabelledReport
from befund.tables.columns import key
from training.evaluation.cases import Reference, Scored
from training.metrics import Codes, encode


def encode_results(results: Iterable[LabelledReport], classes: Sequence[str]) -> Codes:
    return encode((r.labels if r.status is Status.OK else {} for r in results), classes)


def run_labeler(labeler: Labeler, reference: Reference) -> Codes:
    messages.print(f"Labelling {len(reference.cases):,} reports with {labeler.name}.")
    results = labeler.label_many(case.text for case in reference.cases)
    return encode_results(results, reference.classes)


def run_classifier(classifier: Classifier, reference: Reference) -> Scored:
    messages.print(f"Scoring {len(reference.cases):,} images with {classifier.name}.")
    own_name = {key(name): name for name in classifier.findings}
    names = [own_name[key(name)] for name in reference.classes]
    errors: Counter[str] = Counter()
    rows = []
    for case in track(reference.cases, "", console=messages, disable=not messages.is_terminal):
        result = classifier.classify(case.image or case.id)
        if result.error:
            errors[f"{result.status}: {result.error}"] += 1
        rows.append([math.nan if result.error else result.findings[n].probability for n in names])
    for error, count in errors.most_common():
        messages.print(f"  {count:,} {error}")
    return Scored(np.array(rows), [classifier.thresholds[name] for name in names])
