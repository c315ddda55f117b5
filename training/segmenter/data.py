"""Read a table of films and their lung masks."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from befund.errors import BefundError
from befund.images.crops import resize
from befund.images.grey import Film, Mask
from befund.images.lungs import squeeze
from befund.images.reading import read_radiograph
from befund.images.status import ImageError
from befund.tables.columns import ColumnChoice, key
from befund.tables.reports import errors_naming
from befund.tables.sources import Row
from befund.tables.standard_input import as_file
from training.classifier.data import file_in, read_image_table
from training.patients import find_patient_column, patient_in
from training.segmenter.recipe import SegmenterRecipe
from training.splits import Split, split_as_given, split_by_patient

_MASK_HEADINGS = ("mask", "masks", "maskpath", "maskfile", "maske", "masken", "segmentation")
# A mask may be drawn on a reduced copy of its film, whose sides were rounded.
_ASPECT_TOLERANCE = 0.02
_MOST_BETWEEN_GREYS = 0.1


@dataclass(frozen=True)
class Pair:
    # The film's path as the table gives it.
    id: str
    patient: str
    # Both are squeezed to the recipe's square. The mask is each pixel's share of lung.
    film: Film
    mask: Film


def load_pairs(
    path: Path,
    folder: Path,
    choice: ColumnChoice,
    mask_heading: str | None,
    recipe: SegmenterRecipe,
) -> Split[Pair]:
    size = recipe.size
    with as_file(path) as table_file, errors_naming(path):
        header, rows, image_column = read_image_table(table_file, choice)
        headings = [key(mask_heading)] if mask_heading else _MASK_HEADINGS
        mask_columns = [index for index, name in enumerate(header) if key(name) in headings]
        if len(mask_columns) != 1:
            raise BefundError(
                f"One column must be headed {mask_heading or 'mask'!r}, or be named with "
                f"--mask-column. There are: {list(header)}."
            )
        split_columns = [index for index, name in enumerate(header) if key(name) == "split"]
        used = [image_column, *mask_columns, *split_columns]
        patient_column = find_patient_column(header, used, choice)
        patient_of: dict[Path, str] = {}

        def pair_in(row: Row) -> Pair:
            if row.broken:
                raise BefundError(f"Row {row.number} does not fit the table's columns.")
            image, mask = (file_in(folder, row[i]) for i in (image_column, *mask_columns))
            patient = str(image) if patient_column is None else patient_in(row, patient_column)
            if patient_of.setdefault(image, patient) != patient:
                raise BefundError(f"Row {row.number}: its image is listed under another patient.")
            try:
                film, lungs = read_pair(image, mask)
            except BefundError as error:
                raise BefundError(f"Row {row.number}: {error}") from None
            shares = resize(lungs.astype(np.float32), size, size)
            return Pair(row[image_column].strip(), patient, squeeze(film, size), shares)

        pairs = [pair_in(row) for row in rows]
        if not split_columns:
            fractions = recipe.validation_fraction, recipe.test_fraction
            return split_by_patient(pairs, *fractions, recipe.seed)
        split = split_as_given(pairs, rows, split_columns[0])
        if not (split.train and split.validation):
            raise BefundError("The split needs rows for both training and validation.")
        return split


def read_pair(image: Path, mask: Path) -> tuple[Film, Mask]:
    try:
        film = read_radiograph(image)
    except ImageError as error:
        raise BefundError(f"The image cannot be used. {error}") from None
    lungs = _read_mask(mask)
    if abs(lungs.shape[0] / lungs.shape[1] * film.shape[1] / film.shape[0] - 1) > _ASPECT_TOLERANCE:
        raise BefundError("The mask has other proportions than its image.")
    return film, lungs


def _read_mask(path: Path) -> Mask:
    """Lung is what is not black: 1 or 255, a colour, or a label for each side."""
    try:
        with Image.open(path) as image:
            is_jpeg = image.format == "JPEG"
            if image.mode.startswith(("I", "F")):
                values = np.asarray(image)
            else:
                colours = np.asarray(image.convert("RGBA"))
                values = colours[..., :3].max(axis=2) * (colours[..., 3] > 0)
    except (OSError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or "it is no PNG, JPEG or TIFF file, or too large"
        raise BefundError(f"The mask cannot be read: {cause}.") from None
    greys, counts = np.unique(values, return_counts=True)
    # Compression and smoothing leave greys along the outline, where labels would leave none.
    has_soft_outline = is_jpeg or len(greys) > 4
    lungs: Mask = values > (values.max() / 2 if has_soft_outline else 0)
    between = (greys > 0.2 * greys[-1]) & (greys < 0.8 * greys[-1])
    if has_soft_outline and counts[between].sum() > _MOST_BETWEEN_GREYS * values.size:
        raise BefundError("The mask has many greys. It must be black, with the lungs filled in.")
    if not lungs.any():
        raise BefundError("The mask is empty.")
    if np.concatenate([lungs[0], lungs[-1], lungs[:, 0], lungs[:, -1]]).mean() > 0.5:
        raise BefundError("The mask's background must be black, and only the lungs filled in.")
    return lungs
