"""The labeler's batches and loss."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import torch

from befund.labels import STATES, LabelSet, State
from befund.neural.batches import TokenIds, pad
from befund.neural.heads import Heads
from training.labeler.model import LabelerCheckpoint
from training.processes import spread

# Batches are cut from pools sorted by length: little padding, and still a random order.
_BATCHES_PER_POOL = 50
_SHORT = 12
_VALIDATION_BATCH_SIZE = 16


@dataclass(frozen=True, slots=True)
class Example:
    """One report's windows, and for each class the index of its state."""

    windows: Sequence[TokenIds]
    targets: Sequence[int]


def targets_of(labels: Mapping[str, State], label_set: LabelSet) -> list[int]:
    return [STATES.index(labels.get(name, label_set.unmentioned)) for name in label_set.classes]


class LabelerTask:
    metric = "loss"
    higher_is_better = False

    def __init__(
        self,
        checkpoint: LabelerCheckpoint,
        draw_epoch: Callable[[random.Random], Sequence[Example]],
        validation: Sequence[Example],
    ) -> None:
        self.model = checkpoint.model
        self.pad_id = checkpoint.card.reading.pad_id
        self.heads = Heads(checkpoint.card.label_set)
        self.draw_epoch = draw_epoch
        self.validation = sorted(validation, key=_length)

    def batches(self, batch_size: int, rng: random.Random) -> list[Sequence[Example]]:
        examples = list(self.draw_epoch(rng))
        rng.shuffle(examples)
        batches = [
            batch
            for pool in _chunks(examples, batch_size * _BATCHES_PER_POOL)
            for batch in _chunks(sorted(pool, key=_length), batch_size)
        ]
        rng.shuffle(batches)
        return batches

    def loss(self, batch: Sequence[Example]) -> torch.Tensor:
        """Cross-entropy, summed over the heads and averaged over the reports."""
        logits = self._logits([ids for example in batch for ids in example.windows], len(batch))
        scores = logits.new_full((len(logits), *self.heads.has_state.shape), -torch.inf)
        scores[:, torch.from_numpy(self.heads.has_state)] = logits
        if len(scores) > len(batch):
            scores = self._of_deciding_windows(scores, batch)
        targets = torch.tensor([example.targets for example in batch], device=scores.device)
        total = torch.nn.functional.cross_entropy(scores.transpose(1, 2), targets, reduction="sum")
        return total / len(batch)

    def _logits(self, windows: Sequence[TokenIds], reports: int) -> torch.Tensor:
        if len(windows) == reports:
            return self.model.logits(pad(windows, self.pad_id))
        # A report's windows differ in length, so like ones go together, and each only once.
        distinct = sorted(set(windows), key=lambda ids: (len(ids), ids))
        groups = groupby(distinct, lambda ids: (len(ids) // _SHORT).bit_length())
        logits = torch.cat([self.model.logits(pad(list(own), self.pad_id)) for _, own in groups])
        row = {ids: index for index, ids in enumerate(distinct)}
        return logits[[row[ids] for ids in windows]]

    def _of_deciding_windows(self, scores: torch.Tensor, batch: Sequence[Example]) -> torch.Tensor:
        """A long report is trained as it is read: each class on the window that decides it."""
        classes = np.arange(scores.shape[1])
        return torch.stack(
            [
                own[self.heads.deciding_windows(own.detach().softmax(-1).cpu().numpy()), classes]
                for own in scores.split([len(example.windows) for example in batch])
            ]
        )

    def validate(self) -> float:
        batches = _chunks(self.validation, _VALIDATION_BATCH_SIZE)
        totals = spread(lambda batch: self.loss(batch).item() * len(batch), batches)
        return sum(totals) / len(self.validation)


def _length(example: Example) -> int:
    return max(map(len, example.windows))


def _chunks(examples: Sequence[Example], size: int) -> list[Sequence[Example]]:
    return [examples[start : start + size] for start in range(0, len(examples), size)]
