"""Label states, and the label sets that say which classes a labeler has."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator


class State(StrEnum):
    """What a report says about a class. Among several mentions, the later member wins."""

    BLANK = "blank"
    NEGATIVE = "negative"
    UNCERTAIN = "uncertain"
    POSITIVE = "positive"


STATES = tuple(State)
TWO_WAY = (State.BLANK, State.POSITIVE)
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
    classes: tuple[str, ...]
    # The two-way class that says that nothing is wrong, and the classes that do not contradict it.
    normal_class: str | None = None
    compatible_with_normal: tuple[str, ...] = ()
    # For a class, every class above it in the hierarchy.
    parents: dict[str, tuple[str, ...]] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if len(set(self.classes)) != len(self.classes):
            raise ValueError("a class is listed twice")
        related = [name for child, above in self.parents.items() for name in (child, *above)]
        for name in filter(None, [self.normal_class, *self.compatible_with_normal, *related]):
            if name not in self.classes:
                raise ValueError(f"{name!r} is not among the classes")
        return self

    def states_of(self, name: str) -> tuple[State, ...]:
        return TWO_WAY if name == self.normal_class else STATES

    @cached_property
    def abnormal_classes(self) -> tuple[str, ...]:
        harmless = (self.normal_class, *self.compatible_with_normal)
        return tuple(name for name in self.classes if name not in harmless)

    def rules_out_normal(self, states: Mapping[str, State]) -> bool:
        stated = (State.POSITIVE, State.UNCERTAIN)
        return any(states.get(name) in stated for name in self.abnormal_classes)


CHEXPERT = LabelSet.model_validate_json(
    (Path(__file__).parent / "label_sets" / "chexpert.json").read_bytes()
)
