"""Scale a film and cut the crops that the network sees."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from befund.cards import Preprocessing
from befund.images.grey import Film

# Rows and columns.
Box = tuple[slice, slice]


class Crop(NamedTuple):
    """`top` and `left` are in the unmirrored film."""

    top: int
    left: int
    size: int
    mirrored: bool

    @property
    def area(self) -> Box:
        return slice(self.top, self.top + self.size), slice(self.left, self.left + self.size)

    def cut(self, film: Film) -> Film:
        return film[self.area][:, ::-1] if self.mirrored else film[self.area]


def resize(film: Film, rows: int, columns: int) -> Film:
    """Bilinear with antialiasing, as torchvision resizes."""
    # Pillow takes longer to copy a full-size film than this takes to reduce it.
    if len(film) >= 4 * rows:
        film = _reduce_rows(film, rows)
    return np.asarray(Image.fromarray(film).resize((columns, rows), Image.Resampling.BILINEAR))


def _reduce_rows(film: Film, rows: int) -> Film:
    step = len(film) / rows
    reduced = np.empty((rows, film.shape[1]), np.float32)
    for row, centre in enumerate((np.arange(rows) + 0.5) * step):
        first, last = max(round(centre - step), 0), min(round(centre + step), len(film))
        weights = (step - np.abs(np.arange(first, last) + 0.5 - centre)).astype(np.float32)
        np.einsum("r,rc->c", weights / weights.sum(), film[first:last], out=reduced[row])
    return reduced


def whole(film: Film) -> Box:
    return slice(0, film.shape[0]), slice(0, film.shape[1])


def box_within(outer: Box, inner: Box) -> Box:
    """`inner` counts from the corner of `outer`, and the result from that of the film."""
    rows, columns = (
        slice(around.start + span.start, around.start + span.stop)
        for around, span in zip(outer, inner, strict=True)
    )
    return rows, columns


def field_of_view(film: Film, settings: Preprocessing) -> Box:
    if settings.fit != "central_square":
        return whole(film)
    side = min(film.shape)
    top, left = (length // 2 - side // 2 for length in film.shape)
    return slice(top, top + side), slice(left, left + side)


def scale(film: Film, settings: Preprocessing) -> Film:
    film = film[field_of_view(film, settings)]
    rows = columns = settings.size
    if settings.fit == "shorter_side":
        rows, columns = (settings.size * length // min(film.shape) for length in film.shape)
    scaled = resize(film, rows, columns)
    return stretch(scaled, film) if settings.stretch else scaled


def stretch(scaled: Film, film: Film) -> Film:
    """Makes the result the same whichever range of values the file used."""
    darkest, brightest = film.min(), film.max()
    stretched: Film = (scaled - darkest) / ((brightest - darkest) or np.float32(1))
    return stretched


def five_crops(shape: tuple[int, ...], size: int) -> list[Crop]:
    """Four corners, then the centre."""
    bottom, right = shape[0] - size, shape[1] - size
    centre = (round(bottom / 2), round(right / 2))
    places = [(0, 0), (0, right), (bottom, 0), (bottom, right), centre]
    return [Crop(top, left, size, False) for top, left in places]


def crops_of(shape: tuple[int, ...], settings: Preprocessing) -> list[Crop]:
    """What the network is run on. `ten` is torchvision's TenCrop."""
    if settings.crops == "fast_ten":
        return [Crop(0, 0, settings.size, mirrored) for mirrored in (False, True)]
    five = five_crops(shape, settings.crop_size)
    if settings.crops == "centre":
        return five[-1:]
    return five + [Crop(top, shape[1] - size - left, size, True) for top, left, size, _ in five]


def cut_crops(scaled: Film, settings: Preprocessing) -> Film:
    """[crop, 1, row, column]."""
    return np.stack([crop.cut(scaled) for crop in crops_of(scaled.shape, settings)])[:, None]
