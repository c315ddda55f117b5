"""The classifier's settings."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, model_validator

from befund.cards import Crops
from befund.labels import State
from training.recipe import Schedule

CLASSIFIER_RECIPE = "wollek-2024-classifier"
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
Policy = Literal["positive", "negative", "ignore"]
_TARGETS = {"positive": 1.0, "negative": 0.0, "ignore": None}


class ClassifierRecipe(Schedule):
    # A Hugging Face model, a local file or folder, or "random".
    weights: str
    findings: tuple[str, ...] = Field(min_length=1)
    size: int = Field(le=2048)
    crop_size: int = Field(ge=64)
    crops: Crops
    collimator_crop: bool = False
    lung_crop: bool = False
    # The bundle that finds the lung fields.
    segmenter: str | None = None
    lung_margin: float = Field(0.1, ge=0, le=1)
    # Augmentation, each up to so much either way: degrees, shares of the image, and degrees.
    rotation: float = Field(0, ge=0, le=180)
    translation: float = Field(0, ge=0, lt=1)
    scaling: float = Field(0, ge=0, lt=1)
    shear: float = Field(0, ge=0, lt=90)
    # Gaussian noise, on a scale from 0 (black) to 1 (white).
    noise_mean: float = 0
    noise_std: NonNegativeFloat = 0
    # How many of the four dense blocks, with all before them, keep their weights.
    frozen_blocks: int = Field(0, ge=0, le=4)
    uncertain: Policy
    blank: Policy
    validation_fraction: float = Field(gt=0, lt=1)
    test_fraction: float = Field(ge=0, lt=1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.crop_size > self.size:
            raise ValueError("crop_size must not exceed size")
        if len({*self.findings, "id", "status"}) != len(self.findings) + 2:
            raise ValueError("findings must differ from each other, and from 'id' and 'status'")
        if self.segmenter and not self.lung_crop:
            raise ValueError("a segmenter is of use only with lung_crop")
        return self

    def target_of(self, state: State) -> float | None:
        """None leaves that finding of that image out of the loss and the scores."""
        policy = {State.UNCERTAIN: self.uncertain, State.BLANK: self.blank}
        return _TARGETS[policy.get(state, state.value)]
