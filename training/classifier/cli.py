"""`befund train classifier` and `befund import`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from befund.cards import Crops
from befund.cli.options import DeviceOption, PatientColumn, TextColumns, messages
from befund.errors import BefundError
from befund.runtime import Device
from befund.tables.columns import ColumnChoice
from training.classifier.recipe import CLASSIFIER_RECIPE, ClassifierRecipe, Policy
from training.options import ImageColumn, ImageFolder, RecipeOption, RunFolder, print_result
from training.recipe import load_recipe


def classifier(
    table: Annotated[Path, Argument(help="A table of images, each with its labels or its report.")],
    output: RunFolder = Path("runs/classifier"),
    finding: Annotated[
        list[str] | None, Option(help="An output. Repeat it for several. Default: Pneumothorax.")
    ] = None,
    labeler: Annotated[
        str | None, Option(help="A bundle or `rules`, to label the reports. Default: the shipped.")
    ] = None,
    uncertain: Annotated[Policy | None, Option(help="Default: positive.")] = None,
    blank: Annotated[Policy | None, Option(help="Default: negative.")] = None,
    weights: Annotated[
        str | None, Option(help="A Hugging Face model, or a local file. Default: ImageNet's.")
    ] = None,
    recipe: RecipeOption = None,
    crops: Annotated[Crops | None, Option(help="What the network sees of each film.")] = None,
    collimator_crop: Annotated[bool | None, Option(help="Cut to the exposed field.")] = None,
    lung_crop: Annotated[bool | None, Option(help="Cut to the lung fields.")] = None,
    segmenter: Annotated[
        str | None, Option(help="A segmenter's bundle. It turns the lung crop on.")
    ] = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    seed: int | None = None,
    image_folder: ImageFolder = None,
    image_column: ImageColumn = None,
    text_column: TextColumns = None,
    patient_column: PatientColumn = None,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Train a DenseNet-121 on radiographs."""
    from training.classifier.cropping import preprocessing_of
    from training.classifier.data import load_images
    from training.classifier.run import train_classifier
    from training.hardware import choose_hardware

    settings = load_recipe(
        ClassifierRecipe,
        CLASSIFIER_RECIPE,
        recipe,
        findings=finding or None,
        uncertain=uncertain,
        blank=blank,
        weights=weights,
        crops=crops,
        collimator_crop=collimator_crop,
        lung_crop=True if segmenter and lung_crop is None else lung_crop,
        segmenter=segmenter,
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        seed=seed,
    )
    # A missing segmenter should show before the reports are labelled.
    preprocessing_of(settings)
    hardware = choose_hardware(device)
    choice = ColumnChoice(text_column or (), patient=patient_column, image=image_column)
    images = load_images(table, image_folder or table.parent, choice, settings, labeler)
    print_result(train_classifier(images, settings, hardware, output).card, output)


def import_baseline(
    kind: Literal["chexnet", "torchxrayvision"],
    weights: Annotated[Path, Argument(help="The file of weights. No code in it is run.")],
    output: RunFolder = Path("runs/baseline"),
    finding: Annotated[
        list[str] | None, Option(help="chexnet: each output in order. Default: ChestX-ray14's.")
    ] = None,
    variant: Annotated[
        str | None, Option(help="torchxrayvision: all, nih, chex ... Default: by the file's name.")
    ] = None,
) -> None:
    """Import a DenseNet-121 that was trained elsewhere, as a run to export."""
    from training.classifier.baselines import import_chexnet, import_torchxrayvision

    if output.exists():
        raise BefundError(f"{output} exists. Choose a new folder with --output.")
    if variant if kind == "chexnet" else finding:
        raise BefundError("--finding applies to chexnet, and --variant to torchxrayvision.")
    if kind == "chexnet":
        checkpoint = import_chexnet(weights, finding or ())
    else:
        checkpoint = import_torchxrayvision(weights, variant)
    checkpoint.save(output)
    messages.print(f"Findings: {', '.join(each.name for each in checkpoint.card.findings)}.")
    print_result(checkpoint.card, output)
