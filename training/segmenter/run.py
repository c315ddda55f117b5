"""One training run of the segmenter, from its pairs to its checkpoint."""

import zlib
from pathlib import Path

import torch

from befund.cards import SegmenterCard
from befund.cli.options import messages
from training.hardware import Hardware
from training.loop import fit
from training.run_folder import CHECKPOINT_FOLDER, claimed, fingerprint
from training.segmenter.data import Pair
from training.segmenter.model import SegmenterCheckpoint, UNet
from training.segmenter.recipe import SegmenterRecipe
from training.segmenter.task import SegmenterTask
from training.splits import Split, write_splits


def train_segmenter(
    split: Split[Pair], recipe: SegmenterRecipe, hardware: Hardware, folder: Path
) -> SegmenterCheckpoint:
    data = fingerprint(
        (part, pair.id, zlib.crc32(pair.film.tobytes()), zlib.crc32(pair.mask.tobytes()))
        for part, pairs in vars(split).items()
        for pair in pairs
    )
    with claimed(folder, recipe, data):
        if (folder / CHECKPOINT_FOLDER).exists():
            return SegmenterCheckpoint.load(folder / CHECKPOINT_FOLDER)
        write_splits({"masks": split}, folder)
        torch.manual_seed(recipe.seed)
        model = UNet(recipe.widths)
        model.to(memory_format=torch.channels_last)
        task = SegmenterTask(model, split)
        messages.print(f"Training on {len(split.train):,} images on {hardware}.")
        fit(task, recipe, hardware, folder / "masks")
        held_out = {"validation": split.validation, "test": split.test}
        card = SegmenterCard(
            size=recipe.size,
            widths=recipe.widths,
            trained_on=f"U-Net from random weights: {len(split.train):,} images with lung masks.",
            demo=recipe.demo,
            quality={
                f"{len(own)} {part} images": {"Dice": round(task.mean_dice(own), 4)}
                for part, own in held_out.items()
                if own
            },
        )
        checkpoint = SegmenterCheckpoint(model, card)
        checkpoint.save(folder / CHECKPOINT_FOLDER)
    return checkpoint
