"""Score CVC and Misplaced CVC against a table's `cvc` field: none, regular or misplaced."""

import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import quantiles

import typer

from befund import Labeler
from befund.labels import ICU, State
from befund.tables.columns import ColumnChoice
from befund.tables.reports import read_reports

POSITIVE_VALUES = {"CVC": ("regular", "misplaced"), "Misplaced CVC": ("misplaced",)}
RESAMPLES = 1000


def f1(pairs: Sequence[tuple[bool, bool]]) -> float:
    both = sum(expected and found for expected, found in pairs)
    return 2 * both / max(sum(map(sum, pairs)), 1)


def main(gold: Path, model: str | None = None) -> None:
    table = read_reports(gold, ColumnChoice(["text"]))
    column = table.header.index("cvc")
    rows = list(table.rows)
    results = list(Labeler(model, label_set=ICU).label_many(row.text for row in rows))
    rng = random.Random(0)
    for name, values in POSITIVE_VALUES.items():
        pairs = [
            (row.row[column] in values, result.labels[name] is State.POSITIVE)
            for row, result in zip(rows, results, strict=True)
        ]
        resampled = [f1(rng.choices(pairs, k=len(pairs))) for _ in range(RESAMPLES)]
        low, *_, high = quantiles(resampled, n=40)
        counts = Counter(pairs)
        print(
            f"{name:14} F1 {f1(pairs):.3f} ({low:.3f} to {high:.3f}) on {len(pairs)} reports: "
            f"{counts[True, True]} found, {counts[True, False]} missed, {counts[False, True]} false"
        )


if __name__ == "__main__":
    typer.run(main)
