"""Turn a PyTorch module into an ONNX graph."""

import io
import logging
import warnings
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import onnx
import torch
from onnxruntime.transformers.fusion_options import FusionOptions
from onnxruntime.transformers.optimizer import optimize_by_fusion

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


def fuse_transformer(model: onnx.ModelProto, heads: int, width: int) -> onnx.ModelProto:
    """ONNX Runtime's transformer fusions. They hold on any device, unlike a session's own."""
    options = FusionOptions("bert")
    # That fusion fails on a normalisation with no bias.
    norms = [node for node in model.graph.node if node.op_type == "LayerNormalization"]
    options.enable_skip_layer_norm = all(len(node.input) == 3 for node in norms)
    logging.disable(logging.WARNING)
    try:
        # It prints where it cannot infer a shape, and then rightly leaves that part unfused.
        with redirect_stdout(io.StringIO()):
            fused: onnx.ModelProto = optimize_by_fusion(model, "bert", heads, width, options).model
    finally:
        logging.disable(logging.NOTSET)
    return fused


def save(model: onnx.ModelProto, path: Path) -> None:
    graph = model.graph
    # The exporter notes stack traces, with the exporting machine's paths.
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.value_info]
    for part in parts:
        del part.metadata_props[:]
    size = sum(len(tensor.raw_data) for tensor in graph.initializer)
    is_large = size > _MAX_SINGLE_FILE_BYTES
    onnx.save(model, path, save_as_external_data=is_large, location=f"{path.name}.data")
