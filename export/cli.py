"""`befund export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from befund.bundle import MANIFEST_FILE, SHIPPED_LABELER, open_bundle
from befund.cli.options import ModelStore, TextColumns, messages
from befund.errors import BefundError
from befund.tables.columns import ColumnChoice
from export.archive import keep_previous, write_archive

app = Typer()


@app.command()
def export(
    source: Annotated[
        Path | None,
        Argument(help="A training run, or a bundle to pack. Default: the shipped labeler."),
    ] = None,
    model_store: ModelStore = Path("model_store"),
    bundles: Annotated[Path, Option(help="Where bundles are kept.")] = Path("bundles"),
    name: Annotated[str | None, Option(help="The model's name in its URL.")] = None,
    version: Annotated[str | None, Option(help="Default: the date and time in UTC.")] = None,
    check_on: Annotated[
        Path | None,
        Option(help="Your own reports or images, to add to the comparison with PyTorch."),
    ] = None,
    text_column: TextColumns = None,
) -> None:
    """Write a checked ONNX bundle, and its archive for TorchServe."""
    bundle = source or SHIPPED_LABELER
    if not (bundle / MANIFEST_FILE).exists():
        from export.runs import export_run

        choice = ColumnChoice(text_column or ())
        bundle = export_run(bundle, bundles, name, version, check_on, choice)
    elif name or version or check_on:
        raise BefundError("--name, --version and --check-on apply to a run, not to a bundle.")
    keep_previous(model_store, open_bundle(bundle).name, bundles)
    messages.print(f"Archive: {write_archive(bundle, model_store)}")
