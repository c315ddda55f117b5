"""Read an archive of any size, draw from it at random, and keep test and training apart."""

import heapq
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from befund.cli.options import messages
from befund.errors import BefundError
from befund.reports.report import Report
from befund.reports.status import CAUSES, Status, check_text
from befund.tables.columns import ColumnChoice, key
from befund.tables.reports import errors_naming, read_reports
from befund.tables.standard_input import as_file
from training.annotation.folder import Item
from training.patients import find_patient_column, patient_in
from training.splits import patient_key

TEST_REASON = "random test sample"


class Relatives:
    """Holds every report that shares its patient or its text with one of these."""

    def __init__(self, items: Sequence[Item]) -> None:
        self._patients = {patient_key(item.patient) for item in items if item.patient}
        self._texts = {key(item.text) for item in items}

    def __contains__(self, item: Item) -> bool:
        is_of_patient = item.patient is not None and patient_key(item.patient) in self._patients
        return is_of_patient or key(item.text) in self._texts


@contextmanager
def open_archive(
    path: Path, choice: ColumnChoice, earlier: Sequence[Item]
) -> Iterator[tuple[Iterator[Item], bool]]:
    """Yield the readable reports, and whether they have patients."""
    statuses: Counter[Status] = Counter()
    with as_file(path) as file, errors_naming(path):
        table = read_reports(file, choice)
        column = find_patient_column(table.header, table.used_columns, choice)
        if earlier and (earlier[0].patient is None) != (column is None):
            first = "one" if column is None else "none"
            raise BefundError(
                "Either every round has a patient column or none has, since test patients could "
                f"otherwise reach training. The first round had {first}."
            )

        def readable() -> Iterator[Item]:
            for report in table.rows:
                row = report.row
                status = Status.BAD_ROW if row.broken else check_text(Report(report.text).text)
                statuses[status] += 1
                if status is not Status.OK:
                    continue
                if column is None:
                    yield Item(report.id, None, report.text)
                else:
                    patient_in(row, column)  # Refuses a row with no patient.
                    yield Item(report.id, row[column].strip(), report.text)
            if not statuses.pop(Status.OK, 0):
                raise BefundError("It holds no readable report.")

        yield readable(), column is not None
    for status, count in statuses.items():
        messages.print(f"{path}: left out {count:,} {status}: {CAUSES[status]}")


def draw(items: Iterable[Item], count: int, rng: random.Random) -> list[Item]:
    """A uniform sample in random order. Only the sample is held in memory."""
    return heapq.nsmallest(count, items, key=lambda _: rng.random())


def set_test_apart(
    sample: Sequence[Item], earlier: Sequence[Item], test_count: int
) -> tuple[list[Item], list[Item]]:
    """The reports that fill the test sample up to `test_count`, and those left for training."""
    old_test = [item for item in earlier if item.is_test]
    drawn = {(item.id, item.text) for item in old_test}
    of_training = Relatives([item for item in earlier if not item.is_test])
    test: list[Item] = []
    for item in sample:
        if len(old_test) + len(test) >= test_count:
            break
        if item not in of_training and (item.id, item.text) not in drawn:
            test.append(replace(item, is_test=True, reason=TEST_REASON))
    of_test = Relatives(old_test + test)
    return test, [item for item in sample if item not in of_test]
