"""`befund train segmenter`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from befund.cli.options import DeviceOption, PatientColumn
from befund.runtime import Device
from befund.tables.columns import ColumnChoice
from training.options import ImageColumn, ImageFolder, RecipeOption, RunFolder, print_result
from training.recipe import load_recipe
from training.segmenter.recipe import SEGMENTER_RECIPE, SegmenterRecipe

app = Typer()


@app.command()
def segmenter(
    pairs: Annotated[Path, Argument(help="A table with the columns image, mask and patient.")],
    output: RunFolder = Path("runs/segmenter"),
    recipe: RecipeOption = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    seed: int | None = None,
    image_folder: ImageFolder = None,
    image_column: ImageColumn = None,
    mask_column: Annotated[str | None, Option(help="The column of mask paths.")] = None,
    patient_column: PatientColumn = None,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Train a U-Net that finds the lung fields, for a classifier's lung crop."""
    from training.hardware import choose_hardware
    from training.segmenter.data import load_pairs
    from training.segmenter.run import train_segmenter

    settings = load_recipe(
        SegmenterRecipe,
        SEGMENTER_RECIPE,
        recipe,
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        seed=seed,
    )
    hardware = choose_hardware(device)
    choice = ColumnChoice(patient=patient_column, image=image_column)
    split = load_pairs(pairs, image_folder or pairs.parent, choice, mask_column, settings)
    print_result(train_segmenter(split, settings, hardware, output).card, output)
