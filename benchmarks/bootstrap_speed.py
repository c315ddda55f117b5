"""10,000 resamples of a whole evaluation against a scikit-learn loop over one of its scores.

The loop is timed on `--loops` resamples and scaled up. Times are CPU time.
"""

import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Annotated

import numpy as np
import typer
from numpy.typing import NDArray
from sklearn.metrics import f1_score, roc_auc_score

from befund.labels import CHEXPERT
from training.evaluation.bootstrap import Resampling
from training.evaluation.cases import Case, Reference, Scored
from training.evaluation.limits import RESAMPLES
from training.evaluation.scoring import score_classifiers, score_labelers
from training.metrics import PRESENT, is_among

# Blank, negative, uncertain and positive.
SHARES = (0.55, 0.25, 0.05, 0.15)
FINDINGS = 5


def main(rows: Annotated[list[int], typer.Argument()], loops: int = 100) -> None:
    rng = np.random.default_rng(0)
    for count in rows:
        cases = [Case(str(row), str(row)) for row in range(count)]
        wanted, noise = rng.choice(4, (2, count, len(CHEXPERT.classes)), p=SHARES).astype(np.int8)
        found = np.where(rng.random(wanted.shape) < 0.9, wanted, noise)
        reports = Reference(cases, CHEXPERT.classes, wanted, has_patients=True)
        ours = partial(score_labelers, reports, {"a": found}, CHEXPERT, [], Resampling())
        mean_f1 = partial(f1_score, average="macro", zero_division=0)
        race("mention F1", ours, mean_f1, wanted > 0, found > 0, loops)

        images = Reference(cases, CHEXPERT.classes[:FINDINGS], wanted[:, :FINDINGS], True)
        truth = is_among(images.states, PRESENT)
        scores = 0.3 * truth + 0.7 * rng.random(truth.shape)
        answers = {"a": Scored(scores, [0.5] * FINDINGS)}
        ours = partial(score_classifiers, images, answers, [], Resampling())
        race("macro AUC", ours, roc_auc_score, truth, scores, loops)


def race(
    name: str,
    ours: Callable[[], object],
    theirs: Callable[..., float],
    truth: NDArray[np.bool_],
    given: NDArray[np.generic],
    loops: int,
) -> None:
    rng = np.random.default_rng(0)
    start = time.process_time()
    for _ in range(loops):
        drawn = rng.integers(len(truth), size=len(truth))
        theirs(truth[drawn], given[drawn])
    loop = (time.process_time() - start) * RESAMPLES / loops
    tracemalloc.start()
    start = time.process_time()
    ours()
    seconds = time.process_time() - start
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    print(
        f"{len(truth):,} rows, {name}: {seconds:.2f} s and {peak / 2**20:.0f} MiB against "
        f"{loop:.0f} s, {loop / seconds:.0f} times as fast"
    )


if __name__ == "__main__":
    typer.run(main)
