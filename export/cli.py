"""`befund export`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from befund.bundle import MANIFEST_FILE, SHIPPED_LABELER, open_bundle
from befund.cli.options import ModelStore, TextColumns, messages
from befund.errors import BefundError
from befund.files import remove_abandoned_drafts
from befund.tables.columns import ColumnChoice
from export.archive import is_servable
from export.store import Versions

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
    """Write a checked ONNX bundle, and its archive for TorchServe.

    A model of your own that is already in the store stays there: `befund release` replaces it.
    """
    for folder in (bundles, model_store):
        remove_abandoned_drafts(folder)
    bundle = source or SHIPPED_LABELER
    if not (bundle / MANIFEST_FILE).exists():
        from export.runs import export_run

        choice = ColumnChoice(text_column or ())
        bundle = export_run(bundle, bundles, name, version, check_on, choice)
    elif name or version or check_on:
        raise BefundError("--name, --version and --check-on apply to a run, not to a bundle.")
    manifest = open_bundle(bundle)
    messages.print(manifest.card.notice)
    if not is_servable(manifest):
        messages.print(f"A {manifest.card.kind} is not served by itself, so it gets no archive.")
        return
    versions = Versions(model_store, manifest.name)
    if versions.install(bundle):
        messages.print(f"Archive: {versions.live}")
        messages.print("Next: befund serve. A server that is running loads it after a restart.")
        return
    release = shlex.join(["befund", "release", str(bundle), "--model-store", str(model_store)])
    advice = f"{versions.live} stays live. To replace it: {release} --reference TABLE"
    if bundle == (source or SHIPPED_LABELER):
        # Packing was all that there was to do.
        raise BefundError(advice)
    messages.print(advice)
