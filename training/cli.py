"""`befund train`, `befund import` and `befund demo`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from befund import Labeler
from befund.cards import Card
from befund.cli.options import (
    DeviceOption,
    IdColumn,
    PatientColumn,
    Phrases,
    TextColumns,
    messages,
)
from befund.errors import BefundError
from befund.labeler import RULES
from befund.labels import CHEXPERT
from befund.runtime import Device
from befund.tables.columns import ColumnChoice
from training.classifier.recipe import CLASSIFIER_RECIPE, ClassifierRecipe, Policy
from training.recipe import load_recipe

app = Typer()
train = Typer(no_args_is_help=True, help="Train a model. Repeat a command to resume its run.")
app.add_typer(train, name="train")

RunFolder = Annotated[Path, Option("--output", "-o", help="The run's folder.")]
RecipeOption = Annotated[
    str | None, Option(help="A recipe's name, or a TOML file of settings to change.")
]


@train.command()
def labeler(
    reports: Annotated[
        Path | None, Option(help="Unlabelled reports. The rules give them weak labels.")
    ] = None,
    gold: Annotated[Path | None, Option(help="Reports with one column of labels a class.")] = None,
    output: RunFolder = Path("runs/labeler"),
    encoder: Annotated[
        str | None, Option(help="A Hugging Face encoder or a local folder. Default: German BERT.")
    ] = None,
    recipe: RecipeOption = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    seed: int | None = None,
    text_column: TextColumns = None,
    id_column: IdColumn = None,
    patient_column: PatientColumn = None,
    phrases: Phrases = None,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Train a labeler: supervised (--gold), weakly supervised (--reports) or hybrid (both)."""
    if not (reports or gold):
        raise BefundError("Give --reports, --gold, or both for the hybrid regime.")
    from training.hardware import choose_hardware
    from training.labeler.data import load_gold, load_weak
    from training.labeler.regimes import LABELER_RECIPE, LabelerRecipe, plan_stages, train_labeler

    settings = load_recipe(
        LabelerRecipe,
        LABELER_RECIPE,
        recipe,
        encoder=encoder,
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        seed=seed,
    )
    hardware = choose_hardware(device)
    choice = ColumnChoice(text_column or (), id_column, patient_column)
    gold_table = load_gold(gold, choice, CHEXPERT) if gold else None
    weak_table = load_weak(reports, choice, Labeler(RULES, phrases=phrases)) if reports else None
    stages = plan_stages(weak_table, gold_table, settings)
    checkpoint = train_labeler(stages, CHEXPERT, settings, hardware, output)
    _print_result(checkpoint.card, output)


@train.command()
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
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    seed: int | None = None,
    image_folder: Annotated[
        Path | None, Option(help="Where relative paths start. Default: the table's folder.")
    ] = None,
    image_column: Annotated[str | None, Option(help="The column of image paths.")] = None,
    text_column: TextColumns = None,
    patient_column: PatientColumn = None,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Train a DenseNet-121 on radiographs."""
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
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        seed=seed,
    )
    hardware = choose_hardware(device)
    choice = ColumnChoice(text_column or (), patient=patient_column, image=image_column)
    images = load_images(table, image_folder or table.parent, choice, settings, labeler)
    _print_result(train_classifier(images, settings, hardware, output).card, output)


@app.command("import")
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
    _print_result(checkpoint.card, output)


@app.command()
def demo(
    output: Annotated[Path, Option("--output", "-o", help="The demo's folder.")] = Path(
        "runs/demo"
    ),
    port: Annotated[int, Option(help="The first of five free ports.")] = 8180,
    size: Annotated[float, Option(min=0.05, max=10, help="Scales the amount of data.")] = 1.0,
) -> None:
    """Run the whole pipeline on generated reports and drawn films. It downloads nothing."""
    from training.demo.pipeline import run_demo

    run_demo(output, port, size)


def _print_result(card: Card, run: Path) -> None:
    for data, scores in card.quality.items():
        figures = ", ".join(f"{name} {value:.3f}" for name, value in scores.items())
        messages.print(f"{data}: {figures}")
    messages.print(f"Done. Next: befund export {run}")
