"""Rebuild the shipped labeler: `python -m export.shipped RUN_FOLDER`."""

import random
import shutil
from itertools import islice
from pathlib import Path

import typer

from befund.bundle import SHIPPED_LABELER
from befund.cli.options import messages
from befund.runtime import Device
from export.runs import export_run
from training.corpus import read_corpus
from training.corpus.reports import compose_reports, write_reports
from training.hardware import choose_hardware
from training.recipe import load_recipe
from training.shipped.run import ShippedRecipe, is_held_out, train_shipped

_REPORTS_TO_CHECK = 1000


def rebuild(run: Path) -> None:
    recipe = load_recipe(ShippedRecipe, "compact-labeler", None)
    train_shipped(recipe, choose_hardware(Device.AUTO), run)
    ship(run)


def ship(run: Path) -> None:
    """The int8 graph is judged on reports made of sentences that training held out."""
    reports = compose_reports(list(filter(is_held_out, read_corpus())), random.Random(0))
    write_reports(run / "held-out.csv", islice(reports, _REPORTS_TO_CHECK), "", with_labels=True)
    bundle = export_run(run, run / "bundles", check_on=run / "held-out.csv")
    shutil.rmtree(SHIPPED_LABELER)
    shutil.copytree(bundle, SHIPPED_LABELER)
    messages.print(f"Copied to {SHIPPED_LABELER}.")


if __name__ == "__main__":
    typer.run(rebuild)
