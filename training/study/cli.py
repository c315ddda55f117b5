"""`befund study`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from befund.cli.options import DeviceOption, IdColumn, PatientColumn, Phrases, TextColumns, messages
from befund.errors import BefundError
from befund.runtime import Device
from befund.tables.columns import ColumnChoice
from training.options import ImageColumn, ImageFolder, RecipeOption, RunFolder
from training.study.recipe import Study, load_settings

app = Typer()


@app.command()
def study(
    gold: Annotated[Path, Option(help="Reports with one column of labels a class.")],
    test: Annotated[
        Path | None, Option(help="Gold reports to test on. Default: a random part of --gold.")
    ] = None,
    reports: Annotated[
        Path | None, Option(help="Unlabelled reports, for the weak and hybrid labelers.")
    ] = None,
    images: Annotated[
        Path | None, Option(help="A table of images, each with its patient and its report.")
    ] = None,
    baseline: Annotated[
        Path | None, Option(help="A public model from `befund import`, for the ROC plot.")
    ] = None,
    recipe: RecipeOption = None,
    chosen: Annotated[
        list[Study] | None, Option("--study", help="Repeat it for several. Default: the recipe's.")
    ] = None,
    output: RunFolder = Path("runs/study"),
    segmenter: Annotated[str | None, Option(help="The bundle for a recipe's lung crop.")] = None,
    seed: int | None = None,
    text_column: TextColumns = None,
    id_column: IdColumn = None,
    patient_column: PatientColumn = None,
    image_column: ImageColumn = None,
    image_folder: ImageFolder = None,
    phrases: Phrases = None,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Run the papers' comparisons on your own data. Repeat the command to resume it."""
    from training.hardware import choose_hardware
    from training.study.run import Inputs, run_study

    settings = load_settings(recipe, segmenter, studies=chosen or None, seed=seed)
    studies = settings.study.studies
    if baseline and not (images and Study.LABEL_SOURCES in studies):
        raise BefundError(f"--baseline is for the study {Study.LABEL_SOURCES}, with --images.")
    if not images and (of_images := ", ".join(s for s in studies if s is not Study.LABELERS)):
        if chosen or Study.LABELERS not in studies:
            raise BefundError(f"Give --images for the study {of_images}.")
        messages.print(f"Without --images, {of_images} is left out.")
        only = settings.study.model_copy(update={"studies": (Study.LABELERS,)})
        settings = replace(settings, study=only)
    columns = ColumnChoice(text_column or (), id_column, patient_column, image_column)
    inputs = Inputs(gold, test, reports, images, image_folder, baseline, phrases, columns)
    run_study(inputs, settings, choose_hardware(device), output)
