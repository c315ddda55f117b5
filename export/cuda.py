"""Add the graph that CUDA runs: float16, if that agrees with float32."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import onnx

from befund.cli.options import messages
from befund.errors import BefundError
from befund.neural.heads import Floats
from befund.runtime import Device, Graph, Placement, cuda_graph_of, load_where_it_works
from export import graph
from export.parity import largest_difference

FLOAT16_TOLERANCE = 0.004


def add_cuda_graph[Input](
    path: Path, run: Callable[[Graph, Sequence[Input]], Floats], inputs: Sequence[Input]
) -> dict[str, dict[str, float]]:
    """`path` is the checked float32 graph. Returns the comparison, for the card.

    Without a GPU the check sees the rounding of the weights, and not that of the arithmetic.
    """
    target = cuda_graph_of(path)
    graph.save(graph.in_float16(onnx.load(path)), target)
    exact = partial(run, Graph(path, Placement(Device.CPU)))

    def compare(place: Placement) -> tuple[float, Device]:
        half = partial(run, Graph(target, place))
        return largest_difference(exact, half, inputs, [8]), place.device

    try:
        difference, device = load_where_it_works(compare, Placement(Device.AUTO))
    except BefundError:  # It overflowed on this GPU.
        difference, device = math.inf, Device.CUDA
    if difference <= FLOAT16_TOLERANCE:
        name = f"float16 against float32, on {device}"
        return {name: {"largest difference": round(difference, 5)}}
    for file in path.parent.glob(f"{target.name}*"):
        file.unlink()
    messages.print(f"CUDA will run in float32, as float16 moves a result by {difference:.1e}.")
    return {}
