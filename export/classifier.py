"""Export a classifier's checkpoint as a bundle."""

from collections.abc import Sequence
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
from befund.files import staged
from befund.images.crops import cut_crops, scale
from befund.images.grey import Film
from befund.images.phantom import draw_phantom
from befund.images.reading import read_radiograph
from befund.runtime import Device, Graph, Placement
from export import graph
from export.parity import check_parity
from training.classifier.model import ClassifierCheckpoint

_CROPS_OF_EACH_FILM = 3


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
        graph.save(
            graph.trace(model, sample, ["crop"], ["probabilities", "maps"]), draft / GRAPH_FILE
        )
        session = Graph(draft / GRAPH_FILE, Placement(Device.CPU)).session

        @torch.no_grad()
        def pytorch(batch: Sequence[Film]) -> Film:
            return _comparable(*(out.numpy() for out in model(torch.from_numpy(np.stack(batch)))))

        difference = check_parity(
            pytorch,
            lambda batch: _comparable(*session.run(None, {"crops": np.stack(batch)})),
            crops,
        )
        (draft / KNOWN_IMAGE_FILE).write_bytes(drawn[0])
        checkpoint.save(draft / CHECKPOINT_FOLDER)
        manifest = seal(draft, name, version, checkpoint.card)
        scores = Classifier(draft, device=Device.CPU).classify(drawn[0]).findings
        known = KnownScores(probabilities={name: s.probability for name, s in scores.items()})
        write_manifest(draft, manifest.model_copy(update={"known_answers": (known,)}))
    return difference


def _comparable(probabilities: Film, maps: Film) -> Film:
    """The maps are held to the same tolerance, relative to their peak."""
    flat = maps.reshape(len(maps), -1)
    return np.hstack([probabilities, flat / np.abs(flat).max(axis=1, keepdims=True).clip(min=1)])
