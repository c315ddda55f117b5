"""`befund train`."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from befund import Labeler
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
    from training.labeler.regimes import DEFAULT_RECIPE, LabelerRecipe, plan_stages, train_labeler
    from training.recipe import load_recipe

    settings = load_recipe(
        LabelerRecipe,
        DEFAULT_RECIPE,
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
    print_quality(checkpoint.card.quality)
    messages.print(f"Done. Next: befund export {output}")


def print_quality(quality: dict[str, dict[str, float]]) -> None:
    for data, scores in quality.items():
        figures = ", ".join(f"{name} {value:.3f}" for name, value in scores.items())
        messages.print(f"{data}: {figures}")
