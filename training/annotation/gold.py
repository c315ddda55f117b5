"""Write the gold tables from doccano's exports."""

from collections.abc import Collection, Sequence
from pathlib import Path

from befund.cli.options import messages
from befund.errors import BefundError
from befund.labels import CHEXPERT_VALUES
from befund.tables.columns import ColumnChoice
from befund.tables.reports import errors_naming, read_reports
from training.annotation.doccano import CHECKED, Answer, read_export
from training.annotation.folder import (
    AnnotationFolder,
    report_cells,
    report_schema,
    token_of,
    write_private_table,
)
from training.annotation.verdicts import Problem, Verdicts, judge

# JSONL keeps a report as it is. In CSV, one that begins with a dash gets an apostrophe.
TRAINING_FILE, TEST_FILE = "gold.jsonl", "test.jsonl"
_PROBLEMS_FILE = "unresolved.csv"
_PROBLEMS_SHOWN = 10


def write_gold(
    exports: Sequence[Path], folder: AnnotationFolder, referee: str | None, all_checked: bool
) -> None:
    label_set = folder.label_set
    answers = [answer for path in exports for answer in _answers(path, folder)]
    verdicts = judge(answers, label_set, referee, all_checked)
    checked = {*verdicts.labels, *(problem.token for problem in verdicts.problems)}
    if not checked:
        raise BefundError(
            f"No report has the label {CHECKED!r}, so the labels may be the model's own. If you "
            "exported only approved documents, give --all-checked."
        )
    for name in (TRAINING_FILE, TEST_FILE):
        _check_nothing_is_lost(folder.path / name, checked)
    _write_table(folder, verdicts, checked, is_test=False)
    _write_table(folder, verdicts, checked, is_test=True)
    _write_problems(folder, verdicts.problems)


def _answers(path: Path, folder: AnnotationFolder) -> list[Answer]:
    with errors_naming(path):
        answers = list(read_export(path))
        known = {token_of(item.text) for item in folder.items}
        if foreign := {answer.token for answer in answers} - known:
            raise BefundError(
                f"{len(foreign):,} of its reports were not chosen in {folder.path}. Name their "
                "folder with --folder."
            )
    return answers


def _check_nothing_is_lost(table: Path, checked: Collection[str]) -> None:
    if table.exists():
        with errors_naming(table):
            rows = read_reports(table, ColumnChoice(["text"])).rows
            if lost := sum(token_of(row.text) not in checked for row in rows):
                raise BefundError(
                    f"It holds {lost:,} reports that are not checked in these exports. Give the "
                    "exports of all rounds together, or move the table away."
                )


def _write_table(
    folder: AnnotationFolder, verdicts: Verdicts, checked: Collection[str], is_test: bool
) -> None:
    path = folder.path / (TEST_FILE if is_test else TRAINING_FILE)
    items = [(item, token_of(item.text)) for item in folder.items if item.is_test == is_test]
    rows = [
        [*report_cells(item), *(CHEXPERT_VALUES[s] for s in verdicts.labels[token].values())]
        for item, token in items
        if token in verdicts.labels
    ]
    if rows:
        classes = dict.fromkeys(folder.label_set.classes, float)
        write_private_table(
            path, {**report_schema(items[0][0].patient is not None), **classes}, rows
        )
    else:
        path.unlink(missing_ok=True)
    unchecked = sum(token not in checked for _, token in items)
    messages.print(
        f"{path if rows else 'No ' + path.name}: {len(rows):,} of {len(items):,} reports; "
        f"{unchecked:,} not checked, {len(items) - len(rows) - unchecked:,} unresolved."
    )
    if is_test and 0 < len(rows) < len(items):
        messages.print("Finish the test sample: without its hard reports, scores are too high.")


def _write_problems(folder: AnnotationFolder, problems: Sequence[Problem]) -> None:
    path = folder.path / _PROBLEMS_FILE
    if not problems:
        path.unlink(missing_ok=True)
        return
    rows = ([problem.doccano_id, problem.token, problem.description] for problem in problems)
    write_private_table(path, dict.fromkeys(["doccano id", "report", "problem"], str), rows)
    for problem in problems[:_PROBLEMS_SHOWN]:
        messages.print(f"  doccano id {problem.doccano_id}: {problem.description}")
    messages.print(
        f"{path} lists every problem. Correct them in doccano and export again, or name the "
        "annotator who decides with --referee."
    )
