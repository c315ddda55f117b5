"""`befund label`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import tee
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from befund.cli.options import DeviceOption, IdColumn, OutputTable, Phrases, TextColumns, messages
from befund.errors import BefundError
from befund.labeler import Labeler
from befund.reports.status import CAUSES, Status
from befund.runtime import Device
from befund.tables.columns import ColumnChoice
from befund.tables.layouts import Format, Layout
from befund.tables.reports import ReportTable, errors_naming, read_reports
from befund.tables.standard_input import as_file
from befund.tables.writing import Cell, write_table

_REPORTS_PER_MESSAGE = 20_000


def label(
    reports: Annotated[
        Path,
        Argument(help="CSV, TSV, xlsx, JSONL, Parquet, a .txt file or a folder of them, or `-`."),
    ],
    output: OutputTable = None,
    model: Annotated[
        str | None, Option(help="A bundle folder or `rules`. Default: the shipped labeler.")
    ] = None,
    label_set: Annotated[
        str | None, Option(help="`icu` for the six intensive-care findings. Default: the model's.")
    ] = None,
    text_column: TextColumns = None,
    id_column: IdColumn = None,
    include_text: Annotated[bool, Option("--include-text", help="Add the report text.")] = False,
    evidence: Annotated[
        bool, Option("--evidence", help="Add the offsets of the sentence that decided each label.")
    ] = False,
    propagate: Annotated[
        bool, Option("--propagate", help="Pass labels up to their parent classes.")
    ] = False,
    table_format: Annotated[
        Format, Option("--format", help="The columns of befund, chexpert-labeler or CheXbert.")
    ] = Format.BEFUND,
    phrases: Phrases = None,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Label reports. Without -o, the table goes to standard output as CSV."""
    if output and output.exists() and reports.exists() and output.samefile(reports):
        raise BefundError(f"{output} is the input. Choose another name for the output.")
    labeler = Labeler(
        model, label_set=label_set, device=device, phrases=phrases, propagate=propagate
    )
    layout = Layout(labeler.label_set, table_format, include_text, evidence)
    messages.print(f"Labelling with {labeler.name} {labeler.version} on {labeler.device}.")
    counts: Counter[Status] = Counter()
    choice = ColumnChoice(text_column or (), id_column)

    def labelled_rows(table: ReportTable) -> Iterator[list[Cell]]:
        rows, ahead = tee(table.rows)
        texts = ("" if row.row.broken else row.text for row in ahead)
        for row, result in zip(rows, labeler.label_many(texts, evidence=evidence), strict=True):
            checked = replace(result, status=Status.BAD_ROW) if row.row.broken else result
            counts[checked.status] += 1
            if output and counts.total() % _REPORTS_PER_MESSAGE == 0:
                messages.print(f"{counts.total():,} reports ...")
            yield layout.row(row.id, row.text, checked)

    with as_file(reports) as path, errors_naming(reports):
        table = read_reports(path, choice, is_table=table_format is not Format.BEFUND)
        if len(table.header) > len(table.used_columns):
            read = ", ".join(table.header[column] for column in table.used_columns)
            messages.print(f"Reading the columns {read}.")
        write_table(output, layout.schema, labelled_rows(table), is_demo=labeler.is_demo)
    messages.print(f"Labelled {counts[Status.OK]:,} of {counts.total():,} reports.")
    for status, cause in CAUSES.items():
        if counts[status]:
            messages.print(f"  {counts[status]:,} {status}: {cause}")
