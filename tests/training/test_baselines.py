"""Imports, against the peers' own model code with random weights."""

import os
import re

import numpy as np
import pytest
import torch
import torchvision
import torchxrayvision as xrv
from PIL import Image
from torchvision import transforms

from befund import BefundError, Classifier
from befund.images.crops import cut_crops, scale
from tests.commands import befund_here
from tests.films import FILM, dicom
from training.classifier.baselines import import_chexnet, import_torchxrayvision

pytestmark = pytest.mark.filterwarnings("ignore")


def responsive(model, crops):
    """Random weights tell images apart only once batch normalisation has seen some."""
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = None
    with torch.no_grad():
        model.train()(crops)
    return model.eval().requires_grad_(False)


def test_chexnet_weights_score_as_with_chexnets_own_steps(tmp_path):
    torch.manual_seed(0)
    model = torchvision.models.densenet121()
    model.classifier = torch.nn.Sequential(torch.nn.Linear(1024, 14), torch.nn.Sigmoid())
    normalise = transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    image = transforms.Resize(256)(Image.fromarray(FILM).convert("RGB"))
    crops = torch.stack(
        [normalise(transforms.ToTensor()(c)) for c in transforms.TenCrop(224)(image)]
    )
    expected = responsive(model, crops[:4])(crops).mean(0).tolist()
    old_names = {
        "module.densenet121."
        + re.sub(r"(denselayer\d+\.(?:norm|conv))(\d)", r"\1.\2", name): tensor
        for name, tensor in model.state_dict().items()
    }
    path = tmp_path / "model.pth.tar"
    torch.save({"epoch": 1, "state_dict": old_names}, path, _use_new_zipfile_serialization=False)
    checkpoint = import_chexnet(path)
    settings = checkpoint.card.preprocessing
    ours = torch.from_numpy(cut_crops(scale(FILM / np.float32(255), settings), settings))
    # CheXNet rounds the scaled film to 8 bits, and befund does not.
    assert checkpoint.model(ours)[0].mean(0).tolist() == pytest.approx(expected, abs=5e-3)
    assert checkpoint.card.findings[7].name == "Pneumothorax"
    with pytest.raises(BefundError, match="has 14 outputs, and 1 are named"):
        import_chexnet(path, ["Pneumothorax"])


@pytest.fixture(scope="module")
def xrv_model():
    torch.manual_seed(0)
    film = xrv.datasets.XRayCenterCrop()(xrv.utils.normalize(FILM, 255, reshape=True))
    crops = torch.from_numpy(film)[None]
    model = xrv.models.DenseNet()
    model.input_resolution = 224
    return responsive(model, crops), crops


def test_torchxrayvision_weights_score_as_in_their_own_code(xrv_model, tmp_path, monkeypatch):
    model, crops = xrv_model
    facts = xrv.models.model_urls["densenet121-res224-chex"]
    name = facts["weights_url"].split("/")[-1]
    monkeypatch.chdir(tmp_path)
    torch.save(model, name, _use_new_zipfile_serialization=False)
    assert befund_here("import", "torchxrayvision", name) == 0
    assert befund_here("export", "runs/baseline", "--version", "1") == 0
    scores = Classifier("bundles/cxr-classifier-1").classify(dicom(FILM)).findings
    expected = dict(zip(facts["labels"], model(crops).sigmoid()[0].tolist(), strict=True))
    del expected[""]
    assert {name: s.probability for name, s in scores.items()} == pytest.approx(expected, abs=1e-4)


def test_each_variant_keeps_only_its_trained_outputs(xrv_model, tmp_path):
    torch.save(xrv_model[0], tmp_path / "renamed.pt")
    with pytest.raises(BefundError, match="--variant"):
        import_torchxrayvision(tmp_path / "renamed.pt")
    for variant in ("all", "nih", "pc", "chex", "rsna", "mimic_nb", "mimic_ch"):
        facts = xrv.models.model_urls[f"densenet121-res224-{variant}"]
        card = import_torchxrayvision(tmp_path / "renamed.pt", variant).card
        expected = [
            pair for pair in zip(facts["labels"], facts["op_threshs"], strict=True) if pair[0]
        ]
        assert [(finding.name, finding.threshold) for finding in card.findings] == expected


@pytest.mark.parametrize("zipped", [True, False])
def test_code_in_a_pickle_is_not_run(tmp_path, zipped):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"a": MakesAFolder()}, tmp_path / "a.pt", _use_new_zipfile_serialization=zipped)
    with pytest.raises(BefundError, match="not the expected DenseNet-121"):
        import_chexnet(tmp_path / "a.pt")
    assert not (tmp_path / "ran").exists()
