"""What the training commands share."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from befund.cards import Card
from befund.cli.options import (
    messages,
)

RunFolder = Annotated[Path, Option("--output", "-o", help="The run's folder.")]
RecipeOption = Annotated[
    str | None, Option(help="A recipe's name, or a TOML file of settings to change.")
]
ImageColumn = Annotated[str | None, Option(help="The column of image paths.")]
ImageFolder = Annotated[
    Path | None, Option(help="Where relative paths start. Default: the table's folder.")
]


def print_result(card: Card, run: Path, reports: Path | None = None) -> None:
    for data, scores in card.quality.items():
        figures = ", ".join(f"{name} {value:.3f}" for name, value in scores.items())
        messages.print(f"{data}: {figures}")
    messages.print(card.notice)
    check = ["--check-on", str(reports)] if reports and reports.exists() else []
    messages.print(f"Done. Next: {shlex.join(['befund', 'export', str(run), *check])}")
