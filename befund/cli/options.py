"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from rich.console import Console
from typer import Option

from befund.runtime import Device

# Standard output is for results. Markup is off so that file names stay text.
messages = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)

DeviceOption = Annotated[Device, Option(help="`auto` takes CUDA where it works.")]
TextColumns = Annotated[
    list[str] | None,
    Option("--text-column", help="The column of report text. Repeat it to join several."),
]
IdColumn = Annotated[str | None, Option(help="The column that identifies a report.")]
PatientColumn = Annotated[str | None, Option(help="The column that identifies the patient.")]
Phrases = Annotated[Path | None, Option(help="A folder of phrase files that extend the rules.")]
LabelSetOption = Annotated[
    str | None, Option(help="`chexpert`, `icu`, `icu-annotation` or a JSON file of classes.")
]
ModelStore = Annotated[Path, Option(help="The folder of archives that TorchServe loads.")]
OutputTable = Annotated[
    Path | None, Option("--output", "-o", help="A .csv, .jsonl or .parquet file.")
]
