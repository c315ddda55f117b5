"""Export a labeler's checkpoint as a bundle."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch

from befund import Labeler
from befund.bundle import (
    GRAPH_FILE,
    TOKENIZER_FILE,
    KnownAnswer,
    seal,
    write_manifest,
)
from befund.files import staged
from befund.neural.heads import Floats
from befund.neural.labeler import NeuralLabeler
from befund.neural.windows import TokenIds, pad
from befund.reports.report import Report
from befund.runtime import Device, Placement
from export import graph
from export.parity import check_parity
from export.probes import KNOWN_REPORTS, PARITY_REPORTS
from training.labeler.model import LabelerCheckpoint


def export_labeler(
    checkpoint: LabelerCheckpoint,
    folder: Path,
    name: str,
    version: str,
    reports: Sequence[str] = (),
) -> float:
    """Write the bundle if it agrees with PyTorch, and return the largest difference.

    `reports` join the built-in ones in that check, and are not stored.
    """
    pytorch = checkpoint.labeler()
    card = checkpoint.card
    texts = (*PARITY_REPORTS, *reports)
    windows = list({w.ids: None for text in texts for w in pytorch.cutter.cut(Report(text))})
    with staged(folder) as draft:
        draft.mkdir()
        _write_graph(checkpoint, windows[:3], draft / GRAPH_FILE)
        checkpoint.tokenizer.save(str(draft / TOKENIZER_FILE), pretty=False)
        onnx = NeuralLabeler.from_bundle(draft, card, Placement(Device.CPU))
        difference = check_parity(partial(_run, pytorch), partial(_run, onnx), windows)
        manifest = seal(draft, name, version, card)
        write_manifest(draft, manifest.model_copy(update={"known_answers": _answers(draft)}))
    return difference


def _write_graph(checkpoint: LabelerCheckpoint, sample: Sequence[TokenIds], path: Path) -> None:
    batch = pad(sample, checkpoint.card.reading.pad_id)
    inputs = {name: torch.from_numpy(array) for name, array in batch.items()}
    config = checkpoint.model.encoder.config
    traced = graph.trace(checkpoint.model, inputs, ["batch", "tokens"], ["logits"])
    graph.save(graph.fuse_transformer(traced, config.num_attention_heads, config.hidden_size), path)


def _run(labeler: NeuralLabeler, windows: Sequence[TokenIds]) -> Floats:
    return labeler.heads.probabilities(labeler.engine(pad(windows, labeler.cutter.reading.pad_id)))


def _answers(bundle: Path) -> tuple[KnownAnswer, ...]:
    results = Labeler(bundle, device=Device.CPU).label_many(KNOWN_REPORTS)
    return tuple(
        KnownAnswer(text=text, labels=result.labels)
        for text, result in zip(KNOWN_REPORTS, results, strict=True)
    )
