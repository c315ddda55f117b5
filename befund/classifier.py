"""The one way from a radiograph to scores, for the command, the Python API and the server."""

from pathlib import Path

from befund.bundle import GRAPH_FILE, open_bundle
from befund.errors import BefundError
from befund.images.scoring import SEGMENTER_FILE, FilmScorer
from befund.results import ScoredImage
from befund.runtime import Device, Graph, Placement


class Classifier:
    """Scores frontal chest radiographs. `model` is a bundle folder."""

    def __init__(
        self, model: str | Path, *, device: str = Device.AUTO, gpu_index: int = 0, threads: int = 0
    ) -> None:
        folder = Path(model)
        manifest = open_bundle(folder)
        card = manifest.card
        if card.kind != "classifier":
            raise BefundError(f"{model} is a {card.kind}, not an image classifier.")
        graph = Graph(folder / GRAPH_FILE, Placement(Device.named(device), gpu_index, threads))
        self._scorer = FilmScorer(card, graph.run, folder / SEGMENTER_FILE)
        self.name, self.version, self.device = manifest.name, manifest.version, graph.device
        self.findings = tuple(finding.name for finding in card.findings)
        self.thresholds = {finding.name: finding.threshold for finding in card.findings}
        self.is_demo = card.demo

    def classify(self, image: str | Path | bytes, *, heatmap: bool = False) -> ScoredImage:
        """`image` is a file's path or content. A bad image gets a status, and raises nothing."""
        return self._scorer.classify(image, heatmap=heatmap)
