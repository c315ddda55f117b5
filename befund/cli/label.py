"""`befund label`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from befund.cli.options import (
    CaFile,
    DeviceOption,
    IdColumn,
    KeyFile,
    OutputTable,
    PartSize,
    Phrases,
    RayAddress,
    ServerUrl,
    TextColumns,
    messages,
)
from befund.cli.running import connect, load, progress_messages, summarise
from befund.errors import BefundError
from befund.jobs.job import Tally
from befund.jobs.labelling import Labelling
from befund.jobs.running import Plan, Run
from befund.labeler import RULES
from befund.labels import load_label_set
from befund.runtime import Device
from befund.tables.columns import ColumnChoice
from befund.tables.layouts import Format
from befund.tables.standard_input import as_file


def label(
    reports: Annotated[
        Path,
        Argument(help="CSV, TSV, xlsx, JSONL, Parquet, a .txt file or a folder of them, or `-`."),
    ],
    output: OutputTable = None,
    model: Annotated[
        str | None,
        Option(
            help="A bundle folder, `rules`, or a served model's name. Default: the shipped one."
        ),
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
    server: ServerUrl = None,
    key_file: KeyFile = None,
    ca_file: CaFile = None,
    ray: RayAddress = None,
    part_size: PartSize = 5000,
) -> None:
    """Label reports. Without -o, the table goes to standard output as CSV."""
    if output and output.exists() and reports.exists() and output.samefile(reports):
        raise BefundError(f"{output} is the input. Choose another name for the output.")
    plan = Plan(output, part_size, device, ray)
    remote = connect(server, key_file, ca_file, plan)
    if model and model != RULES and not remote:
        model = str(Path(model).absolute())
    with as_file(reports) as path:
        job = Labelling(
            source=reports,
            path=path.absolute(),
            columns=ColumnChoice(text_column or (), id_column),
            model=model,
            label_set=load_label_set(label_set) if label_set else None,
            phrases=phrases and phrases.absolute(),
            propagate=propagate,
            format=table_format,
            text=include_text,
            evidence=evidence,
            server=remote,
        )
        worker = load(job, plan)
        table = job.open()
        if len(table.header) > len(table.used_columns):
            read = ", ".join(table.header[column] for column in table.used_columns)
            messages.print(f"Reading the columns {read}.")
        tally = Tally(progress_messages("reports", plan))
        Run(job, worker, plan, tally).make_table(job.items_in(table))
    summarise("Labelled", "reports", tally)
