"""Group windows into the batches that suit a device and a precision."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from befund.cards import LabelerCard
from befund.runtime import Device

TokenIds = tuple[int, ...]
Inputs = dict[str, NDArray[np.int64]]
# Small batches stay in a CPU's cache; a GPU wants large ones.
_MOST_CPU_TOKENS = 1024
_MOST_GPU_TOKENS = 16384


@dataclass(frozen=True, slots=True)
class Batch:
    """`shape` is in rows and tokens. It may have more rows than there are windows."""

    windows: Sequence[TokenIds]
    shape: tuple[int, int]


class Batching(Protocol):
    def __call__(self, by_length: Sequence[TokenIds], /) -> Iterator[Batch]:
        """Every window once, in the order given."""


def batching_for(card: LabelerCard, device: Device) -> Batching:
    if device is Device.CUDA:
        return FixedShapes(card.reading.max_tokens)
    if card.precision == "float32":
        return little_padding
    return equal_lengths if has_fixed_scales(card) else one_at_a_time


def has_fixed_scales(card: LabelerCard) -> bool:
    """Sentences are too short to run alone, so their int8 scales are set on export."""
    return card.reading.unit == "sentence"


def one_at_a_time(by_length: Sequence[TokenIds]) -> Iterator[Batch]:
    """Dynamic int8 takes its scales from the whole batch, and so from other patients' reports."""
    return (Batch([ids], (1, len(ids))) for ids in by_length)


def equal_lengths(by_length: Sequence[TokenIds]) -> Iterator[Batch]:
    """Padding changes the last bit of a sum, which rounding to int8 can magnify."""
    for length, group in groupby(by_length, len):
        windows, rows = list(group), max(1, 4 * _MOST_CPU_TOKENS // length)
        for start in range(0, len(windows), rows):
            own = windows[start : start + rows]
            yield Batch(own, (len(own), length))


def little_padding(by_length: Sequence[TokenIds]) -> Iterator[Batch]:
    # In tokens, about what starting another batch costs.
    most_padding = 32
    windows: list[TokenIds] = []
    tokens = 0
    for ids in by_length:
        padded = (len(windows) + 1) * len(ids)
        if windows and (padded > _MOST_CPU_TOKENS or padded - tokens - len(ids) > most_padding):
            yield Batch(windows, (len(windows), len(windows[-1])))
            windows, tokens = [], 0
        windows.append(ids)
        tokens += len(ids)
    if windows:
        yield Batch(windows, (len(windows), len(windows[-1])))


class FixedShapes:
    """CUDA chooses kernels and buffers for each new shape, so it gets few, all run at load."""

    def __init__(self, max_tokens: int) -> None:
        self._lengths = [n for n in (32, 64, 128, 256, 512) if n < max_tokens] + [max_tokens]
        self.shapes = [(rows, n) for n in self._lengths for rows in self._row_counts(n)]

    def __call__(self, by_length: Sequence[TokenIds]) -> Iterator[Batch]:
        for length, group in groupby(by_length, self._length_for):
            windows, counts = list(group), self._row_counts(length)
            for start in range(0, len(windows), counts[-1]):
                own = windows[start : start + counts[-1]]
                yield Batch(own, (min(rows for rows in counts if rows >= len(own)), length))

    def _length_for(self, ids: TokenIds) -> int:
        # The rules' hints may lengthen a full window.
        return next((length for length in self._lengths if length >= len(ids)), len(ids))

    @staticmethod
    def _row_counts(length: int) -> list[int]:
        return sorted({1, 8, max(1, _MOST_GPU_TOKENS // length)})


def pad(windows: Sequence[TokenIds], pad_id: int, shape: tuple[int, int] | None = None) -> Inputs:
    """The encoder's inputs. Spare rows attend to their padding, since a softmax needs a token."""
    shape = shape or (len(windows), max(map(len, windows)))
    mask = np.ones(shape, dtype=np.int64)
    if sum(map(len, windows)) == mask.size:
        return {"input_ids": np.array(windows, dtype=np.int64), "attention_mask": mask}
    ids = np.full(shape, pad_id, dtype=np.int64)
    for row, window in enumerate(windows):
        ids[row, : len(window)] = window
        mask[row, len(window) :] = 0
    return {"input_ids": ids, "attention_mask": mask}
