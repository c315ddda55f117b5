"""`befund annotate`."""

import random
from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from befund.cli.options import (
    DeviceOption,
    IdColumn,
    LabelSetOption,
    PatientColumn,
    Phrases,
    TextColumns,
    messages,
)
from befund.errors import BefundError
from befund.labels import load_label_set
from befund.runtime import Device
from befund.tables.columns import ColumnChoice
from training.annotation.advisers import Advisers
from training.annotation.archive import Relatives, draw, open_archive, set_test_apart
from training.annotation.doccano import CHECKED, DATASET_FILE, LABELS_FILE, write_project
from training.annotation.folder import (
    AnnotationFolder,
    report_cells,
    report_schema,
    write_private_table,
)
from training.annotation.gold import write_gold
from training.annotation.selection import select

annotate = Typer(no_args_is_help=True, help="Get gold labels from radiologists, with doccano.")
app = Typer()
app.add_typer(annotate, name="annotate")

Reports = Annotated[Path, Argument(help="Any table or folder that `befund label` reads.")]
Folder = Annotated[Path, Option(help="The folder that keeps every round.")]
_FOLDER = Path("annotation")
_REST_FILE = "rest.parquet"
_TEST_COUNT = 200


@annotate.command()
def choose(
    reports: Reports,
    folder: Folder = _FOLDER,
    count: Annotated[int, Option(min=0, help="Reports to choose for training.")] = 200,
    test_count: Annotated[
        int | None,
        Option(
            min=0,
            help="The size of the random test sample, over all rounds. Default: "
            f"{_TEST_COUNT} in the first round, and no more later.",
        ),
    ] = None,
    model: Annotated[
        str | None, Option(help="A bundle folder or `rules`. Default: the shipped labeler.")
    ] = None,
    label_set: LabelSetOption = None,
    pool: Annotated[
        int, Option(min=1, help="Choose among this many reports, drawn at random.")
    ] = 50_000,
    seed: int = 0,
    text_column: TextColumns = None,
    id_column: IdColumn = None,
    patient_column: PatientColumn = None,
    phrases: Phrases = None,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Write the next round: a random test sample, and the reports most worth annotating."""
    rounds = AnnotationFolder(folder)
    classes = load_label_set(label_set) if label_set else None
    if rounds.rounds:
        if classes not in (None, rounds.label_set):
            raise BefundError(f"{folder} has another label set. Start a new one with --folder.")
        classes = rounds.label_set
    if test_count is None:
        # A model may have learned from any patient outside the first round's sample by now.
        test_count = 0 if rounds.rounds else _TEST_COUNT
    advisers = Advisers(model, classes, phrases, device)
    choice = ColumnChoice(text_column or (), id_column, patient_column)
    with open_archive(reports, choice, rounds.items) as (items, _):
        sample = draw(items, pool + test_count, random.Random(f"{seed} {len(rounds.rounds)}"))
    test, others = set_test_apart(sample, rounds.items, test_count)
    if not advisers.has_model:
        messages.print("No model gives this label set yet, so there are no pre-labels.")
    messages.print(f"Choosing among {len(others):,} reports ...")
    opinions = list(advisers.opinions(others if count else []))
    chosen = select(opinions, advisers.label_set, count, rounds.items)
    if not chosen and (count or not test):
        raise BefundError(
            f"None of {len(sample):,} reports is left to choose. Each is no chest report, is like "
            "one of an earlier round, or shares its patient or text with the test sample "
            "(--test-count)."
        )
    with rounds.adding_round(test + chosen, advisers.label_set) as draft:
        write_project(draft, test + chosen, advisers.label_set)
    if test and (folder / _REST_FILE).exists():
        (folder / _REST_FILE).unlink()
        messages.print(
            f"Removed {_REST_FILE}, which held the new test patients. Write it again, and train "
            "again any model that learned from it."
        )
    for reason, number in Counter(i.reason.partition(":")[0] for i in test + chosen).items():
        messages.print(f"  {number:,} {reason}")
    messages.print(
        f"Import {LABELS_FILE} and {DATASET_FILE} from {rounds.next_round} into doccano. "
        f"Annotators add the label {CHECKED!r} to each report that they have finished."
    )


@annotate.command()
def read(
    exports: Annotated[list[Path], Argument(help="doccano's zip or JSONL exports, of all rounds.")],
    folder: Folder = _FOLDER,
    referee: Annotated[
        str | None, Option(help="The annotator whose answer counts where they differ.")
    ] = None,
    all_checked: Annotated[
        bool,
        Option("--all-checked", help="The export holds approved documents only. Take them all."),
    ] = False,
) -> None:
    """Turn doccano's export into gold.jsonl for training and test.jsonl for evaluation."""
    write_gold(exports, AnnotationFolder(folder), referee, all_checked)


@annotate.command()
def rest(
    reports: Reports,
    folder: Folder = _FOLDER,
    text_column: TextColumns = None,
    id_column: IdColumn = None,
    patient_column: PatientColumn = None,
) -> None:
    """Write rest.parquet: the reports without the test sample's patients, for weak supervision."""
    rounds, output = AnnotationFolder(folder), folder / _REST_FILE
    rounds.check_started()
    of_test = Relatives([item for item in rounds.items if item.is_test])
    choice = ColumnChoice(text_column or (), id_column, patient_column)
    with open_archive(reports, choice, rounds.items) as (items, has_patients):
        rows = (report_cells(item) for item in items if item not in of_test)
        write_private_table(output, report_schema(has_patients), rows)
    messages.print(f"Done. Next: befund train labeler --reports {output} --gold ...")
