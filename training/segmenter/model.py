"""A U-Net that gives each pixel the probability that it is lung."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Self

import torch
from torch import nn

from befund.cards import SegmenterCard
from befund.files import staged
from training.processes import by_leader
from training.run_folder import CARD_FILE, WEIGHTS_FILE
from training.storage import load_weights, save_weights


class UNet(nn.Module):
    """Takes grey films [film, 1, row, column], and answers in the same shape."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.down = nn.ModuleList(_block(*pair) for pair in pairwise([1, *widths]))
        self.up = nn.ModuleList(_block(deep + own, own) for deep, own in pairwise(widths[::-1]))
        self.head = nn.Conv2d(widths[0], 1, 1)

    def forward(self, films: torch.Tensor) -> torch.Tensor:
        return self.logits(films).sigmoid()

    def logits(self, films: torch.Tensor) -> torch.Tensor:
        # Each film by its own mean and spread, which a burned-in label hardly moves.
        features = nn.functional.layer_norm(films, films.shape[1:])
        skips: list[torch.Tensor] = []
        for block in self.down:
            features = block(nn.functional.max_pool2d(features, 2) if skips else features)
            skips.append(features)
        for block, skip in zip(self.up, skips[-2::-1], strict=True):
            doubled = nn.functional.interpolate(features, scale_factor=2)
            features = block(torch.cat([doubled, skip], dim=1))
        logits: torch.Tensor = self.head(features).float()
        return logits


def _block(inputs: int, outputs: int) -> nn.Sequential:
    block = nn.Sequential()
    for width in (inputs, outputs):
        block.append(nn.Conv2d(width, outputs, 3, padding=1, bias=False))
        block.append(nn.BatchNorm2d(outputs)).append(nn.ReLU(inplace=True))
    return block


@dataclass
class SegmenterCheckpoint:
    model: UNet
    card: SegmenterCard

    @classmethod
    def load(cls, folder: Path) -> Self:
        card = SegmenterCard.model_validate_json((folder / CARD_FILE).read_bytes())
        model = UNet(card.widths)
        load_weights(model, folder / WEIGHTS_FILE)
        return cls(model.eval(), card)

    @by_leader
    def save(self, folder: Path) -> None:
        with staged(folder) as draft:
            draft.mkdir()
            save_weights(self.model, draft / WEIGHTS_FILE)
            (draft / CARD_FILE).write_text(self.card.model_dump_json(indent=2), "utf-8")
