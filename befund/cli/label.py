"""`befund label`."""

import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import tee
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from befund.cli.options import DeviceOption, IdColumn, OutputTable, Phrases, TextColumns, messages
from befund.errors import BefundError
from befund.labeler import Labeler
from befund.labels import CHEXPERT_VALUES
from befund.reports.status import CAUSES, Status
from befund.runtime import Device
from befund.tables.columns import ColumnChoice
from befund.tables.delimited import text_lines
from befund.tables.reports import errors_naming, read_reports
from befund.tables.writing import Cell, write_table


def label(
    reports: Annotated[
        Path,
        Argument(help="CSV, TSV, xlsx, JSONL, Parquet, a .txt file or a folder of them, or `-`."),
    ],
    output: OutputTable = None,
    model: Annotated[
        str | None, Option(help="A bundle folder or `rules`. Default: the shipped labeler.")
    ] = None,
    text_column: TextColumns = None,
    id_column: IdColumn = None,
    include_text: Annotated[bool, Option("--include-text", help="Add the report text.")] = False,
    phrases: Phrases = None,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Label reports. Without -o, the table goes to standard output as CSV."""
    if output and output.exists() and reports.exists() and output.samefile(reports):
        raise BefundError(f"{output} is the input. Choose another name for the output.")
    labeler = Labeler(model, device=device, phrases=phrases)
    messages.print(f"Labelling with {labeler.name} {labeler.version} on {labeler.device}.")
    counts: Counter[Status] = Counter()
    schema = {"id": str, **dict.fromkeys(labeler.label_set.classes, float), "status": str}
    if include_text:
        schema["text"] = str

    def labelled_rows(path: Path) -> Iterator[list[Cell]]:
        with errors_naming(reports):
            rows, ahead = tee(read_reports(path, ColumnChoice(text_column or (), id_column)).rows)
            results = labeler.label_many("" if row.row.broken else row.text for row in ahead)
            for row, result in zip(rows, results, strict=True):
                status = Status.BAD_ROW if row.row.broken else result.status
                counts[status] += 1
                values = [CHEXPERT_VALUES[state] for state in result.labels.values()]
                yield [row.id, *values, status.value, *([row.text] if include_text else [])]

    with _as_file(reports) as path:
        write_table(output, schema, labelled_rows(path), is_demo=labeler.is_demo)
    messages.print(f"Labelled {counts[Status.OK]:,} of {counts.total():,} reports.")
    for status, cause in CAUSES.items():
        if counts[status]:
            messages.print(f"  {counts[status]:,} {status}: {cause}")


@contextmanager
def _as_file(reports: Path) -> Iterator[Path]:
    """Tables are read twice, so a pipe is first copied into a private folder."""
    if str(reports) != "-":
        yield reports
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "stdin.txt"
        with copy.open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        is_json = next(text_lines(copy)).lstrip().startswith("{")
        yield copy.rename(copy.with_suffix(".jsonl")) if is_json else copy
