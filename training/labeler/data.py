"""Load gold and weakly labelled reports, and split both by patient."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from befund import Labeler
from befund.cli.options import messages
from befund.errors import BefundError
from befund.labels import LabelSet, State
from befund.reports.report import Report
from befund.reports.status import CAUSES, Status, check_text
from befund.tables.columns import ColumnChoice, key
from befund.tables.gold import class_columns, gold_labels
from befund.tables.reports import errors_naming, read_reports
from befund.tables.standard_input import as_file
from training.patients import find_patient_column, patient_in
from training.splits import Parts, Split, note_part, patient_key, split_by_patient

_WEAK_VALIDATION_FRACTION = 0.1


@dataclass(frozen=True, slots=True)
class TrainingReport:
    id: str
    patient: str
    text: str
    labels: dict[str, State]


@dataclass(frozen=True)
class TrainingTable:
    reports: list[TrainingReport]
    # If not, each distinct text counts as a patient.
    has_patients: bool
    # What a `split` column says, where its cells are filled.
    parts: Parts = field(default_factory=dict)

    def without_test_patients(self) -> list[TrainingReport]:
        return [report for report in self.reports if self.parts.get(report.patient) != "test"]


def load_gold(path: Path, choice: ColumnChoice, label_set: LabelSet) -> TrainingTable:
    return _load(path, choice, label_set)


def load_unlabelled(path: Path, choice: ColumnChoice) -> TrainingTable:
    return _load(path, choice, None)


def load_weak(path: Path, choice: ColumnChoice, rules: Labeler) -> TrainingTable:
    table = load_unlabelled(path, choice)
    results = list(rules.label_many(report.text for report in table.reports))
    _report_skipped(path, Counter(result.status for result in results))
    reports = [
        replace(report, labels=result.labels)
        for report, result in zip(table.reports, results, strict=True)
        if result.status is Status.OK
    ]
    return replace(table, reports=reports)


def _load(path: Path, choice: ColumnChoice, label_set: LabelSet | None) -> TrainingTable:
    reports = []
    parts: Parts = {}
    statuses: Counter[Status] = Counter()
    with as_file(path) as file, errors_naming(path):
        table = read_reports(file, choice)
        classes = class_columns(table.header, label_set) if label_set else {}
        split_columns = [n for n, name in enumerate(table.header) if key(name) == "split"]
        used = [*table.used_columns, *classes.values(), *split_columns]
        patient_column = find_patient_column(table.header, used, choice)
        for report in table.rows:
            status = Status.BAD_ROW if report.row.broken else check_text(Report(report.text).text)
            statuses[status] += 1
            if status is not Status.OK:
                continue
            patient = (
                key(report.text)
                if patient_column is None
                else patient_in(report.row, patient_column)
            )
            labels = gold_labels(report.row, classes, label_set) if label_set else {}
            reports.append(TrainingReport(report.id, patient, report.text, labels))
            for column in split_columns:
                if report.row[column].strip():
                    note_part(parts, patient, report.row, column)
        if patient_column is None and len({report.id for report in reports}) < len(reports):
            # An id that repeats may well be the patient's.
            find_patient_column(table.header, set(used) - {choice.id_column(table.header)}, choice)
    _report_skipped(path, statuses)
    return TrainingTable(reports, patient_column is not None, parts)


def _report_skipped(path: Path, statuses: Counter[Status]) -> None:
    for status, cause in CAUSES.items():
        if statuses[status]:
            messages.print(f"{path}: left out {statuses[status]:,} {status}: {cause}")


def check_patients_match(weak: TrainingTable, gold: TrainingTable) -> None:
    if weak.has_patients != gold.has_patients:
        lacking = "gold table" if weak.has_patients else "table of unlabelled reports"
        raise BefundError(
            f"The {lacking} has no patient column, so test patients could reach training through "
            "the other table. Add the column."
        )


def split_weak(
    reports: list[TrainingReport], gold: Split[TrainingReport], most_to_validate: int, seed: int
) -> Split[TrainingReport]:
    """The gold split binds the weak one: its patients stay on their side in every stage."""
    held_out = {report.patient for report in gold.validation + gold.test}
    # The same report, should the two tables spell its patient or its text differently.
    held_out_ids = {patient_key(report.id) for report in gold.validation + gold.test}
    held_out |= {report.patient for report in reports if patient_key(report.id) in held_out_ids}
    training = {report.patient for report in gold.train} - held_out
    others = [r for r in reports if r.patient not in held_out and r.patient not in training]
    of_training = [report for report in reports if report.patient in training]
    if gold.validation and len({report.patient for report in others}) < 2:
        if not of_training:
            raise BefundError("No unlabelled report is left once held-out patients are removed.")
        return Split(of_training + others, gold.validation, [])
    fraction = min(_WEAK_VALIDATION_FRACTION, most_to_validate / max(len(others), 1))
    split = split_by_patient(others, fraction, 0, seed)
    return Split(split.train + of_training, split.validation, [])
