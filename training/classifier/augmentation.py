"""Change each training image at random. The loop seeds torch at each step, so resuming is exact."""

import torch
from torchvision.transforms import v2

from training.classifier.recipe import ClassifierRecipe


class Augmentation:
    def __init__(self, recipe: ClassifierRecipe) -> None:
        self.moves = any((recipe.rotation, recipe.translation, recipe.scaling, recipe.shear))
        self.affine = v2.RandomAffine(
            degrees=recipe.rotation,
            translate=(recipe.translation, recipe.translation),
            scale=(1 - recipe.scaling, 1 + recipe.scaling),
            shear=recipe.shear,
        )
        self.noise = v2.GaussianNoise(recipe.noise_mean, recipe.noise_std, clip=False)

    def __call__(self, crops: torch.Tensor) -> torch.Tensor:
        if self.moves:
            # In 16 bits, the sampling grid would be off by whole pixels.
            with torch.autocast(crops.device.type, enabled=False):
                # One by one, since torchvision draws once for a whole batch.
                crops = torch.stack([self.affine(crop) for crop in crops])
        return self.noise(crops) if self.noise.mean or self.noise.sigma else crops
