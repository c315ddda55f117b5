"""Export a labeler's checkpoint as a bundle."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch

from befund import Labeler
from befund.bundle import (
    CHECKPOINT_FOLDER,
    GRAPH_FILE,
    TOKENIZER_FILE,
    KnownAnswer,
    seal,
    write_manifest,
)
from befund.cards import LabelerCard
from befund.cli.options import messages
from befund.files import staged
from befund.neural.batches import TokenIds, equal_lengths, has_fixed_scales, pad
from befund.neural.heads import Floats, Heads
from befund.neural.labeler import Engine, NeuralLabeler
from befund.reports.report import Report
from befund.runtime import Device, Graph, Placement, cuda_graph_of
from export import graph, quantization
from export.cuda import add_cuda_graph
from export.lean import lean_form
from export.parity import check_parity
from export.probes import KNOWN_REPORTS, PARITY_REPORTS
from export.samples import FEWEST_REPORTS, NO_SAMPLE, Sample
from training.labeler.model import LabelerCheckpoint

_OWN_REPORTS_FOR_PARITY = 16


def export_labeler(
    checkpoint: LabelerCheckpoint,
    folder: Path,
    name: str,
    version: str,
    sample: Sample = NO_SAMPLE,
) -> float:
    """Write the bundle if it agrees with PyTorch, and return the largest difference.

    The sample is not stored.
    """
    pytorch, card = checkpoint.labeler(), checkpoint.card
    windows = _windows(pytorch, (*PARITY_REPORTS, *sample.texts[:_OWN_REPORTS_FOR_PARITY]))

    def run(loaded: Graph, batch: Sequence[TokenIds]) -> Floats:
        return _probabilities(card, lambda inputs: loaded.run(inputs)[0], batch)

    with staged(folder) as draft:
        checkpoint.save(draft / CHECKPOINT_FOLDER)
        # Optimum's loader wants the encoder's configuration beside the graph.
        checkpoint.model.encoder.config.save_pretrained(draft)
        checkpoint.tokenizer.save(str(draft / TOKENIZER_FILE), pretty=False)
        write_graph(lean_form(checkpoint), card.reading.pad_id, draft / GRAPH_FILE)
        difference = check_parity(
            partial(_probabilities, card, pytorch.engine),
            partial(run, Graph(draft / GRAPH_FILE, Placement(Device.CPU))),
            windows,
        )
        quality = card.quality | add_cuda_graph(draft / GRAPH_FILE, run, windows)
        card = _in_int8_if_it_holds(draft, card.model_copy(update={"quality": quality}), sample)
        manifest = seal(draft, name, version, card)
        write_manifest(draft, manifest.model_copy(update={"known_answers": _answers(draft)}))
    return difference


def write_graph(model: torch.nn.Module, pad_id: int, path: Path) -> None:
    example = pad([(1, 2, 3, 4, 5), (1, 2, 3), (1, 2)], pad_id)
    inputs = {name: torch.from_numpy(array) for name, array in example.items()}
    graph.save(graph.trace(model, inputs, ["batch", "tokens"], ["logits"]), path)


def _windows(labeler: NeuralLabeler, texts: Sequence[str]) -> list[TokenIds]:
    cut = labeler.cutter.cut_all(list(map(Report, texts)))
    return list(dict.fromkeys(window.ids for own in cut for window in own))


def _probabilities(card: LabelerCard, engine: Engine, windows: Sequence[TokenIds]) -> Floats:
    return Heads(card.label_set).probabilities(engine(pad(windows, card.reading.pad_id)))


def _in_int8_if_it_holds(bundle: Path, card: LabelerCard, sample: Sample) -> LabelerCard:
    path, kept = bundle / GRAPH_FILE, bundle / "float32.onnx"
    if len(sample.texts) < FEWEST_REPORTS or graph.has_second_file(path):
        messages.print(
            f"The CPU will run in float32. Give --check-on {FEWEST_REPORTS} or more "
            "of your reports to try int8, which is about three times as fast."
        )
        return card
    exact = _labeler(bundle, card)
    calibration = None
    if has_fixed_scales(card):
        # The second half shows whether scales from the first hold on other text.
        texts = (*PARITY_REPORTS, *sample.texts[: len(sample.texts) // 2])
        batches = equal_lengths(sorted(_windows(exact, texts), key=len))
        calibration = (pad(batch.windows, card.reading.pad_id) for batch in batches)
    quantization.quantize(path.rename(kept), path, calibration)
    in_int8 = card.model_copy(update={"precision": "int8"})
    reports = list(map(Report, sample.texts))
    before, after = (
        [result.labels for result in labeler.label_reports(reports)]
        for labeler in (exact, _labeler(bundle, in_int8))
    )
    comparison = quantization.compare(before, after, sample.gold, card.label_set)
    figures = ", ".join(f"{name} {value:.4f}" for name, value in comparison.items())
    if not quantization.quality_holds(comparison):
        messages.print(f"The CPU will run in float32, as int8 costs too much: {figures}.")
        kept.replace(path)
        return card
    messages.print(f"The CPU will run in int8: {figures}.")
    if cuda_graph_of(path).exists():
        kept.unlink()
    else:
        kept.rename(cuda_graph_of(path))
    name = f"int8 against float32, on {len(reports):,} {'gold ' * bool(sample.gold)}reports"
    return in_int8.model_copy(update={"quality": card.quality | {name: comparison}})


def _labeler(bundle: Path, card: LabelerCard) -> NeuralLabeler:
    return NeuralLabeler.from_bundle(bundle, card, Placement(Device.CPU))


def _answers(bundle: Path) -> tuple[KnownAnswer, ...]:
    results = Labeler(bundle, device=Device.CPU).label_many(KNOWN_REPORTS)
    return tuple(
        KnownAnswer(text=text, labels=result.labels)
        for text, result in zip(KNOWN_REPORTS, results, strict=True)
    )
