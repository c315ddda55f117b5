"""Export a classifier's checkpoint as a bundle."""

import copy
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch

from befund import Classifier
from befund.bundle import (
    CHECKPOINT_FOLDER,
    GRAPH_FILE,
    KNOWN_IMAGE_FILE,
    KnownScores,
    seal,
    write_manifest,
)
from befund.errors import BefundError
from befund.files import staged
from befund.images.crops import cut_crops, scale
from befund.images.framing import Framing
from befund.images.grey import Film
from befund.images.phantom import draw_phantom
from befund.images.reading import read_radiograph
from befund.images.status import ImageError
from befund.runtime import Device, Graph, Placement
from export import graph
from export.cuda import add_cuda_graph
from export.parity import check_parity
from training.classifier.model import ClassifierCheckpoint, ClassifierModel

_CROPS_OF_EACH_FILM = 3
_MOST_PHANTOMS = 32


def export_classifier(
    checkpoint: ClassifierCheckpoint,
    folder: Path,
    name: str,
    version: str,
    films: Sequence[Film] = (),
) -> float:
    """Write the bundle if it agrees with PyTorch, and return the largest difference.

    `films` join drawn ones in that check, and are not stored.
    """
    model, settings = checkpoint.model, checkpoint.card.preprocessing
    drawn = [draw_phantom(seed, pneumothorax=bool(seed % 2)) for seed in range(4)]
    crops = [
        crop
        for film in (*map(read_radiograph, drawn), *films)
        for crop in cut_crops(scale(film, settings), settings)[-_CROPS_OF_EACH_FILM:]
    ]
    with staged(folder) as draft:
        draft.mkdir()
        sample = {"crops": torch.from_numpy(np.stack(crops[:2]))}
        traced = graph.trace(_pooling_first(model), sample, ["crop"], ["probabilities", "maps"])
        graph.save(traced, draft / GRAPH_FILE)
        exported = Graph(draft / GRAPH_FILE, Placement(Device.CPU))
        difference = check_parity(
            lambda batch: _comparable(*model.run({"crops": np.stack(batch)})),
            lambda batch: _comparable(*exported.run({"crops": np.stack(batch)})),
            crops,
        )
        in_float16 = add_cuda_graph(
            draft / GRAPH_FILE, lambda own, batch: own.run({"crops": np.stack(batch)})[0], crops
        )
        card = checkpoint.card.model_copy(update={"quality": checkpoint.card.quality | in_float16})
        known_image = _scorable_phantom(checkpoint)
        checkpoint.copy_segmenter(draft)
        (draft / KNOWN_IMAGE_FILE).write_bytes(known_image)
        checkpoint.save(draft / CHECKPOINT_FOLDER)
        manifest = seal(draft, name, version, card)
        scores = Classifier(draft, device=Device.CPU).classify(known_image).findings
        known = KnownScores(probabilities={name: s.probability for name, s in scores.items()})
        write_manifest(draft, manifest.model_copy(update={"known_answers": (known,)}))
    return difference


def _pooling_first(model: ClassifierModel) -> ClassifierModel:
    """A transition's convolution and pooling commute, and pooling first leaves a quarter to do."""
    lean = copy.deepcopy(model)
    for name, layer in model.features.named_children():
        if name.startswith("transition"):
            norm, relu, convolution, pooling = layer.children()
            lean.features.add_module(name, torch.nn.Sequential(norm, relu, pooling, convolution))
    return lean


def _scorable_phantom(checkpoint: ClassifierCheckpoint) -> bytes:
    """The server proves itself on a drawn film, which must pass the lung crop."""
    framing = Framing(checkpoint.card.preprocessing, checkpoint.segmenter)
    for phantom in map(draw_phantom, range(_MOST_PHANTOMS)):
        with suppress(ImageError):
            framing(read_radiograph(phantom))
            return phantom
    raise BefundError(
        "The model's segmenter finds no lungs on any drawn film. No bundle was written."
    )


def _comparable(probabilities: Film, maps: Film) -> Film:
    """The maps are held to the same tolerance, relative to their peak."""
    flat = maps.reshape(len(maps), -1)
    return np.hstack([probabilities, flat / np.abs(flat).max(axis=1, keepdims=True).clip(min=1)])
