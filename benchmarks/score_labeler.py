"""Score a labeler on a gold table: macro F1 with 95% intervals from resampled reports."""

import random
from pathlib import Path
from statistics import quantiles

import typer

from befund import Labeler
from befund.tables.columns import ColumnChoice
from befund.tables.gold import class_columns, gold_labels
from befund.tables.reports import read_reports
from training.metrics import macro_f1

TEST_SET = Path(__file__).parent / "german-test-set" / "reports.jsonl"
RESAMPLES = 1000


def main(gold: Path = TEST_SET, model: str | None = None) -> None:
    labeler = Labeler(model)
    table = read_reports(gold, ColumnChoice())
    columns = class_columns(table.header, labeler.label_set)
    rows = list(table.rows)
    reference = [gold_labels(row.row, columns, labeler.label_set) for row in rows]
    found = [result.labels for result in labeler.label_many(row.text for row in rows)]
    rng = random.Random(0)
    draws = [rng.choices(range(len(rows)), k=len(rows)) for _ in range(RESAMPLES)]
    resampled = [macro_f1([reference[i] for i in d], [found[i] for i in d]) for d in draws]
    for task, score in macro_f1(reference, found).items():
        low, *_, high = quantiles([scores[task] for scores in resampled if task in scores], n=40)
        print(f"{task:22} {score:.3f} ({low:.3f} to {high:.3f})")
    wrong = sum(a[name] != b[name] for a, b in zip(reference, found, strict=True) for name in a)
    print(f"wrong labels: {wrong} of {len(rows) * len(columns)}")


if __name__ == "__main__":
    typer.run(main)
