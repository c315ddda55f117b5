"""The preprocessing that a recipe asks for, with the segmenter of its lung crop."""

from pathlib import Path

from befund.bundle import GRAPH_FILE, open_bundle
from befund.cards import LungCrop, Preprocessing
from befund.errors import BefundError
from training.classifier.recipe import IMAGENET_MEAN, IMAGENET_STD, ClassifierRecipe


def preprocessing_of(recipe: ClassifierRecipe) -> Preprocessing:
    return Preprocessing(
        collimator_crop=recipe.collimator_crop,
        lung_crop=_lung_crop(recipe) if recipe.lung_crop else None,
        fit="squeeze",
        size=recipe.size,
        crop_size=recipe.crop_size,
        crops=recipe.crops,
        stretch=True,
        mean=IMAGENET_MEAN,
        std=IMAGENET_STD,
    )


def segmenter_graph(recipe: ClassifierRecipe) -> Path | None:
    return Path(recipe.segmenter) / GRAPH_FILE if recipe.segmenter else None


def _lung_crop(recipe: ClassifierRecipe) -> LungCrop:
    if not recipe.segmenter:
        raise BefundError(
            "The recipe crops to the lung fields, which needs a segmenter. Make one with `befund "
            "train segmenter PAIRS` and `befund export runs/segmenter`, and give its bundle with "
            "--segmenter. Or train with --no-lung-crop."
        )
    card = open_bundle(Path(recipe.segmenter)).card
    if card.kind != "segmenter":
        raise BefundError(f"{recipe.segmenter} is a {card.kind}, not a segmenter.")
    return LungCrop(segmenter=card, margin=recipe.lung_margin)
