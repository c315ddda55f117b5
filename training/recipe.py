"""Recipes: small validated files of training settings."""

import tomllib
from pathlib import Path
from typing import Any, Literal

from pydantic import (
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from befund.cards import Record
from befund.errors import BefundError, describe_invalid
from befund.reports.decoding import decode

_NAMED = Path(__file__).parent / "recipes"


class Schedule(Record):
    """The settings of the training loop. The optimiser is AdamW."""

    model_config = ConfigDict(allow_inf_nan=False)

    epochs: PositiveInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat = 0.01
    decay: Literal["constant", "linear"] = "constant"
    warmup_fraction: float = Field(0.0, ge=0, lt=1)
    max_gradient_norm: PositiveFloat | None = None
    validations_per_epoch: PositiveInt = 1
    # Training stops after this many epochs without a better validation score.
    patience: PositiveInt | None = None
    seed: int = Field(0, ge=0, lt=2**32)
    # Marks every answer of the trained model as a demonstration.
    demo: bool = False


def load_recipe[Recipe: Record](
    kind: type[Recipe], default: str, chosen: str | None, **changes: object
) -> Recipe:
    """Lay a named recipe or a file over the default recipe, and the options over both."""
    settings = _read(default) | (_read(chosen) if chosen else {})
    settings |= {name: value for name, value in changes.items() if value is not None}
    try:
        return kind.model_validate(settings)
    except ValidationError as error:
        raise BefundError(f"The recipe is not valid. {describe_invalid(error)}") from None


def _read(name: str) -> dict[str, Any]:
    named = {path.stem: path for path in _NAMED.glob("*.toml")}
    path = named.get(name, Path(name))
    if not path.is_file():
        raise BefundError(f"The recipe {name!r} is no file, nor one of {sorted(named)}.")
    try:
        return tomllib.loads(decode(path.read_bytes()))
    except (ValueError, RecursionError) as error:
        raise BefundError(f"The recipe {path} is not valid TOML: {error}") from None
