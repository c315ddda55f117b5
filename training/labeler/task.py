"""The labeler's batches and loss."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import torch

from befund.labels import STATES, LabelSet, State
from befund.neural.batches import TokenIds, pad
from befund.neural.heads import Heads
from training.labeler.model import LabelerCheckpoint
from training.processes import spread

# Batches are cut from pools sorted by length: little padding, and still a random order.
_BATCHES_PER_POOL = 50
_SHORT = 12
# The logit of a state that a head lacks. Infinity would make gradients NaN.
_NEVER = -1e4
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
        if checkpoint.card.reading.unit == "sentence":
            # On so few tokens, the fused kernel's backward pass takes longer than all else.
            self.model.encoder.set_attn_implementation("eager")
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
        """Cross-entropy, summed over the heads and averaged over the reports.

        A report has the strongest state among its windows. So it has a state if no window has a
        stronger one and some window has that one, and every window has a part in the loss.
        """
        logits = self._logits([ids for example in batch for ids in example.windows], len(batch))
        scores = logits.new_full((len(logits), *self.heads.has_state.shape), _NEVER)
        scores[:, torch.from_numpy(self.heads.has_state)] = logits
        log_chances, device = scores.log_softmax(dim=-1), scores.device
        report_of = torch.tensor([n for n, e in enumerate(batch) for _ in e.windows], device=device)
        wanted = torch.tensor([e.targets for e in batch], device=device)[report_of, :, None]
        strength = torch.from_numpy(self.heads.strength).to(device).expand_as(scores)
        is_weaker = strength < strength.gather(-1, wanted)
        right = log_chances.gather(-1, wanted).squeeze(-1)
        weaker = log_chances.masked_fill(~is_weaker, _NEVER).logsumexp(dim=-1)
        none_stronger = torch.logaddexp(right, weaker).sum()
        # Minus the log of the chance that all are weaker, given that none is stronger.
        missed = right.new_zeros(len(batch), right.shape[1])
        missed = missed.index_add(0, report_of, torch.nn.functional.softplus(right - weaker))
        some_right = (-(-missed.clamp(min=1e-30)).expm1()).log().sum()
        return -(none_stronger + some_right) / len(batch)

    def _logits(self, windows: Sequence[TokenIds], reports: int) -> torch.Tensor:
        if len(windows) == reports:
            return self.model.logits(pad(windows, self.pad_id))
        # A report's windows differ in length, so like ones go together, and each only once.
        distinct = sorted(set(windows), key=lambda ids: (len(ids), ids))
        groups = groupby(distinct, lambda ids: (len(ids) // _SHORT).bit_length())
        logits = torch.cat([self.model.logits(pad(list(own), self.pad_id)) for _, own in groups])
        row = {ids: index for index, ids in enumerate(distinct)}
        return logits[[row[ids] for ids in windows]]

    def validate(self) -> float:
        batches = _chunks(self.validation, _VALIDATION_BATCH_SIZE)
        totals = spread(lambda batch: self.loss(batch).item() * len(batch), batches)
        return sum(totals) / len(self.validation)


def _length(example: Example) -> int:
    return max(map(len, example.windows))


def _chunks(examples: Sequence[Example], size: int) -> list[Sequence[Example]]:
    return [examples[start : start + size] for start in range(0, len(examples), size)]
