"""Read the reports that a user gives to check an export on."""

import csv
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from befund.labels import LabelSet
from befund.reports.status import Status, check_text
from befund.tables.columns import ColumnChoice, key
from befund.tables.gold import class_columns, gold_labels
from befund.tables.reports import ReportRow, errors_naming, read_reports
from training.metrics import Labels
from training.splits import SPLITS_FILE

# To judge int8 on.
FEWEST_REPORTS = 200
_MOST_REPORTS = 1000


@dataclass(frozen=True)
class Sample:
    texts: Sequence[str] = ()
    # If the table has a column for each class.
    gold: Sequence[Labels] | None = None


NO_SAMPLE = Sample()


def read_sample(
    path: Path,
    choice: ColumnChoice,
    label_set: LabelSet,
    most: int = _MOST_REPORTS,
    trained_on: Collection[str] = (),
) -> Sample:
    """A model is surest of what it was trained on, so those ids only fill up too small a sample."""
    with errors_naming(path):
        table = read_reports(path, choice)
        reports: list[ReportRow] = []
        seen: list[ReportRow] = []
        for report in table.rows:
            if not report.row.broken and check_text(report.text) is Status.OK:
                (seen if report.id in trained_on else reports).append(report)
                del seen[FEWEST_REPORTS:]
            if len(reports) == most:
                break
        reports += seen[: max(FEWEST_REPORTS - len(reports), 0)]
        texts = [report.text for report in reports]
        if not set(map(key, label_set.classes)) <= set(map(key, table.header)):
            return Sample(texts)
        columns = class_columns(table.header, label_set)
        return Sample(texts, [gold_labels(report.row, columns, label_set) for report in reports])


def training_ids(run: Path) -> set[str]:
    if not (run / SPLITS_FILE).is_file():
        return set()
    with (run / SPLITS_FILE).open(encoding="utf-8", newline="") as file:
        return {row["id"] for row in csv.DictReader(file) if row["split"] == "train"}
