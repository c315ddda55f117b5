"""Cut a film down to its exposed field and its lungs, as a model's settings ask."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from befund.cards import Preprocessing
from befund.errors import BefundError
from befund.images.collimator import exposed_field
from befund.images.crops import Box, box_within, whole
from befund.images.grey import Film, Mask
from befund.images.lungs import LungFinder, lung_box

_SAMPLES_A_SIDE = 256


class Frame(NamedTuple):
    """A part of a film, and where on the film it lies."""

    pixels: Film
    box: Box

    def cut(self, box: Box) -> Frame:
        return Frame(self.pixels[box], box_within(self.box, box))


class Framing:
    """`segmenter` is the graph that a lung crop needs."""

    def __init__(self, settings: Preprocessing, segmenter: Path | None = None) -> None:
        self._settings = settings
        self._lungs = None
        if settings.lung_crop:
            if segmenter is None:
                raise BefundError("This model crops to the lung fields, and needs its segmenter.")
            self._lungs = LungFinder(segmenter, settings.lung_crop.segmenter)

    def __call__(self, film: Film) -> Frame:
        """Raises ImageError."""
        frame = Frame(film, whole(film))
        if self._settings.collimator_crop and (field := exposed_field(film)) is not None:
            frame = _cut_to_field(film, field)
        if self._lungs and (crop := self._settings.lung_crop):
            mask = self._lungs.probabilities(frame.pixels) > 0.5
            frame = frame.cut(lung_box(mask, frame.pixels.shape, crop.margin))
        return frame


def _cut_to_field(film: Film, field: Mask) -> Frame:
    rows, columns = np.flatnonzero(field.any(axis=1)), np.flatnonzero(field.any(axis=0))
    box = slice(int(rows[0]), int(rows[-1]) + 1), slice(int(columns[0]), int(columns[-1]) + 1)
    pixels, inside = film[box], field[box]
    # Neither the field's blurred rim nor the corners around a tilted one may set the contrast.
    step = max(1, min(pixels.shape) // _SAMPLES_A_SIDE)
    greys = pixels[::step, ::step][_without_rim(inside[::step, ::step])]
    darkest = greys.min()
    return Frame(np.where(inside, pixels.clip(darkest, greys.max()), darkest), box)


def _without_rim(field: Mask) -> Mask:
    """The field is convex, so a point is well inside if four points around it are inside."""
    reach = min(field.shape) // 50
    padded = np.pad(field, reach)
    ends = (slice(None, -2 * reach or None), slice(2 * reach, None))
    core: Mask = np.all([padded[rows, columns] for rows in ends for columns in ends], axis=0)
    return core
