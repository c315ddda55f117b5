"""Export a training run, whichever kind of model it holds."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pydantic import TypeAdapter

from befund.bundle import CLASSIFIER_NAME, LABELER_NAME, NAME_PATTERN
from befund.cards import Card
from befund.cli.options import messages
from befund.errors import BefundError
from befund.images.folders import find_images
from befund.images.grey import Film
from befund.images.reading import read_radiograph
from befund.images.status import ImageError
from befund.tables.columns import ColumnChoice
from export.classifier import export_classifier
from export.labeler import export_labeler
from export.samples import NO_SAMPLE, read_sample, training_ids
from export.segmenter import export_segmenter
from training.classifier.model import ClassifierCheckpoint
from training.labeler.model import LabelerCheckpoint
from training.run_folder import CARD_FILE, find_checkpoint
from training.segmenter.model import SegmenterCheckpoint

_DEFAULT_NAMES = {
    "labeler": LABELER_NAME,
    "classifier": CLASSIFIER_NAME,
    "segmenter": "lung-segmenter",
}
_MOST_FILMS_TO_CHECK = 8


def export_run(
    run: Path,
    bundles: Path,
    name: str | None = None,
    version: str | None = None,
    check_on: Path | None = None,
    choice: ColumnChoice | None = None,
) -> Path:
    """Returns the new bundle."""
    folder = find_checkpoint(run)
    card: Card = TypeAdapter(Card).validate_json((folder / CARD_FILE).read_bytes())
    name = name or _DEFAULT_NAMES[card.kind]
    version = version or f"{datetime.now(UTC):%Y%m%d.%H%M%S}"
    if not all(re.fullmatch(NAME_PATTERN, part) for part in (name, version)):
        raise BefundError("A name or version is up to 64 letters, digits, '.', '_' and '-'.")
    bundle = bundles / f"{name}-{version}"
    if bundle.exists():
        raise BefundError(f"{bundle} exists, and is never overwritten. Choose another --version.")
    if card.kind == "labeler":
        choice = choice or ColumnChoice()
        sample = NO_SAMPLE
        if check_on:
            sample = read_sample(check_on, choice, card.label_set, trained_on=training_ids(run))
        difference = export_labeler(LabelerCheckpoint.load(folder), bundle, name, version, sample)
    elif card.kind == "segmenter":
        films = _films_in(check_on) if check_on else []
        segmenter = SegmenterCheckpoint.load(folder)
        difference = export_segmenter(segmenter, bundle, name, version, films)
    else:
        films = _films_in(check_on) if check_on else []
        checkpoint = ClassifierCheckpoint.load(folder)
        difference = export_classifier(checkpoint, bundle, name, version, films)
    messages.print(f"ONNX agrees with PyTorch: the results differ by {difference:.1e} at most.")
    messages.print(f"Bundle: {bundle}")
    return bundle


def _films_in(path: Path) -> list[Film]:
    films: list[Film] = []
    for image in find_images([path]):
        with suppress(ImageError):
            films.append(read_radiograph(image))
        if len(films) == _MOST_FILMS_TO_CHECK:
            break
    if not films:
        raise BefundError(f"{path} holds no image that could be scored.")
    return films
