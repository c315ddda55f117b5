"""Label states, and the label sets that say which classes a labeler has."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from befund.errors import BefundError, describe_invalid
from befund.reports.decoding import decode


class State(StrEnum):
    """What a report says about a class. Among several mentions, the later member wins."""

    BLANK = "blank"
    NEGATIVE = "negative"
    UNCERTAIN = "uncertain"
    POSITIVE = "positive"


STATES = tuple(State)
_NORMAL_STATES = (State.BLANK, State.POSITIVE)
_BINARY_STATES = (State.NEGATIVE, State.POSITIVE)
_OWN_COLUMNS = {"id", "patient", "text", "status", "evidence", "notice"}
_NAMED = Path(__file__).parent / "label_sets"
CHEXPERT_VALUES = {
    State.BLANK: None,
    State.NEGATIVE: 0.0,
    State.UNCERTAIN: -1.0,
    State.POSITIVE: 1.0,
}


def strongest(states: Iterable[State]) -> State:
    return max(states, key=STATES.index, default=State.BLANK)


class LabelSet(BaseModel):
    """The classes, in the order of a label table's columns."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    classes: tuple[str, ...] = Field(min_length=1)
    # Each class is present or absent, and absent where the report does not mention it.
    binary: bool = False
    # Whether classes describe the history and the question too, and not only the findings.
    covers_context: bool = False
    # The two-way class that says that nothing is wrong, and the classes that do not contradict it.
    normal_class: str | None = None
    compatible_with_normal: tuple[str, ...] = ()
    # For a class, every class above it in the hierarchy.
    parents: dict[str, tuple[str, ...]] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if len(set(self.classes)) != len(self.classes):
            raise ValueError("a class is listed twice")
        if taken := {name.casefold() for name in self.classes} & _OWN_COLUMNS:
            raise ValueError(f"a label table has its own column {min(taken)!r}")
        if self.binary and self.normal_class:
            raise ValueError("a binary label set has no normal class")
        related = [name for child, above in self.parents.items() for name in (child, *above)]
        for name in filter(None, [self.normal_class, *self.compatible_with_normal, *related]):
            if name not in self.classes:
                raise ValueError(f"{name!r} is not among the classes")
        return self

    def states_of(self, name: str) -> tuple[State, ...]:
        if self.binary:
            return _BINARY_STATES
        return _NORMAL_STATES if name == self.normal_class else STATES

    @property
    def unmentioned(self) -> State:
        """The state of a class that a report says nothing about."""
        return State.NEGATIVE if self.binary else State.BLANK

    @cached_property
    def abnormal_classes(self) -> tuple[str, ...]:
        harmless = (self.normal_class, *self.compatible_with_normal)
        return tuple(name for name in self.classes if name not in harmless)

    def rules_out_normal(self, states: Mapping[str, State]) -> bool:
        stated = (State.POSITIVE, State.UNCERTAIN)
        return any(states.get(name) in stated for name in self.abnormal_classes)


def load_label_set(name: str | Path) -> LabelSet:
    """One of befund's by its name, or a JSON file."""
    named = {path.stem: path for path in _NAMED.glob("*.json")}
    path = named.get(str(name), Path(name))
    if not path.is_file():
        raise BefundError(f"The label set {str(name)!r} is no file, nor one of {sorted(named)}.")
    try:
        return LabelSet.model_validate_json(decode(path.read_bytes()))
    except ValidationError as error:
        raise BefundError(f"The label set {path} is not valid. {describe_invalid(error)}") from None


CHEXPERT = load_label_set("chexpert")
ICU = load_label_set("icu")
