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
    Path | None,
    Option("--output", "-o", help="A .csv, .xlsx, .jsonl or .parquet file, or a folder of parts."),
]
ServerUrl = Annotated[
    str | None,
    Option("--server", metavar="URL", help="Use a running server. Its key is in BEFUND_KEY."),
]
KeyFile = Annotated[Path | None, Option(help="A file that holds the server's key.")]
CaFile = Annotated[Path | None, Option(help="The certificates to trust for the server, as PEM.")]
RayAddress = Annotated[
    str | None,
    Option("--ray", metavar="ADDRESS", help="Run on Ray: `local`, or the head's HOST:PORT."),
]
PartSize = Annotated[int, Option(min=1, help="Rows in a part. A rerun skips the finished parts.")]
