"""Read the reports that a user gives to check an export on."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from befund.labels import LabelSet
from befund.reports.status import Status, check_text
from befund.tables.columns import ColumnChoice, key
from befund.tables.gold import class_columns, gold_labels
from befund.tables.reports import errors_naming, read_reports
from training.metrics import Labels

_MOST_REPORTS = 1000


@dataclass(frozen=True)
class Sample:
    texts: Sequence[str] = ()
    # If the table has a column for each class.
    gold: Sequence[Labels] | None = None


NO_SAMPLE = Sample()


def read_sample(
    path: Path, choice: ColumnChoice, label_set: LabelSet, most: int = _MOST_REPORTS
) -> Sample:
    with errors_naming(path):
        table = read_reports(path, choice)
        usable = (r for r in table.rows if not r.row.broken and check_text(r.text) is Status.OK)
        reports = list(islice(usable, most))
        texts = [report.text for report in reports]
        if not set(map(key, label_set.classes)) <= set(map(key, table.header)):
            return Sample(texts)
        columns = class_columns(table.header, label_set)
        return Sample(texts, [gold_labels(report.row, columns, label_set) for report in reports])
