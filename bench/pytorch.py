"""A bundle's model in PyTorch, and its plain exports."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch
from onnxruntime.quantization import quantize_dynamic

from befund.bundle import checkpoint_of, open_bundle
from befund.runtime import Placement
from bench.contenders import Contender, Engine
from export import graph


def pytorch_engine(
    contender: Contender, placement: Placement
) -> Callable[[Mapping[str, Any]], list[Any]]:
    torch.set_num_threads(placement.threads)
    model: Any = _model_of(contender.bundle).to(placement.device.value)
    if contender.engine is Engine.COMPILED:
        # Reports vary in length; crops do not.
        model = torch.compile(model, dynamic=open_bundle(contender.bundle).card.kind == "labeler")

    @torch.inference_mode()
    def run(inputs: Mapping[str, Any]) -> list[Any]:
        result = model(
            **{k: torch.tensor(v, device=placement.device.value) for k, v in inputs.items()}
        )
        return [each.cpu().numpy() for each in (result if isinstance(result, tuple) else [result])]

    return run


def write_plain_graph(bundle: Path, path: Path) -> None:
    card, model = open_bundle(bundle).card, _model_of(bundle)
    if card.kind == "labeler":
        from export.labeler import write_graph

        write_graph(model, card.reading.pad_id, path)
    else:
        assert card.kind == "classifier"
        size = card.preprocessing.crop_size
        sample = {"crops": torch.zeros(2, 1, size, size)}
        graph.save(graph.trace(model, sample, ["crop"], ["probabilities", "maps"]), path)


def write_plain_int8(plain: Path, path: Path) -> None:
    with graph.quiet_tools():
        quantize_dynamic(plain, path, op_types_to_quantize=["MatMul"])


def _model_of(bundle: Path) -> torch.nn.Module:
    """Imported by kind, so that one's libraries do not count in the other's memory."""
    if open_bundle(bundle).card.kind == "labeler":
        from training.labeler.model import LabelerCheckpoint

        return LabelerCheckpoint.load(checkpoint_of(bundle)).model
    from training.classifier.model import ClassifierCheckpoint

    return ClassifierCheckpoint.load(checkpoint_of(bundle)).with_exact_ten_crop().model
