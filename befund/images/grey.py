"""Stored samples to grey values from 0 (black) to 1 (white)."""

import numpy as np
from numpy.typing import NDArray

from befund.images.status import ImageError, ImageStatus

# Leaves room for a scanned film's blue base, and for coloured marks.
_MOST_TINT = 0.15
Film = NDArray[np.float32]
Samples = NDArray[np.integer]


def luminance(samples: Samples) -> Samples:
    """ITU-R BT.601, rounded, so that a grey film stored as RGB keeps its exact values."""
    sample = samples[::8, ::8, :3].astype(np.float32)
    if np.ptp(sample, axis=-1).mean() > _MOST_TINT * sample.max():
        raise ImageError(ImageStatus.NOT_RADIOGRAPH, "The image is in colour.")
    weights = np.array([0.299, 0.587, 0.114], dtype=np.float32)
    grey: Samples = np.rint(samples[..., :3] @ weights).astype(samples.dtype)
    return grey


def white_level(samples: Samples) -> int:
    """The top of the bit depth in use: 16-bit files often hold 10, 12 or 14 bits."""
    return int(2 ** max(8, int(samples.max()).bit_length()) - 1)
