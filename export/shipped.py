"""Rebuild the shipped labeler: `python -m export.shipped RUN_FOLDER`."""

import shutil
from pathlib import Path

import typer

from befund.bundle import SHIPPED_LABELER
from befund.cli.options import messages
from befund.runtime import Device
from export.runs import export_run
from training.hardware import choose_hardware
from training.recipe import load_recipe
from training.shipped.compact import CompactRecipe, train_compact


def rebuild(run: Path) -> None:
    recipe = load_recipe(CompactRecipe, "compact-labeler", None)
    train_compact(recipe, choose_hardware(Device.AUTO), run)
    shutil.copytree(export_run(run, run / "bundles"), SHIPPED_LABELER, dirs_exist_ok=True)
    messages.print(f"Copied to {SHIPPED_LABELER}.")


if __name__ == "__main__":
    typer.run(rebuild)
