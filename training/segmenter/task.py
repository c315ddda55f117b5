"""The segmenter's batches, loss and validation."""

import random
from collections.abc import Sequence
from statistics import fmean

import numpy as np
import torch

from befund.images.grey import Film, Mask
from training.processes import spread
from training.segmenter.augmentation import augment
from training.segmenter.data import Pair
from training.segmenter.model import UNet
from training.splits import Split


class SegmenterTask:
    metric = "Dice"
    higher_is_better = True

    def __init__(self, model: UNet, split: Split[Pair]) -> None:
        self.model = model
        self.split = split

    def batches(self, batch_size: int, rng: random.Random) -> list[Sequence[Pair]]:
        drawn = rng.sample(self.split.train, len(self.split.train))
        count = -(-len(drawn) // batch_size)
        return [drawn[start::count] for start in range(count)]

    def loss(self, batch: Sequence[Pair]) -> torch.Tensor:
        """Cross-entropy, plus one less the soft Dice score."""
        films, masks = _stack([p.film for p in batch]), _stack([p.mask for p in batch])
        with torch.autocast("cpu", enabled=False):
            films, masks = (each.to(self._device) for each in augment(films, masks))
        logits = self.model.logits(films)
        found, pixels = logits.sigmoid(), (1, 2, 3)
        overlap = 2 * (found * masks).sum(pixels) / (found + masks).sum(pixels).clamp(min=1)
        entropy = torch.nn.functional.binary_cross_entropy_with_logits(logits, masks)
        return entropy + 1 - overlap.mean()

    def validate(self) -> float:
        return self.mean_dice(self.split.validation)

    def mean_dice(self, pairs: Sequence[Pair]) -> float:
        return fmean(spread(self._dice_of, pairs))

    @torch.no_grad()
    def _dice_of(self, pair: Pair) -> float:
        lungs = self.model(_stack([pair.film]).to(self._device))[0, 0]
        return dice(lungs.cpu().numpy() > 0.5, pair.mask > 0.5)

    @property
    def _device(self) -> torch.device:
        return self.model.head.weight.device


def _stack(images: Sequence[Film]) -> torch.Tensor:
    return torch.from_numpy(np.stack(images)[:, None])


def dice(found: Mask, wanted: Mask) -> float:
    return 2 * int((found & wanted).sum()) / max(int(found.sum() + wanted.sum()), 1)
