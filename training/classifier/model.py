"""DenseNet-121 with one sigmoid output a finding."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import huggingface_hub
import torch
import torchvision

from befund.cards import ClassifierCard, Preprocessing
from befund.errors import BefundError
from befund.files import staged
from befund.images.crops import five_crops
from befund.images.grey import Film
from befund.images.scoring import SEGMENTER_FILE, FilmScorer
from training.classifier.weights import densenet_weights
from training.processes import by_leader
from training.run_folder import CARD_FILE, WEIGHTS_FILE
from training.storage import load_weights, save_weights

RANDOM_WEIGHTS = "random"


class ClassifierModel(torch.nn.Module):
    """Takes grey crops from 0 to 1. The layers have torchvision's names."""

    mean: torch.Tensor
    std: torch.Tensor
    windows: torch.Tensor | None

    def __init__(self, outputs: int, settings: Preprocessing) -> None:
        super().__init__()
        densenet = torchvision.models.densenet121(num_classes=outputs)
        self.features: torch.nn.Sequential = densenet.features
        self.classifier: torch.nn.Linear = densenet.classifier
        if len(settings.mean) == 1:
            self.features.conv0 = torch.nn.Conv2d(1, 64, 7, stride=2, padding=3, bias=False)
        self.register_buffer("mean", torch.tensor(settings.mean).view(1, -1, 1, 1), False)
        self.register_buffer("std", torch.tensor(settings.std).view(1, -1, 1, 1), False)
        windows = _window_weights(settings) if settings.crops == "fast_ten" else None
        self.register_buffer("windows", windows, False)
        self.frozen: list[torch.nn.Module] = []

    def forward(self, crops: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Probabilities [crop, finding] and class-activation maps [crop, finding, row, column]."""
        logits, maps = self.logits_and_maps(crops)
        return logits.sigmoid().mean(dim=2), maps

    def logits_and_maps(self, crops: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The logits are [crop, finding, window]. Only fast ten-crop has several windows."""
        features = self.features((crops - self.mean) / self.std).relu()
        # Pooling is linear, so the last layer may come first, and then gives the maps for free.
        maps = torch.nn.functional.conv2d(features, self.classifier.weight[..., None, None]).float()
        cells = maps.flatten(2).unsqueeze(2)
        # No matrix product, which autocast would compute in 16 bits.
        pooled = cells.mean(dim=3) if self.windows is None else (cells * self.windows).sum(dim=3)
        return pooled + self.classifier.bias[:, None], maps

    @torch.no_grad()
    def run(self, inputs: Mapping[str, Film]) -> list[Film]:
        """As `Graph.run` on the exported graph."""
        outputs = self(torch.from_numpy(inputs["crops"]).to(self.mean.device))
        return [output.cpu().numpy() for output in outputs]

    def freeze(self, blocks: int) -> None:
        if blocks:
            names = [name for name, _ in self.features.named_children()]
            self.frozen = list(self.features)[: names.index(f"denseblock{blocks}") + 1]
        for layer in self.frozen:
            layer.requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for layer in self.frozen:
            layer.eval()
        return self

    def take_weights(self, weights: Mapping[str, torch.Tensor], source: object) -> None:
        """Every layer must be there, in its shape, and nothing else."""
        own = {k: v for k, v in self.state_dict().items() if "num_batches_tracked" not in k}
        for name in sorted(own.keys() | weights.keys()):
            if name not in own or name not in weights or own[name].shape != weights[name].shape:
                raise BefundError(
                    f"{source} is not the expected DenseNet-121: {name} does not fit."
                )
        self.load_state_dict(self.state_dict() | dict(weights))

    def load_trunk(self, source: str) -> None:
        if source != RANDOM_WEIGHTS:
            head = self.classifier.state_dict(prefix="classifier.")
            self.take_weights(densenet_weights(_weights_file(source)) | head, source)


def _window_weights(settings: Preprocessing) -> torch.Tensor:
    """[window, cell]: the share of each of five crops that lies in each cell of the feature map."""
    size = settings.size
    # The stem halves the side twice and rounds up. The three transitions round down.
    cells = -(-size // 4) // 8
    borders = torch.linspace(0, size, cells + 1)

    def shares(span: slice) -> torch.Tensor:
        return borders.clamp(span.start, span.stop).diff() / settings.crop_size

    crops = five_crops((size, size), settings.crop_size)
    return torch.stack([torch.outer(*map(shares, crop.area)).flatten() for crop in crops])


def _weights_file(source: str) -> Path:
    if Path(source).exists():
        return Path(source) / WEIGHTS_FILE if Path(source).is_dir() else Path(source)
    try:
        return Path(huggingface_hub.hf_hub_download(source, WEIGHTS_FILE))
    except (OSError, ValueError) as error:
        raise BefundError(
            f"The weights {source!r} did not load. Without internet, give a local file or folder "
            f"with --weights. ({str(error).splitlines()[0]})"
        ) from None


@dataclass
class ClassifierCheckpoint:
    model: ClassifierModel
    card: ClassifierCard
    # The graph of the lung crop.
    segmenter: Path | None = None

    @classmethod
    def load(cls, folder: Path) -> Self:
        card = ClassifierCard.model_validate_json((folder / CARD_FILE).read_bytes())
        model = ClassifierModel(len(card.findings), card.preprocessing)
        load_weights(model, folder / WEIGHTS_FILE)
        segmenter = folder / SEGMENTER_FILE if card.preprocessing.lung_crop else None
        return cls(model.eval(), card, segmenter)

    def scorer(self) -> FilmScorer:
        """Scores radiographs as the bundle would, in PyTorch."""
        return FilmScorer(self.card, self.model.run, self.segmenter)

    def with_exact_ten_crop(self) -> Self:
        """To time the same weights. The calibration and the quality do not carry over."""
        if self.card.preprocessing.crops != "fast_ten":
            return self
        settings = self.card.preprocessing.model_copy(update={"crops": "ten"})
        model = ClassifierModel(len(self.card.findings), settings)
        model.load_state_dict(self.model.state_dict())
        card = self.card.model_copy(update={"preprocessing": settings})
        return replace(self, model=model.eval(), card=card)

    def copy_segmenter(self, folder: Path) -> None:
        if self.segmenter:
            shutil.copyfile(self.segmenter, folder / SEGMENTER_FILE)

    @by_leader
    def save(self, folder: Path) -> None:
        with staged(folder) as draft:
            draft.mkdir()
            save_weights(self.model, draft / WEIGHTS_FILE)
            self.copy_segmenter(draft)
            (draft / CARD_FILE).write_text(self.card.model_dump_json(indent=2), "utf-8")
