"""The segmenter's settings."""

from typing import Self

from pydantic import Field, PositiveInt, model_validator

from training.recipe import Schedule

SEGMENTER_RECIPE = "lung-fields"


class SegmenterRecipe(Schedule):
    size: int = Field(ge=32, le=1024)
    # The channels at each level. Each level halves the side.
    widths: tuple[PositiveInt, ...] = Field(min_length=2)
    validation_fraction: float = Field(gt=0, lt=1)
    test_fraction: float = Field(ge=0, lt=1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.size % 2 ** len(self.widths):
            raise ValueError(f"size must be a multiple of {2 ** len(self.widths)} for these widths")
        return self
