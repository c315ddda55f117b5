"""Score a radiograph with a classifier, whichever engine computes its probabilities."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from befund.cards import DEMO_NOTICE, ClassifierCard, Finding
from befund.images.crops import cut_crops, field_of_view, scale
from befund.images.framing import Framing
from befund.images.grey import Film
from befund.images.heatmap import draw_heatmaps, merge_maps
from befund.images.status import ImageError
from befund.results import FindingScore, ScoredImage

# From {"crops": [crop, 1, row, column]} to probabilities [crop, finding] and their maps.
Engine = Callable[[dict[str, Film]], Sequence[Film]]
# The graph of the lung crop, in a classifier's checkpoint and bundle.
SEGMENTER_FILE = "segmenter.onnx"


class FilmScorer:
    def __init__(self, card: ClassifierCard, engine: Engine, segmenter: Path | None = None) -> None:
        self.card = card
        self.engine = engine
        self.framing = Framing(card.preprocessing, segmenter)

    def classify(self, image: str | Path | bytes, *, heatmap: bool = False) -> ScoredImage:
        # Imported here, so that labelling reports loads no codec and keeps Pillow's warnings.
        from befund.images.reading import read_radiograph

        try:
            film = read_radiograph(image if isinstance(image, bytes) else Path(image))
            result = self._score(film, heatmap)
        except ImageError as error:
            result = ScoredImage({}, error.status, str(error))
        return replace(result, notice=DEMO_NOTICE) if self.card.demo else result

    def _score(self, film: Film, heatmap: bool) -> ScoredImage:
        settings = self.card.preprocessing
        frame = self.framing(film)
        scaled = scale(frame.pixels, settings)
        probabilities, maps = self.engine({"crops": cut_crops(scaled, settings)})
        means = zip(self.card.findings, probabilities.mean(axis=0).tolist(), strict=True)
        scores = {finding.name: _decide(finding, mean) for finding, mean in means}
        if not heatmap:
            return ScoredImage(scores)
        merged = [merge_maps(own, scaled.shape, settings) for own in maps.swapaxes(0, 1)]
        mark = "DEMO  " if self.card.demo else ""
        captions = [f"{mark}{name}: {score.probability:.2f}" for name, score in scores.items()]
        seen = frame.cut(field_of_view(frame.pixels, settings)).box
        return ScoredImage(scores, heatmap_png=draw_heatmaps(film, seen, merged, captions))


def _decide(finding: Finding, mean: float) -> FindingScore:
    probability = finding.calibrate(mean)
    positive = None if finding.threshold is None else probability >= finding.threshold
    return FindingScore(probability, finding.threshold, positive, mean)
