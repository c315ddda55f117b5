"""Find the lung fields with a segmenter's graph, and refuse a mask that shows no pair of lungs."""

from pathlib import Path

import numpy as np

from befund.cards import SegmenterCard
from befund.images.crops import Box, resize, stretch
from befund.images.grey import Film, Mask
from befund.images.status import ImageError, ImageStatus
from befund.runtime import Device, Graph, Placement

# The share of the mask that may lie outside its box on each side, so that specks do not count.
_SPECKS = 0.005
_LEAST_AREA = 0.04
_LEAST_FILL = 0.35
# The shorter lung's height, as a share of the box's.
_LEAST_HEIGHT = 0.4
# What the mask may cover between the lungs, as a share of the shorter one's height.
_MOST_BETWEEN = 0.6


class LungFinder:
    def __init__(self, graph_file: Path, card: SegmenterCard) -> None:
        # Always on the CPU, so that training and serving cut alike whatever their devices.
        self._graph = Graph(graph_file, Placement(Device.CPU, threads=1))
        self._size = card.size

    def probabilities(self, film: Film) -> Film:
        """For each pixel of the film, squeezed to the segmenter's square."""
        found: Film = self._graph.run({"films": squeeze(film, self._size)[None, None]})[0][0, 0]
        return found


def squeeze(film: Film, size: int) -> Film:
    small = resize(film, size, size)
    return stretch(small, small)


def lung_box(mask: Mask, shape: tuple[int, ...], margin: float) -> Box:
    """The box around the mask, on a film of that shape. Raises ImageError."""
    if mask.mean() < _LEAST_AREA:
        raise _no_lungs()
    spans = [np.quantile(at, [_SPECKS, 1 - _SPECKS]).astype(int) for at in np.nonzero(mask)]
    (top, bottom), (left, right) = spans
    if not _shows_two_lungs(mask[top : bottom + 1, left : right + 1]):
        raise _no_lungs()

    def widened(axis: int) -> slice:
        start, stop = (spans[axis] + [0, 1]) * shape[axis] / mask.shape[axis]
        extra = margin * (stop - start)
        return slice(max(round(start - extra), 0), min(round(stop + extra), shape[axis]))

    return widened(0), widened(1)


def _shows_two_lungs(boxed: Mask) -> bool:
    """With one lung missed, as a white one may be, the crop would cut off the finding."""
    if boxed.shape[1] < 3 or boxed.mean() < _LEAST_FILL:
        return False
    left, middle, right = np.array_split(boxed.mean(axis=0), 3)
    shorter = min(left.max(), right.max())
    return bool(shorter >= _LEAST_HEIGHT and middle.min() <= _MOST_BETWEEN * shorter)


def _no_lungs() -> ImageError:
    return ImageError(
        ImageStatus.NO_LUNG_FIELDS, "The segmenter found no pair of lung fields to crop to."
    )
