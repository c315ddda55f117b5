"""Turn a PyTorch module into an ONNX graph."""

import copy
import io
import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import onnx
import torch
from onnxruntime.transformers.float16 import DEFAULT_OP_BLOCK_LIST, convert_float_to_float16
from onnxruntime.transformers.onnx_model import OnnxModel

# Protocol buffers end at 2 GB; a larger model keeps its weights in a second file.
_MAX_SINGLE_FILE_BYTES = 1_900_000_000
_OPSET = 20


def trace(
    module: torch.nn.Module,
    inputs: Mapping[str, torch.Tensor],
    free_axes: Sequence[str],
    outputs: Sequence[str],
) -> onnx.ModelProto:
    """`free_axes` names the leading axes of each input, which may have any size."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module.eval(),
            kwargs=dict(inputs),
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_shapes={name: dict(enumerate(free_axes)) for name in inputs},
            opset_version=_OPSET,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    return model


@contextmanager
def quiet_tools() -> Iterator[None]:
    """ONNX Runtime's tools log and print advice that does not apply to these graphs."""
    logging.disable(logging.WARNING)
    try:
        with redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)


def in_float16(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy for CUDA. Its inputs and outputs keep their types."""
    exact = [*DEFAULT_OP_BLOCK_LIST, "ReduceLogSumExp", "ReduceMean", "Sigmoid"]
    with quiet_tools():
        half = convert_float_to_float16(
            copy.deepcopy(model), keep_io_types=True, op_block_list=exact, disable_shape_infer=True
        )
    sorter = OnnxModel(half)
    sorter.topological_sort()
    converted: onnx.ModelProto = sorter.model
    return converted


def save(model: onnx.ModelProto, path: Path) -> None:
    graph = model.graph
    # The exporter notes stack traces, with the exporting machine's paths.
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.value_info]
    for part in parts:
        del part.metadata_props[:]
    size = sum(len(tensor.raw_data) for tensor in graph.initializer)
    is_large = size > _MAX_SINGLE_FILE_BYTES
    onnx.save(model, path, save_as_external_data=is_large, location=_second_file(path).name)


def has_second_file(path: Path) -> bool:
    return _second_file(path).exists()


def _second_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.data")
