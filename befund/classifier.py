"""The one way from a radiograph to scores, for the command, the Python API and the server."""

from dataclasses import replace
from pathlib import Path

from befund.bundle import GRAPH_FILE, open_bundle
from befund.cards import DEMO_NOTICE, Finding
from befund.errors import BefundError
from befund.images.crops import cut_crops, scale
from befund.images.grey import Film
from befund.images.heatmap import draw_heatmaps, merge_maps
from befund.images.status import ImageError
from befund.results import FindingScore, ScoredImage
from befund.runtime import Device, Graph, Placement


class Classifier:
    """Scores frontal chest radiographs. `model` is a bundle folder."""

    def __init__(
        self, model: str | Path, *, device: str = Device.AUTO, gpu_index: int = 0, threads: int = 0
    ) -> None:
        manifest = open_bundle(Path(model))
        if manifest.card.kind != "classifier":
            raise BefundError(f"{model} is a report labeler, not an image classifier.")
        placement = Placement(Device.named(device), gpu_index, threads)
        self._card = manifest.card
        self._graph = Graph(Path(model) / GRAPH_FILE, placement)
        self.name, self.version, self.device = manifest.name, manifest.version, self._graph.device
        self.findings = tuple(finding.name for finding in self._card.findings)
        self.thresholds = {finding.name: finding.threshold for finding in self._card.findings}
        self.is_demo = self._card.demo

    def classify(self, image: str | Path | bytes, *, heatmap: bool = False) -> ScoredImage:
        """`image` is a file's path or content. A bad image gets a status, and raises nothing."""
        # Imported here, as pydicom would add a third to the start of `befund label`.
        from befund.images.reading import read_radiograph

        try:
            film = read_radiograph(image if isinstance(image, bytes) else Path(image))
        except ImageError as error:
            result = ScoredImage({}, error.status, str(error))
        else:
            result = self._score(film, heatmap)
        return replace(result, notice=DEMO_NOTICE) if self.is_demo else result

    def _score(self, film: Film, heatmap: bool) -> ScoredImage:
        settings = self._card.preprocessing
        scaled = scale(film, settings)
        probabilities, maps = self._graph.run({"crops": cut_crops(scaled, settings)})
        means = zip(self._card.findings, probabilities.mean(axis=0).tolist(), strict=True)
        scores = {finding.name: _decide(finding, mean) for finding, mean in means}
        if not heatmap:
            return ScoredImage(scores)
        merged = [merge_maps(own, scaled.shape, settings) for own in maps.swapaxes(0, 1)]
        mark = "DEMO  " if self.is_demo else ""
        captions = [f"{mark}{name}: {score.probability:.2f}" for name, score in scores.items()]
        return ScoredImage(scores, heatmap_png=draw_heatmaps(film, merged, captions, settings))


def _decide(finding: Finding, mean: float) -> FindingScore:
    probability = finding.calibrate(mean)
    positive = None if finding.threshold is None else probability >= finding.threshold
    return FindingScore(probability, finding.threshold, positive, mean)
