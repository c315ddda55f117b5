"""Check that Optimum loads a labeler's bundle, and make Optimum's own exports of a BERT labeler.

Optimum holds transformers at an old release, so this runs in an environment of its own, without
befund, and only on bundles that you trust:

    python -m venv runs/optimum && runs/optimum/bin/pip install "optimum-onnx[onnxruntime]==0.1.0"
    runs/optimum/bin/python benchmarks/optimum_peer.py BUNDLE runs/peer
    befund bench BUNDLE --graph runs/peer/optimum-int8.onnx --graph runs/peer/optimum-o2-int8.onnx
"""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_OFFLINE"] = "1"

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
import transformers
from onnxruntime.quantization import quantize_dynamic
from optimum.exporters.onnx import onnx_export_from_model
from optimum.onnxruntime import (
    AutoOptimizationConfig,
    AutoQuantizationConfig,
    ORTModelForSequenceClassification,
    ORTOptimizer,
    ORTQuantizer,
)
from safetensors.torch import load_file
from tokenizers import Tokenizer


def check_loading(bundle: Path) -> None:
    text = json.loads((bundle / "bundle.json").read_bytes())["known_answers"][0]["text"]
    ids = np.array([Tokenizer.from_file(str(bundle / "tokenizer.json")).encode(text).ids])
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
    model = ORTModelForSequenceClassification.from_pretrained(bundle, file_name="model.onnx")
    session = onnxruntime.InferenceSession(bundle / "model.onnx")
    difference = np.abs(model(**inputs).logits - session.run(None, inputs)[0]).max()
    if not difference < 1e-4:
        sys.exit(f"Optimum's logits differ from ONNX Runtime's by {difference}.")
    print(f"optimum.onnxruntime loads {bundle}. Its logits differ by {difference:.1e}.")


def as_sequence_classifier(checkpoint: Path) -> Any:
    """The same function in the class that Optimum exports. Its pooler is made to do nothing."""
    weights = load_file(checkpoint / "model.safetensors")
    labels, width = weights["heads.weight"].shape
    config = transformers.BertConfig.from_pretrained(checkpoint, num_labels=labels)
    model: Any = transformers.BertForSequenceClassification(config)
    model.bert.pooler.activation = torch.nn.Identity()
    renamed = {
        name.replace("encoder.", "bert.", 1).replace("heads.", "classifier."): tensor
        for name, tensor in weights.items()
    }
    pooler = {"weight": torch.eye(width), "bias": torch.zeros(width)}
    model.load_state_dict(renamed | {f"bert.pooler.dense.{k}": v for k, v in pooler.items()})
    return model.eval()


def write_exports(checkpoint: Path, output: Path) -> None:
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        plain, fused, quantized = (Path(name) / step for step in ("plain", "fused", "quantized"))
        model = as_sequence_classifier(checkpoint)
        onnx_export_from_model(model, plain, task="text-classification", do_validation=False)
        ORTOptimizer.from_pretrained(plain).optimize(AutoOptimizationConfig.O2(), fused)
        settings = AutoQuantizationConfig.avx512_vnni(is_static=False)
        ORTQuantizer.from_pretrained(plain).quantize(settings, quantized)
        # Optimum's quantizer fails on its own fused graph, for want of this option.
        quantize_dynamic(
            next(fused.glob("*.onnx")),
            output / "optimum-o2-int8.onnx",
            extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
        )
        for folder, title in ((fused, "optimum-o2"), (quantized, "optimum-int8")):
            shutil.move(next(folder.glob("*.onnx")), output / f"{title}.onnx")
    print(f"Wrote three graphs to {output}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("output", type=Path, nargs="?", help="For Optimum's exports of a BERT.")
    arguments = parser.parse_args()
    check_loading(arguments.bundle)
    if arguments.output:
        write_exports(arguments.bundle / "checkpoint", arguments.output)
