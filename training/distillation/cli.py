"""`befund distill`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from befund.cli.options import DeviceOption, IdColumn, PatientColumn, TextColumns
from befund.runtime import Device
from befund.tables.columns import ColumnChoice
from training.options import RecipeOption, RunFolder, print_result
from training.recipe import load_recipe


def distill(
    teacher: Annotated[Path, Argument(help="The bundle of a labeler.")],
    reports: Annotated[Path, Argument(help="Unlabelled reports, the more the better.")],
    gold: Annotated[
        Path | None,
        Option(help="Labelled reports that the teacher has not seen, to score both on."),
    ] = None,
    output: RunFolder = Path("runs/distilled"),
    recipe: RecipeOption = None,
    epochs: int | None = None,
    seed: int | None = None,
    text_column: TextColumns = None,
    id_column: IdColumn = None,
    patient_column: PatientColumn = None,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Turn a large labeler into one as fast as the shipped one, and report the F1 lost."""
    from training.distillation.run import DistillationRecipe, train_student
    from training.distillation.teacher import Teacher
    from training.hardware import choose_hardware
    from training.labeler.data import load_gold, load_unlabelled

    settings = load_recipe(DistillationRecipe, "distillation", recipe, epochs=epochs, seed=seed)
    hardware = choose_hardware(device)
    model = Teacher(teacher, device)
    choice = ColumnChoice(text_column or (), id_column, patient_column)
    gold_table = load_gold(gold, choice, model.card.label_set) if gold else None
    table = load_unlabelled(reports, choice)
    student = train_student(model, table, gold_table, settings, hardware, output)
    print_result(student.card, output, gold or reports)
