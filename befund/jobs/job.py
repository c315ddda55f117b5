"""What labelling and scoring have in common: items go in, and one row comes out for each."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from itertools import batched
from pathlib import Path
from typing import NamedTuple, Protocol, Self

from befund.bundle import MANIFEST_FILE, checksum
from befund.runtime import Device
from befund.tables.writing import Cell, Schema


class Outcome(NamedTuple):
    row: list[Cell]
    # Why the item has no result, in the words of the final summary.
    fault: str | None


@dataclass(frozen=True)
class Worker[Item]:
    """A job's loaded model."""

    # For the user, such as "Labelling with report-labeler 1".
    activity: str
    device: str
    # The same only for models that give the same results.
    identity: str
    schema: Schema
    is_demo: bool
    outcomes: Callable[[Iterable[Item]], Iterator[Outcome]]
    # The column that repeats the input's text, and how to get that from an item.
    text_column: tuple[str, Callable[[Item], str]] | None = None
    remarks: Sequence[str] = ()


class Job[Item](Protocol):
    """Settings only, with absolute paths, so that it can be sent to another machine.

    An item is a named tuple of plain values, which hold or stand for all that its row depends on.
    """

    @property
    def settings(self) -> dict[str, str]:
        """All but the model that a rerun must repeat, by the names that the user knows."""

    @property
    def can_use_gpu(self) -> bool: ...

    @property
    def can_crash(self) -> bool:
        """Whether one item can end the process, so that even a short job needs a second try."""

    def items(self) -> Iterator[Item]:
        """From the start, at each call."""

    def recover(self, items: Sequence[Item]) -> Sequence[Item]:
        """Clears away what an earlier try left, and marks the items that would end this one."""

    def without_input(self) -> Self:
        """For workers, which are handed their items."""

    def load(self, device: Device, threads: int = 0) -> Worker[Item]: ...

    def check_shared(self, items: Sequence[Item]) -> None:
        """Raise BefundError if this machine lacks files that the items' own machine saw."""


@dataclass(frozen=True)
class Part[Item]:
    number: int
    items: Sequence[Item]

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.items).encode()).hexdigest()


def cut_into_parts[Item](items: Iterator[Item], size: int) -> Iterator[Part[Item]]:
    return (Part(*pair) for pair in enumerate(batched(items, size, strict=False)))


@dataclass
class Tally:
    """`on_progress` is told of each change."""

    on_progress: Callable[[Tally], None]
    rows: int = 0
    # Those of the rows that an earlier run made.
    reused: int = 0
    faults: Counter[str] = field(default_factory=Counter)

    def add(self, rows: int, *, reused: bool = False) -> None:
        self.rows += rows
        self.reused += rows * reused
        self.on_progress(self)


def identify(
    name: str, model_version: str, bundle: Path | None, phrases: Path | None = None
) -> str:
    """The manifest holds the checksums of a bundle's other files."""
    files = [bundle / MANIFEST_FILE] if bundle else []
    files += sorted(filter(Path.is_file, phrases.iterdir())) if phrases else []
    contents = [f"{file.name}={checksum(file)}" for file in files]
    return " ".join([name, model_version, "befund", version("befund"), *contents])
