"""`befund train labeler`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from befund import Labeler
from befund.cli.options import (
    DeviceOption,
    IdColumn,
    LabelSetOption,
    PatientColumn,
    Phrases,
    TextColumns,
)
from befund.errors import BefundError
from befund.labeler import RULES
from befund.labels import CHEXPERT, load_label_set
from befund.runtime import Device
from befund.tables.columns import ColumnChoice
from training.options import RecipeOption, RunFolder, print_result
from training.recipe import load_recipe


def labeler(
    reports: Annotated[
        Path | None, Option(help="Unlabelled reports. The rules give them weak labels.")
    ] = None,
    gold: Annotated[Path | None, Option(help="Reports with one column of labels a class.")] = None,
    label_set: LabelSetOption = None,
    output: RunFolder = Path("runs/labeler"),
    encoder: Annotated[
        str | None, Option(help="A Hugging Face encoder or a local folder. Default: German BERT.")
    ] = None,
    recipe: RecipeOption = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    seed: int | None = None,
    report_words: Annotated[
        int | None, Option(help="Give this many words of the reports a token each, for speed.")
    ] = None,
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
        report_words=report_words,
    )
    hardware = choose_hardware(device)
    choice = ColumnChoice(text_column or (), id_column, patient_column)
    classes = load_label_set(label_set) if label_set else CHEXPERT
    rules = Labeler(RULES, phrases=phrases, label_set=classes) if reports else None
    gold_table = load_gold(gold, choice, classes) if gold else None
    weak_table = load_weak(reports, choice, rules) if reports and rules else None
    stages = plan_stages(weak_table, gold_table, settings)
    checkpoint = train_labeler(stages, classes, settings, hardware, output)
    print_result(checkpoint.card, output, gold or reports)
