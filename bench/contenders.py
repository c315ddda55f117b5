"""Who is compared, and how each is loaded. All share befund's pre- and post-processing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from befund import Classifier, Labeler
from befund.bundle import open_bundle
from befund.labeler import RULES
from befund.runtime import Placement

# A report's text or an image file's content.
Item = str | bytes
# A state or a probability for each class. Empty, if the model refused the item.
Answer = dict[str, Any]
Model = Callable[[Sequence[Any]], list[Answer]]


class Engine(StrEnum):
    EAGER = "eager"
    COMPILED = "compiled"
    ONNX = "onnx"
    ONNX_INT8 = "onnx-int8"
    RULES = "rules"
    BEFUND = "befund"


TITLES = {
    Engine.EAGER: "PyTorch eager",
    Engine.COMPILED: "torch.compile",
    Engine.ONNX: "plain ONNX",
    Engine.ONNX_INT8: "plain ONNX int8",
    Engine.RULES: "rules",
    Engine.BEFUND: "befund",
}


@dataclass(frozen=True)
class Contender:
    title: str
    engine: Engine
    bundle: Path
    # For the ONNX engines.
    graph: Path | None = None

    def load(self, placement: Placement) -> Model:
        if self.engine is Engine.RULES:
            return labelling(Labeler(RULES))
        if self.engine is not Engine.BEFUND:
            from bench.stock import load_stock

            return load_stock(self, placement)
        options: dict[str, Any] = vars(placement)
        if open_bundle(self.bundle).card.kind == "labeler":
            return labelling(Labeler(self.bundle, **options))
        return scoring(Classifier(self.bundle, **options).classify)


def labelling(labeler: Labeler) -> Model:
    return lambda texts: [
        result.labels if result.status == "ok" else {} for result in labeler.label_many(texts)
    ]


def scoring(classify: Callable[[bytes], Any]) -> Model:
    return lambda images: [
        {name: score.uncalibrated_probability for name, score in classify(image).findings.items()}
        for image in images
    ]
