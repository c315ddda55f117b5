"""`befund export`."""

import re
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from befund.bundle import LABELER_NAME, MANIFEST_FILE, NAME_PATTERN, SHIPPED_LABELER, open_bundle
from befund.cli.options import ModelStore, TextColumns, messages
from befund.errors import BefundError
from befund.reports.status import Status, check_text
from befund.tables.columns import ColumnChoice
from befund.tables.reports import errors_naming, read_reports
from export.archive import keep_previous, write_archive

app = Typer()
_MOST_CHECK_REPORTS = 64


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
        Path | None, Option(help="Reports of your own to add to the comparison with PyTorch.")
    ] = None,
    text_column: TextColumns = None,
) -> None:
    """Write a checked ONNX bundle, and its archive for TorchServe."""
    bundle = source or SHIPPED_LABELER
    if not (bundle / MANIFEST_FILE).exists():
        name = name or LABELER_NAME
        version = version or f"{datetime.now(UTC):%Y%m%d.%H%M%S}"
        reports = _reports_to_check(check_on, text_column) if check_on else []
        bundle = _export_run(bundle, bundles, name, version, reports)
    elif name or version or check_on:
        raise BefundError("--name, --version and --check-on apply to a run, not to a bundle.")
    keep_previous(model_store, open_bundle(bundle).name, bundles)
    messages.print(f"Archive: {write_archive(bundle, model_store)}")


def _export_run(run: Path, bundles: Path, name: str, version: str, reports: list[str]) -> Path:
    if not all(re.fullmatch(NAME_PATTERN, part) for part in (name, version)):
        raise BefundError("A name or version is up to 64 letters, digits, '.', '_' and '-'.")
    bundle = bundles / f"{name}-{version}"
    if bundle.exists():
        raise BefundError(f"{bundle} exists, and is never overwritten. Choose another --version.")
    from export.labeler import export_labeler
    from training.labeler.model import LabelerCheckpoint
    from training.run_folder import find_checkpoint

    checkpoint = LabelerCheckpoint.load(find_checkpoint(run))
    difference = export_labeler(checkpoint, bundle, name, version, reports)
    messages.print(f"ONNX agrees with PyTorch: probabilities differ by {difference:.1e} at most.")
    messages.print(f"Bundle: {bundle}")
    return bundle


def _reports_to_check(path: Path, text_columns: list[str] | None) -> list[str]:
    with errors_naming(path):
        texts = (row.text for row in read_reports(path, ColumnChoice(text_columns or ())).rows)
        return list(islice((t for t in texts if check_text(t) is Status.OK), _MOST_CHECK_REPORTS))
