"""Hold an ONNX graph to the PyTorch model that it came from."""

from collections.abc import Callable, Sequence

import numpy as np

from befund.errors import BefundError
from befund.neural.heads import Floats

type Probabilities[Input] = Callable[[Sequence[Input]], Floats]
TOLERANCE = 1e-4


def check_parity[Input](
    pytorch: Probabilities[Input], onnx: Probabilities[Input], inputs: Sequence[Input]
) -> float:
    """The largest difference in a probability, if it is within the tolerance."""
    difference = largest_difference(pytorch, onnx, inputs)
    # Written so that NaN fails.
    if not difference <= TOLERANCE:
        raise BefundError(
            f"ONNX disagrees with PyTorch: a probability differs by {difference:.2g}, and "
            f"{TOLERANCE:g} is allowed. No bundle was written."
        )
    return difference


def largest_difference[Input](
    expected: Probabilities[Input],
    found: Probabilities[Input],
    inputs: Sequence[Input],
    batch_sizes: Sequence[int] = (1, 3, 16),
) -> float:
    """`expected` sees each input alone, so that padding and batch mates cannot hide behind an
    equal fault on both sides.
    """
    alone = np.concatenate([expected([one]) for one in inputs])
    batched = [
        np.concatenate([found(inputs[i : i + size]) for i in range(0, len(inputs), size)])
        for size in batch_sizes
    ]
    return float(np.abs(np.stack(batched) - alone).max())
