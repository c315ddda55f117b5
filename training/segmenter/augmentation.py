"""Vary films and their masks, so that some dozens of them teach the lungs of other hospitals."""

import torch
from torchvision.transforms import InterpolationMode, v2

_MOVE = v2.Compose(
    [
        v2.RandomHorizontalFlip(),
        v2.RandomAffine(15, (0.1, 0.1), (0.65, 1.2), 8, InterpolationMode.BILINEAR),
    ]
)
_MOST_LOG_GAMMA = 0.7
_MOST_NOISE = 0.03


def augment(films: torch.Tensor, masks: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Both are [film, 1, row, column], from 0 to 1."""

    def uniform(low: float, high: float) -> torch.Tensor:
        return torch.empty(len(films), 1, 1, 1).uniform_(low, high)

    films = _cloud(films, uniform(-1, 1).clamp(min=0))
    films = films.clamp(0, 1) ** uniform(-_MOST_LOG_GAMMA, _MOST_LOG_GAMMA).exp()
    moved = torch.stack([_MOVE(pair) for pair in torch.cat([films, masks], dim=1)])
    films, masks = moved.chunk(2, dim=1)
    return films + uniform(0, _MOST_NOISE) * torch.randn_like(films), masks


def _cloud(films: torch.Tensor, strength: torch.Tensor) -> torch.Tensor:
    """Whiten wide regions, as effusions and infiltrates do. A white lung is still lung."""
    coarse = torch.randn(len(films), 1, 4, 4)
    smooth = torch.nn.functional.interpolate(coarse, films.shape[2:], mode="bicubic")
    return torch.lerp(films, torch.tensor(0.85), 0.9 * strength * smooth.clamp(0, 1))
