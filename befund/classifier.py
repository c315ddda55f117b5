"""The one way from a radiograph to scores, for the command, the Python API and the server."""

from pathlib import Path

from befund.bundle import GRAPH_FILE, KNOWN_IMAGE_FILE, KnownScores, Manifest, open_bundle
from befund.errors import BefundError, GpuError
from befund.images.scoring import SEGMENTER_FILE, FilmScorer
from befund.results import ScoredImage
from befund.runtime import Device, Graph, Placement, load_where_it_works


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
        self.name, self.version = manifest.name, manifest.version
        self.findings = tuple(finding.name for finding in card.findings)
        self.thresholds = {finding.name: finding.threshold for finding in card.findings}
        self.is_demo = card.demo

        def load(place: Placement) -> Device:
            graph = Graph(folder / GRAPH_FILE, place)
            self._scorer = FilmScorer(card, graph.run, folder / SEGMENTER_FILE)
            if place.device is Device.CUDA:
                self._check_known_answer(folder, manifest)
            return place.device

        self.device = load_where_it_works(load, Placement(Device.named(device), gpu_index, threads))

    def _check_known_answer(self, folder: Path, manifest: Manifest) -> None:
        """It warms CUDA up too. Its graph may come from a machine with no GPU to try it on."""
        for known in manifest.known_answers:
            assert isinstance(known, KnownScores)
            scores = self.classify(folder / KNOWN_IMAGE_FILE).findings
            if not known.match({name: score.probability for name, score in scores.items()}):
                raise GpuError(
                    f"On this GPU, {self.name} does not give its known answer. Use --device cpu."
                )

    def classify(self, image: str | Path | bytes, *, heatmap: bool = False) -> ScoredImage:
        """`image` is a file's path or content. A bad image gets a status, and raises nothing."""
        return self._scorer.classify(image, heatmap=heatmap)
