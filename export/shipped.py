"""Rebuild the shipped labeler: `python -m export.shipped RUN_FOLDER`."""

import shutil
from datetime import UTC, datetime
from pathlib import Path

import typer

from befund.bundle import LABELER_NAME, SHIPPED_LABELER
from befund.cli.options import messages
from befund.runtime import Device
from export.labeler import export_labeler
from training.hardware import choose_hardware
from training.labeler.model import LabelerCheckpoint
from training.recipe import load_recipe
from training.run_folder import find_checkpoint
from training.shipped.compact import CompactRecipe, train_compact


def rebuild(run: Path) -> None:
    recipe = load_recipe(CompactRecipe, "compact-labeler", None)
    train_compact(recipe, choose_hardware(Device.AUTO), run)
    version = f"{datetime.now(UTC):%Y%m%d.%H%M%S}"
    bundle = run / version
    export_labeler(LabelerCheckpoint.load(find_checkpoint(run)), bundle, LABELER_NAME, version)
    shutil.copytree(bundle, SHIPPED_LABELER, dirs_exist_ok=True)
    messages.print(f"Wrote version {version} to {SHIPPED_LABELER}.")


if __name__ == "__main__":
    typer.run(rebuild)
