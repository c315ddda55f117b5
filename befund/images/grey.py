"""Stored samples to grey values from 0 (black) to 1 (white)."""

import numpy as np
from numpy.typing import NDArray

from befund.images.status import ImageError, ImageStatus

# Leaves room for a scanned film's blue base, and for coloured marks.
_MOST_TINT = 0.15
_STRIP_ROWS = 16
Film = NDArray[np.float32]
Samples = NDArray[np.integer]
Mask = NDArray[np.bool_]


def strips(samples: Samples) -> list[slice]:
    """Working through a film in these keeps the intermediate arrays in the processor's cache."""
    return [slice(top, top + _STRIP_ROWS) for top in range(0, len(samples), _STRIP_ROWS)]


def luminance(samples: Samples) -> Samples:
    """ITU-R BT.601, rounded, so that a grey film stored as RGB keeps its exact values."""
    planes = np.moveaxis(samples[..., :3], 2, 0)
    sample = planes[:, ::8, ::8].astype(np.float32, order="C")
    if np.ptp(sample, axis=0).mean() > _MOST_TINT * sample.max():
        raise ImageError(ImageStatus.NOT_RADIOGRAPH, "The image is in colour.")
    grey = np.empty(samples.shape[:2], samples.dtype)
    for rows in strips(samples):
        red, green, blue = planes[:, rows].astype(np.float32, order="C")
        grey[rows] = np.rint(0.299 * red + 0.587 * green + 0.114 * blue)
    return grey


def white_level(samples: Samples) -> int:
    """The top of the bit depth in use: 16-bit files often hold 10, 12 or 14 bits."""
    return int(2 ** max(8, int(samples.max()).bit_length()) - 1)
