"""Import a DenseNet-121 that was trained elsewhere, with its own preprocessing."""

import json
from collections.abc import Sequence
from pathlib import Path

from befund.cards import ClassifierCard, Finding, Preprocessing
from befund.errors import BefundError
from training.classifier.model import ClassifierCheckpoint, ClassifierModel
from training.classifier.recipe import IMAGENET_MEAN, IMAGENET_STD
from training.classifier.weights import densenet_weights

_FACTS = json.loads((Path(__file__).parent / "baselines.json").read_bytes())
_CHEXNET = Preprocessing(
    fit="shorter_side",
    size=256,
    crop_size=224,
    crops="ten",
    stretch=False,
    mean=IMAGENET_MEAN,
    std=IMAGENET_STD,
)
# One channel, from -1024 to 1024.
_TORCHXRAYVISION = Preprocessing(
    fit="central_square",
    size=224,
    crop_size=224,
    crops="centre",
    stretch=False,
    mean=(0.5,),
    std=(1 / 2048,),
)


def import_chexnet(path: Path, findings: Sequence[str] = ()) -> ClassifierCheckpoint:
    """A state dict stores no names or thresholds. The default names are ChestX-ray14's."""
    outputs = [Finding(name=name) for name in findings or _FACTS["chexnet"]]
    return _import(path, outputs, _CHEXNET, "Imported CheXNet-style weights.")


def import_torchxrayvision(path: Path, variant: str | None = None) -> ClassifierCheckpoint:
    """Each variant has 18 outputs, of which it trained only those that its data had labels for."""
    facts = _FACTS["torchxrayvision"]
    variants = facts["variants"]
    by_file = (n for n, v in variants.items() if path.name.startswith(v["file_starts_with"]))
    variant = variant or next(by_file, None)
    if variant not in variants:
        raise BefundError(
            f"The variant decides which outputs are trained. Give --variant: {list(variants)}."
        )
    thresholds = variants[variant]["thresholds"]
    outputs = [
        Finding(name=name, threshold=thresholds[name]) if name in thresholds else None
        for name in facts["outputs"]
    ]
    origin = f"Imported TorchXRayVision weights, densenet121-res224-{variant}."
    return _import(path, outputs, _TORCHXRAYVISION, origin)


def _import(
    path: Path, outputs: Sequence[Finding | None], settings: Preprocessing, origin: str
) -> ClassifierCheckpoint:
    weights = densenet_weights(path)
    kept = [index for index, finding in enumerate(outputs) if finding]
    findings = tuple(filter(None, outputs))
    if len({finding.name for finding in findings}) < len(findings):
        raise BefundError("A finding is named twice.")
    for name in ("classifier.weight", "classifier.bias"):
        if name in weights:
            if len(weights[name]) != len(outputs):
                raise BefundError(
                    f"{path} has {len(weights[name])} outputs, and {len(outputs)} are named. "
                    "For CheXNet-style weights, name each with --finding."
                )
            weights[name] = weights[name][kept]
    model = ClassifierModel(len(kept), settings)
    model.take_weights(weights, path)
    card = ClassifierCard(
        findings=findings,
        preprocessing=settings,
        trained_on=origin,
        notice="Its probabilities are not calibrated. Validate it on your own radiographs.",
    )
    return ClassifierCheckpoint(model.eval(), card)
