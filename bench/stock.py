"""The stock engines: PyTorch and ONNX Runtime, as they come.

They get befund's batches, sorted by length, so the gain of that is not counted as ours.
A fast ten-crop model runs in them as exact ten-crop, since that is what it replaces.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from befund import Labeler
from befund.bundle import TOKENIZER_FILE, open_bundle
from befund.images.scoring import SEGMENTER_FILE, FilmScorer
from befund.neural.batches import batching_for
from befund.neural.labeler import NeuralLabeler
from befund.runtime import Device, Placement
from bench.contenders import Contender, Model, labelling, scoring

Run = Callable[[Mapping[str, Any]], list[Any]]


def load_stock(contender: Contender, placement: Placement) -> Model:
    if contender.graph:
        run = _onnx(contender.graph, placement)
    else:
        # Not at the top, where it would count in the memory of the ONNX engines.
        from bench.pytorch import pytorch_engine

        run = pytorch_engine(contender, placement)
    card = open_bundle(contender.bundle).card
    if card.kind == "labeler":
        tokenizer = Tokenizer.from_file(str(contender.bundle / TOKENIZER_FILE))
        batching = batching_for(card.model_copy(update={"precision": "float32"}), placement.device)
        reader = NeuralLabeler(card, tokenizer, lambda inputs: run(inputs)[0], batching)
        return labelling(Labeler.around(reader, contender.title))
    assert card.kind == "classifier"
    if card.preprocessing.crops == "fast_ten":
        exact = card.preprocessing.model_copy(update={"crops": "ten"})
        card = card.model_copy(update={"preprocessing": exact})
    return scoring(FilmScorer(card, run, contender.bundle / SEGMENTER_FILE).classify)


def _onnx(graph: Path, placement: Placement) -> Run:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = placement.threads
    provider = "CPUExecutionProvider"
    if placement.device is Device.CUDA:
        onnxruntime.preload_dlls()
        provider = "CUDAExecutionProvider"
    session = onnxruntime.InferenceSession(graph, options, [provider], enable_fallback=0)
    if provider not in session.get_providers():
        raise RuntimeError(f"{provider} did not load")
    # Optimum's exports of BERT ask for these too.
    wants_types = any(each.name == "token_type_ids" for each in session.get_inputs())

    def run(inputs: Mapping[str, Any]) -> list[Any]:
        types = {"token_type_ids": np.zeros_like(inputs["input_ids"])} if wants_types else {}
        return list(session.run(None, {**inputs, **types}))

    return run
