"""One training run of the classifier, from its table to its calibrated checkpoint."""

import math
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch

from befund.bundle import checksum
from befund.cards import VALIDATE_NOTICE, ClassifierCard, Finding, Preprocessing
from befund.cli.options import messages
from befund.errors import BefundError
from befund.images.grey import Film
from training.classifier.augmentation import Augmentation
from training.classifier.calibration import calibrate, is_flat
from training.classifier.cropping import preprocessing_of, segmenter_graph
from training.classifier.data import ImageTable, TrainingImage
from training.classifier.films import FilmCache
from training.classifier.model import ClassifierCheckpoint, ClassifierModel
from training.classifier.recipe import ClassifierRecipe
from training.classifier.task import ClassifierTask, aucs, truth_of
from training.hardware import Hardware
from training.loop import fit
from training.processes import by_leader
from training.run_folder import CHECKPOINT_FOLDER, claimed, fingerprint, release
from training.splits import Split, write_splits

_FILMS_FILE = "films.npy"


def train_classifier(
    table: ImageTable,
    recipe: ClassifierRecipe,
    hardware: Hardware,
    folder: Path,
    start_from: ClassifierCheckpoint | None = None,
) -> ClassifierCheckpoint:
    """`start_from` is an earlier stage with the same findings, whose head is kept too."""
    images = [image for part in vars(table.split).values() for image in part]
    _check_files(images)
    _check_both_classes(table.split, recipe.findings)
    settings, segmenter = preprocessing_of(recipe), segmenter_graph(recipe)
    model = _starting_model(recipe, settings, start_from)
    with claimed(folder, recipe, fingerprint(_inputs(table.split, segmenter, start_from))):
        if (folder / CHECKPOINT_FOLDER).exists():
            _remove_films(folder)
            return ClassifierCheckpoint.load(folder / CHECKPOINT_FOLDER)
        try:
            films = FilmCache([i.path for i in images], settings, folder / _FILMS_FILE, segmenter)
            split = Split(*([i for i in p if i.path in films] for p in vars(table.split).values()))
            _check_both_classes(split, recipe.findings)
        except BefundError:
            # Nothing is trained yet, and the folder should be free once the images are mended.
            release(folder, _FILMS_FILE)
            raise
        write_splits({"images": split}, folder)
        if not start_from:
            _start_at_prevalence(model, split.train)
        messages.print(f"Training on {len(split.train):,} images on {hardware}.")
        task = ClassifierTask(model, split, films, settings, Augmentation(recipe))
        fit(task, recipe, hardware, folder / "images")
        card = _card(task, recipe, table.label_source, start_from)
        checkpoint = ClassifierCheckpoint(model, card, segmenter)
        checkpoint.save(folder / CHECKPOINT_FOLDER)
        _remove_films(folder)
    return checkpoint


@by_leader
def _remove_films(folder: Path) -> None:
    """Patients' pixels stay no longer than training needs them."""
    (folder / _FILMS_FILE).unlink(missing_ok=True)


def _starting_model(
    recipe: ClassifierRecipe, settings: Preprocessing, start_from: ClassifierCheckpoint | None
) -> ClassifierModel:
    torch.manual_seed(recipe.seed)
    model = ClassifierModel(len(recipe.findings), settings)
    if start_from is None:
        model.load_trunk(recipe.weights)
    elif tuple(finding.name for finding in start_from.card.findings) == recipe.findings:
        model.load_state_dict(start_from.model.state_dict())
    else:
        raise BefundError("The model to start from has other findings than the recipe.")
    model.freeze(recipe.frozen_blocks)
    model.to(memory_format=torch.channels_last)
    return model


def _inputs(
    split: Split[TrainingImage], segmenter: Path | None, start_from: ClassifierCheckpoint | None
) -> Iterator[object]:
    """All that decides the result, besides the recipe."""
    for part, members in vars(split).items():
        for image in members:
            yield part, image.id, image.patient, image.targets, _file_mark(image.path)
    if segmenter:
        yield checksum(segmenter)
    if start_from:
        for weights in start_from.model.state_dict().values():
            yield zlib.crc32(weights.cpu().numpy().tobytes())


def _file_mark(path: Path) -> tuple[Path, int] | None:
    """Tells a resumed run that its decoded films are no longer those on disk."""
    return (path.resolve(), path.stat().st_size) if path.is_file() else None


def _check_files(images: Sequence[TrainingImage]) -> None:
    missing = [image.path for image in images if not image.path.is_file()]
    if 2 * len(missing) > len(images):
        raise BefundError(
            f"{len(missing):,} of {len(images):,} images do not exist. Relative paths start at the "
            "table's folder; name another with --image-folder."
        )


def _check_both_classes(split: Split[TrainingImage], findings: Sequence[str]) -> None:
    """An output that never saw both would be untrained, and must not answer."""
    for part, images in (("training", split.train), ("validation", split.validation)):
        for index, name in enumerate(findings):
            for target, word in ((1.0, "positive"), (0.0, "negative")):
                if not any(image.targets[index] == target for image in images):
                    raise BefundError(
                        f"The {part} split has no {word} image for {name!r}. Add images, raise "
                        "the recipe's validation_fraction, or leave the finding out."
                    )


def _start_at_prevalence(model: ClassifierModel, images: Sequence[TrainingImage]) -> None:
    """A head that starts out guessing the base rate does not jolt the pretrained trunk."""
    with torch.no_grad():
        model.classifier.weight.mul_(0.1)
        model.classifier.bias.copy_(torch.from_numpy(np.nanmean(truth_of(images), axis=0)).logit())


def _card(
    task: ClassifierTask,
    recipe: ClassifierRecipe,
    label_source: str,
    start_from: ClassifierCheckpoint | None,
) -> ClassifierCard:
    """Measured in float32, as the model will be served."""
    split = task.split
    scores, truth = task.predict(split.validation), truth_of(split.validation)
    quality = {
        f"{len(scores)} validation images, in float32": _named_aucs(scores, truth, recipe.findings)
    }
    if split.test:
        tested = _named_aucs(task.predict(split.test), truth_of(split.test), recipe.findings)
        quality[f"{len(split.test)} test images"] = tested
    findings: list[Finding] = []
    for name, found, wanted in zip(recipe.findings, scores.T, truth.T, strict=True):
        known = ~np.isnan(wanted)
        findings.append(calibrate(name, found[known], wanted[known]))
    origin = f"DenseNet-121 from {Path(recipe.weights).name} weights:"
    if start_from:
        origin = f"{start_from.card.trained_on} Then trained further on"
    notice = VALIDATE_NOTICE
    if flat := [finding.name for finding in findings if is_flat(finding)]:
        notice = (
            f"The model has not learned {', '.join(flat)}: {len(scores)} validation images show "
            "no signal, so every film gets about the same probability. Use more images or epochs."
        )
    return ClassifierCard(
        notice=notice,
        findings=tuple(findings),
        preprocessing=task.settings,
        trained_on=f"{origin} {len(split.train):,} images with labels from {label_source}.",
        demo=recipe.demo or bool(start_from and start_from.card.demo),
        quality=quality,
    )


def _named_aucs(scores: Film, truth: Film, names: Sequence[str]) -> dict[str, float]:
    named = zip(names, aucs(scores, truth), strict=True)
    return {f"{name} AUC": round(auc, 4) for name, auc in named if not math.isnan(auc)}
