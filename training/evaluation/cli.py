"""`befund evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from befund.cli.options import (
    DeviceOption,
    IdColumn,
    LabelSetOption,
    PatientColumn,
    Phrases,
    TextColumns,
    messages,
)
from befund.errors import BefundError
from befund.labeler import RULES
from befund.labels import load_label_set
from befund.runtime import Device
from befund.tables.columns import ColumnChoice
from training.evaluation.limits import FEWEST_RESAMPLES, MOST_RESAMPLES, RESAMPLES
from training.options import ImageColumn, ImageFolder

app = Typer()


@app.command()
def evaluate(
    reference: Annotated[
        Path, Argument(help="A table of reports or images, with one column of labels a class.")
    ],
    model: Annotated[
        list[str] | None,
        Option(
            help="A bundle, a table of labels or scores, `rules`, or `shipped` (the default). "
            "Repeat it to compare with the first."
        ),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A folder for the JSON and the HTML report.")
    ] = None,
    label_set: LabelSetOption = None,
    test_of: Annotated[
        Path | None, Option(help="A training run. Only the rows of its test split are scored.")
    ] = None,
    resamples: Annotated[int, Option(min=FEWEST_RESAMPLES, max=MOST_RESAMPLES)] = RESAMPLES,
    seed: Annotated[int, Option(min=0, max=2**32 - 1)] = 0,
    text_column: TextColumns = None,
    id_column: IdColumn = None,
    patient_column: PatientColumn = None,
    image_column: ImageColumn = None,
    image_folder: ImageFolder = None,
    phrases: Phrases = None,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Score labelers or classifiers against reference labels, with 95% intervals."""
    from training.evaluation.bootstrap import Resampling
    from training.evaluation.comparison import SHIPPED, compare, open_model
    from training.evaluation.document import print_section, write_report
    from training.evaluation.reference import Selection
    from training.evaluation.tables import by_class, summary

    names = model or [SHIPPED]
    if len(set(names)) < len(names):
        raise BefundError("A model is named twice.")
    if phrases and RULES not in names:
        raise BefundError("Phrase files extend the rules only. Add --model rules.")
    if output and output.is_file():
        raise BefundError(f"{output} is a file. --output names a folder.")
    classes = load_label_set(label_set) if label_set else None
    short = [Path(name).name or name for name in names]
    titles = short if len(set(short)) == len(short) else names
    models = {
        t: open_model(n, classes, phrases, device) for t, n in zip(titles, names, strict=True)
    }
    columns = ColumnChoice(text_column or (), id_column, patient_column, image_column)
    selection = Selection(columns, test_of, image_folder)
    result = compare(
        reference, selection, models, classes, Resampling(resamples=resamples, seed=seed)
    )
    overall, each_class = summary(result.evaluation), by_class(result.evaluation)
    print_section(each_class)
    print_section(overall)
    if output:
        title = f"{' and '.join(models)} on {reference.name}"
        write_report(output, title, result.evaluation, [overall, each_class, *result.details()])
    else:
        messages.print(
            "With -o FOLDER, an HTML report adds confusion matrices and the worst errors."
        )
