"""A model's card: all that travels with its weights, from the checkpoint into the bundle."""

import math
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from befund.labels import LabelSet

VALIDATE_NOTICE = "Validate this model on your own data before you rely on it."
DEMO_NOTICE = "DEMO: trained on generated data. Its answers say nothing about a patient."


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class _Card(Record):
    trained_on: str
    notice: str = VALIDATE_NOTICE
    # Every answer of a demo model says that it is one.
    demo: bool = False
    # Scores by the data that they were measured on.
    quality: dict[str, dict[str, float]] = Field(default_factory=dict)


class Reading(Record):
    """How a report becomes the token windows that the encoder reads."""

    unit: Literal["report", "sentence"]
    max_tokens: int
    pad_id: int
    # Whether each sentence is followed by the rules' reading of it.
    rule_hints: bool = False
    # Whether history and question are kept when a long report is cut into windows.
    keeps_context: bool = False
    # Only German text is screened for its language and for statements about the chest.
    language: str = "de"


class LabelerCard(_Card):
    kind: Literal["labeler"] = "labeler"
    label_set: LabelSet
    reading: Reading
    # What the heads read: the CLS state, or every token's.
    pooling: Literal["cls", "tokens"] = "cls"
    # What the CPU's graph computes in.
    precision: Literal["float32", "int8"] = "float32"


class SegmenterCard(_Card):
    kind: Literal["segmenter"] = "segmenter"
    # The side of the square that a film is squeezed into.
    size: int
    # The U-Net's channels at each level.
    widths: tuple[int, ...]


class LungCrop(Record):
    segmenter: SegmenterCard
    # Added on each side, as a share of the lung fields' width or height.
    margin: float


# `fast_ten` shows the network the film and its mirror, and pools ten windows of the feature maps.
Crops = Literal["ten", "fast_ten", "centre"]


class Preprocessing(Record):
    """How a radiograph becomes the crops that the network sees."""

    collimator_crop: bool = False
    lung_crop: LungCrop | None = None
    # The whole film squeezed into a square, its shorter side scaled, or its central square.
    fit: Literal["squeeze", "shorter_side", "central_square"]
    size: int
    crop_size: int
    crops: Crops
    # Whether the darkest pixel becomes 0 and the brightest 1.
    stretch: bool
    # For each input channel, on a scale of 0 to 1. The graph applies them.
    mean: tuple[float, ...]
    std: tuple[float, ...]


class Finding(Record):
    """One output. Slope and intercept are Platt scaling; the threshold applies after it."""

    name: str
    threshold: float | None = None
    slope: float = 1.0
    intercept: float = 0.0

    def calibrate(self, probability: float) -> float:
        return (1 + math.tanh((self.slope * logit(probability) + self.intercept) / 2)) / 2


def logit(probability: float) -> float:
    bounded = min(max(probability, 1e-7), 1 - 1e-7)
    return math.log(bounded / (1 - bounded))


class ClassifierCard(_Card):
    kind: Literal["classifier"] = "classifier"
    findings: tuple[Finding, ...]
    preprocessing: Preprocessing


Card = Annotated[LabelerCard | ClassifierCard | SegmenterCard, Field(discriminator="kind")]
