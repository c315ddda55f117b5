"""Export a segmenter's checkpoint as a bundle."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from befund.bundle import CHECKPOINT_FOLDER, GRAPH_FILE, seal
from befund.files import staged
from befund.images.grey import Film
from befund.images.lungs import squeeze
from befund.images.phantom import draw_phantom
from befund.images.reading import read_radiograph
from befund.runtime import Device, Graph, Placement
from export import graph
from export.parity import check_parity
from training.segmenter.model import SegmenterCheckpoint


def export_segmenter(
    checkpoint: SegmenterCheckpoint,
    folder: Path,
    name: str,
    version: str,
    films: Sequence[Film] = (),
) -> float:
    """Write the bundle if it agrees with PyTorch, and return the largest difference.

    `films` join drawn ones in that check, and are not stored.
    """
    drawn = [read_radiograph(draw_phantom(seed)) for seed in range(4)]
    inputs = [squeeze(film, checkpoint.card.size)[None] for film in (*drawn, *films)]
    with staged(folder) as draft:
        draft.mkdir()
        sample = {"films": torch.from_numpy(np.stack(inputs[:2]))}
        graph.save(graph.trace(checkpoint.model, sample, ["film"], ["lungs"]), draft / GRAPH_FILE)
        exported = Graph(draft / GRAPH_FILE, Placement(Device.CPU))
        with torch.no_grad():
            difference = check_parity(
                lambda batch: checkpoint.model(torch.from_numpy(np.stack(batch))).numpy(),
                lambda batch: exported.run({"films": np.stack(batch)})[0],
                inputs,
            )
        checkpoint.save(draft / CHECKPOINT_FOLDER)
        seal(draft, name, version, checkpoint.card)
    return difference
