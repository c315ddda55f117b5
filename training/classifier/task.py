"""The classifier's batches, loss and validation."""

import random
from collections.abc import Callable, Sequence

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from befund.cards import Preprocessing
from befund.images.crops import Crop, crops_of, cut_crops
from befund.images.grey import Film
from training.classifier.data import TrainingImage
from training.classifier.films import FilmCache
from training.classifier.model import ClassifierModel
from training.processes import spread
from training.splits import Split

Batch = Sequence[tuple[TrainingImage, Crop]]
# Up to ten crops each. A CPU is fastest while they stay in its cache.
_IMAGES_PER_PASS = {"cpu": 1, "cuda": 16}


class ClassifierTask:
    metric = "AUC"
    higher_is_better = True

    def __init__(
        self,
        model: ClassifierModel,
        split: Split[TrainingImage],
        films: FilmCache,
        settings: Preprocessing,
        augment: Callable[[torch.Tensor], torch.Tensor] | None = None,
    ) -> None:
        self.model = model
        self.split = split
        self.films = films
        self.settings = settings
        self.augment = augment

    def batches(self, batch_size: int, rng: random.Random) -> list[Batch]:
        """Each epoch shows each image as one of its crops."""
        crops = crops_of((self.settings.size, self.settings.size), self.settings)
        drawn = [(image, rng.choice(crops)) for image in self.split.train]
        rng.shuffle(drawn)
        # Batches of even size: a last one of a few images would upset batch normalisation.
        count = -(-len(drawn) // batch_size)
        return [drawn[start::count] for start in range(count)]

    def loss(self, batch: Batch) -> torch.Tensor:
        crops = self._tensor(np.stack([crop.cut(self.films[i.path]) for i, crop in batch])[:, None])
        logits, _ = self.model.logits_and_maps(self.augment(crops) if self.augment else crops)
        targets = self._tensor(truth_of([image for image, _ in batch]))[..., None].expand_as(logits)
        counted = ~targets.isnan()
        total = torch.nn.functional.binary_cross_entropy_with_logits(
            logits[counted], targets[counted], reduction="sum"
        )
        return total / counted.sum().clamp(min=1)

    def validate(self) -> float:
        images = self.split.validation
        return float(np.mean(aucs(self.predict(images), truth_of(images))))

    def predict(self, images: Sequence[TrainingImage]) -> Film:
        """[image, finding]: the mean of the crops' probabilities."""
        step = _IMAGES_PER_PASS[self.model.mean.device.type]
        passes = [images[start : start + step] for start in range(0, len(images), step)]
        return np.concatenate(spread(self._predict_together, passes))

    def _predict_together(self, images: Sequence[TrainingImage]) -> Film:
        crops = [cut_crops(self.films[image.path], self.settings) for image in images]
        probabilities = self.model.run({"crops": np.concatenate(crops)})[0]
        means: Film = probabilities.reshape(len(crops), len(crops[0]), -1).mean(axis=1)
        return means

    def _tensor(self, values: Film) -> torch.Tensor:
        return torch.from_numpy(values).to(self.model.mean.device)


def truth_of(images: Sequence[TrainingImage]) -> Film:
    """[image, finding], with NaN for what is ignored."""
    return np.array([image.targets for image in images], dtype=np.float32)


def aucs(probabilities: Film, truth: Film) -> list[float]:
    """For each finding; NaN where the images are all positive or all negative."""
    scores = []
    for found, wanted in zip(probabilities.T, truth.T, strict=True):
        known = ~np.isnan(wanted)
        has_both = len(set(wanted[known])) == 2
        scores.append(float(roc_auc_score(wanted[known], found[known])) if has_both else np.nan)
    return scores
