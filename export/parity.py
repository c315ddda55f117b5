"""Hold an ONNX graph to the PyTorch model that it came from."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from befund.errors import BefundError
from befund.neural.heads import Floats

Input = TypeVar("Input")
Probabilities = Callable[[Sequence[Input]], Floats]
TOLERANCE = 1e-4
_BATCH_SIZES = (1, 3, 16)


def check_parity(
    pytorch: Probabilities[Input], onnx: Probabilities[Input], inputs: Sequence[Input]
) -> float:
    """The largest difference in a probability. PyTorch sees each input alone, so that padding and
    batch mates cannot hide behind an equal fault on both sides.
    """
    expected = np.concatenate([pytorch([one]) for one in inputs])
    largest = 0.0
    for size in _BATCH_SIZES:
        found = np.concatenate([onnx(inputs[i : i + size]) for i in range(0, len(inputs), size)])
        difference = float(np.abs(found - expected).max())
        # Written so that NaN fails.
        if not difference <= TOLERANCE:
            raise BefundError(
                f"ONNX disagrees with PyTorch: in batches of {size}, a probability differs by "
                f"{difference:.2g}, and {TOLERANCE:g} is allowed. No bundle was written."
            )
        largest = max(largest, difference)
    return largest
