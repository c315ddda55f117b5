"""A classifier through the commands: train on drawn films, export, score and serve."""

import io
import json
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import torchvision
from PIL import Image
from pydicom import uid
from safetensors.torch import load_file
from torchvision.transforms import v2

from befund import BefundError, Classifier
from befund.bundle import open_bundle
from befund.images.crops import cut_crops, scale
from befund.images.phantom import draw_phantom
from befund.runtime import Device
from befund.tables.columns import ColumnChoice
from tests.archives import crashing_on
from tests.commands import befund, befund_here, serving, table
from tests.films import FILM, FILM_12, dicom
from training.classifier import films
from training.classifier.calibration import calibrate, is_flat
from training.classifier.cropping import preprocessing_of
from training.classifier.data import load_images
from training.classifier.model import ClassifierCheckpoint, ClassifierModel
from training.classifier.recipe import CLASSIFIER_RECIPE, ClassifierRecipe
from training.classifier.run import train_classifier
from training.hardware import choose_hardware
from training.recipe import load_recipe

RECIPE = """weights = "random"
size = 73
crop_size = 64
epochs = 6
batch_size = 8
learning_rate = 3e-4
decay = "linear"
validation_fraction = 0.15
test_fraction = 0.15
findings = ["Pneumothorax", "Pleural Effusion"]
"""
BUNDLE = "bundles/cxr-classifier-1"
MODEL = {"model": "cxr-classifier", "content_type": "application/dicom"}


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classifier")
    rows = ["Datei;Patienten-ID;Befund", "gone.png;0;Kein Pneumothorax."]
    for n in range(80):
        (folder / f"{n}.png").write_bytes(draw_phantom(n, pneumothorax=n % 2))
        effusion = "Erguss links." if n % 3 == 0 else ""
        rows.append(f"{n}.png;{n // 2};{['Kein ', ''][n % 2]}Pneumothorax rechts. {effusion}")
    (folder / "films.csv").write_text("\n".join(rows))
    (folder / "recipe.toml").write_text(RECIPE)
    decoded, read = [], films.read_radiograph
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(films, "read_radiograph", lambda path: decoded.append(path) or read(path))
        assert befund_here("train", "classifier", "films.csv", "--recipe", "recipe.toml") == 0
        assert len(decoded) == len(set(decoded)) == 81
        assert (
            befund_here("export", "runs/classifier", "--version", "1", "--check-on", "0.png") == 0
        )
        yield folder


@pytest.fixture(scope="module")
def classifier(work):
    return Classifier(work / BUNDLE)


@pytest.fixture(scope="module")
def server(work):
    with serving(work) as running:
        yield running


def test_it_learns_from_report_labels(work, classifier):
    decisions = [
        classifier.classify(draw_phantom(n, pneumothorax=n % 2)).findings["Pneumothorax"].positive
        for n in range(1000, 1020)
    ]
    assert sum(found == n % 2 for n, found in enumerate(decisions)) >= 18
    assert "labels from report-labeler" in open_bundle(work / BUNDLE).card.trained_on
    assert not list(work.rglob("*.npy"))


def test_the_handler_agrees_with_torchvisions_ten_crop(work, server):
    densenet = torchvision.models.densenet121(num_classes=2).eval()
    densenet.load_state_dict(load_file(work / "runs/classifier/checkpoint/model.safetensors"))
    grey = torch.from_numpy(FILM).float()
    grey = ((grey - grey.min()) / (grey.max() - grey.min())).expand(3, -1, -1)
    normalise = v2.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    crops = torch.stack(v2.TenCrop(64)(normalise(v2.Resize((73, 73))(grey))))
    with torch.no_grad():
        expected = densenet(crops).sigmoid().mean(0).tolist()
    status, answer = server.post(dicom(), **MODEL)
    assert status == 200
    found = [finding["uncalibrated_probability"] for finding in answer["findings"].values()]
    assert found == pytest.approx(expected, abs=1e-4)
    for finding in answer["findings"].values():
        assert finding["positive"] == (finding["probability"] >= finding["threshold"])


def test_fast_ten_crop_pools_ten_windows_of_torchvisions_feature_maps():
    recipe = load_recipe(ClassifierRecipe, CLASSIFIER_RECIPE, None, crops="fast_ten")
    settings = preprocessing_of(recipe)
    densenet = torchvision.models.densenet121(num_classes=2).eval()
    densenet.classifier.weight.data *= 20
    model = ClassifierModel(2, settings).eval()
    model.load_state_dict(densenet.state_dict())
    film = scale(FILM / np.float32(255), settings)
    normalise = v2.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    upright = normalise(torch.from_numpy(film).expand(1, 3, -1, -1))
    with torch.no_grad():
        features = densenet.features(torch.cat([upright, upright.flip(3)])).relu()
        # In half cells, each 224 px window is a whole number of them.
        windows = torch.cat(
            v2.FiveCrop(14)(features.repeat_interleave(2, 2).repeat_interleave(2, 3))
        )
        expected = densenet.classifier(windows.mean(dim=(2, 3))).sigmoid().mean(0)
    found = model.run({"crops": cut_crops(film, settings)})[0].mean(axis=0)
    assert found.tolist() == pytest.approx(expected.tolist(), abs=1e-5)


def test_a_second_stage_names_its_start_and_resumes_only_from_it(work):
    recipe = load_recipe(ClassifierRecipe, CLASSIFIER_RECIPE, "recipe.toml", epochs=1)
    images = load_images(work / "films.csv", work, ColumnChoice(), recipe, None)
    first = ClassifierCheckpoint.load(work / "runs/classifier/checkpoint")
    arguments = (images, recipe, choose_hardware(Device.CPU), work / "second")
    second = train_classifier(*arguments, first)
    assert second.card.trained_on.startswith(f"{first.card.trained_on} Then trained further on")
    assert train_classifier(*arguments, first).card == second.card
    for other_start in (None, second):
        with pytest.raises(BefundError, match="other data"):
            train_classifier(*arguments, other_start)


def test_command_python_and_server_agree_and_a_bad_image_fails_alone(
    work, server, classifier, capsys
):
    files = {
        "a/IM1": dicom(),
        "b/IM1": dicom(syntax=uid.JPEGLSLossless),
        "c/IM1": dicom(Modality="CT"),
    }
    for name, data in files.items():
        (work / "pacs" / name).parent.mkdir(parents=True)
        (work / "pacs" / name).write_bytes(data)
    assert befund_here("classify", "pacs", "--model", BUNDLE, "--heatmaps", "maps") == 0
    printed = capsys.readouterr()
    rows = table(printed.out)
    assert [(row["id"], row["status"]) for row in rows] == [
        ("pacs/a/IM1", "ok"),
        ("pacs/b/IM1", "ok"),
        ("pacs/c/IM1", "not_radiograph"),
    ]
    assert rows[2]["Pneumothorax"] == ""
    assert "Modality (0008,0060) is CT" in printed.err
    expected = pytest.approx(
        classifier.classify(dicom()).findings["Pneumothorax"].probability, abs=1e-6
    )
    assert float(rows[0]["Pneumothorax"]) == float(rows[1]["Pneumothorax"]) == expected
    assert server.post(dicom(), **MODEL)[1]["findings"]["Pneumothorax"]["probability"] == expected
    assert sorted(path.parent.name for path in (work / "maps").rglob("*.png")) == ["a", "b"]


def test_the_server_refuses_by_cause_and_logs_no_identity(server):
    assert server.post(dicom(ViewPosition="LL"), **MODEL)[0] == 422
    assert server.post(dicom()[:-1000], **MODEL)[0] == 400
    assert server.post(dicom(Rows=10_000, Columns=10_000), **MODEL)[0] == 413
    assert server.post(b"", **MODEL)[0] == 400
    assert "MARKER" not in "".join(log.read_text() for log in (server.state / "logs").iterdir())
    assert server.states("Kein Erguss.")["Pleural Effusion"] == "negative"


def test_the_server_scores_a_20_mb_film(server):
    large = dicom(np.kron(FILM_12, np.ones((11, 10), np.uint16)))
    assert len(large) > 20 * 2**20
    assert server.post(large, **MODEL)[1]["findings"]["Pneumothorax"]["positive"] is True


def test_the_server_scores_a_real_jpeg_2000_film(server, classifier, reference_data):
    data = (reference_data / "dicom/RG1_J2KI.dcm").read_bytes()
    served = server.post(data, **MODEL)[1]["findings"]["Pneumothorax"]["probability"]
    assert served == pytest.approx(classifier.classify(data).findings["Pneumothorax"].probability)


def test_explanations_are_a_png_with_a_panel_for_each_finding(server, classifier):
    status, png = server.request("/explanations/cxr-classifier", dicom(), "application/dicom")
    assert (status, png) == (200, classifier.classify(dicom(), heatmap=True).heatmap_png)
    assert Image.open(io.BytesIO(png)).size == (2 * 480, 512 + 28)
    assert "findings" in json.loads(server.request("/predictions/cxr-classifier", dicom(), None)[1])


def test_the_default_recipe_is_the_papers():
    recipe = load_recipe(ClassifierRecipe, CLASSIFIER_RECIPE, None)
    assert (recipe.learning_rate, recipe.batch_size, recipe.epochs) == (0.003, 32, 10)
    assert (recipe.findings, recipe.crop_size) == (("Pneumothorax",), 224)


def load(tmp_path, text, **settings):
    (tmp_path / "a.csv").write_text(text)
    recipe = load_recipe(ClassifierRecipe, CLASSIFIER_RECIPE, None, **settings)
    return load_images(tmp_path / "a.csv", tmp_path, ColumnChoice(), recipe, None).split


@pytest.mark.parametrize(
    ("policy", "targets"),
    [({}, [1, 0, 1, 0]), ({"uncertain": "ignore", "blank": "positive"}, [1, 0, None, 1])],
)
def test_the_label_policy(tmp_path, policy, targets):
    rows = "a,1,train,ok\nb,0,train,ok\nc,-1,train,ok\nd,,train,ok\ne,,train,empty\n"
    split = load(tmp_path, f"image,Pneumothorax,split,status\n{rows}", **policy)
    assert [image.targets[0] for image in split.train] == targets


def test_a_report_that_cannot_be_read_is_no_negative(tmp_path):
    split = load(tmp_path, "image,text,split\na,Befund folgt,train\nb,Kein Erguss,train\n")
    assert [(image.id, image.targets) for image in split.train] == [("b", (0,))]


def test_a_given_split_may_not_share_a_patient(tmp_path):
    with pytest.raises(BefundError, match="Row 3 is in test, its patient also in train"):
        load(tmp_path, "image,patient,Pneumothorax,split\na,07,1,train\nb,7,0,test\n")


def test_an_id_that_repeats_might_be_the_patient(tmp_path):
    with pytest.raises(BefundError, match="--patient-column"):
        load(tmp_path, "id,image,Pneumothorax\n7,a,1\n7,b,0\n")


def test_a_run_is_not_resumed_on_other_images(work, capsys):
    (work / "gone.png").write_bytes(draw_phantom(99))
    assert befund_here("train", "classifier", "films.csv", "--recipe", "recipe.toml") == 1
    assert "other data" in capsys.readouterr().err


def test_decoded_films_are_private_and_refused_on_a_small_disk(tmp_path, monkeypatch):
    (film := tmp_path / "film.png").write_bytes(draw_phantom(0))
    settings = preprocessing_of(load_recipe(ClassifierRecipe, CLASSIFIER_RECIPE, None))
    assert film in films.FilmCache([film], settings, tmp_path / "a.npy")
    assert (tmp_path / "a.npy").stat().st_mode & 0o077 == 0
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=100_000))
    with pytest.raises(BefundError, match="another disk"):
        films.FilmCache([film], settings, tmp_path / "b.npy")


def test_a_rerun_leaves_out_a_film_that_crashes_its_decoder(work, tmp_path):
    env = crashing_on("/17.png", tmp_path / "site")
    train = ["train", "classifier", work / "films.csv", "--recipe", work / "recipe.toml"]
    train += ["--epochs", 1, "-o", tmp_path / "run"]
    assert befund(*train, env=env, check=False).returncode < 0
    assert "Left out 1 unreadable: The file crashes" in befund(*train, env=env).stderr
    assert not [*(tmp_path / "run").rglob("films*")]


def test_a_finding_with_no_positive_is_not_trained(work, capsys):
    assert befund_here("train", "classifier", "films.csv", "--finding", "Fracture", "-o", "x") == 1
    assert "no positive image for 'Fracture'" in capsys.readouterr().err


def test_calibration_undoes_overconfidence_and_the_threshold_parts_the_classes():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 1.5, 5000)
    truth = (rng.random(5000) < 1 / (1 + np.exp(-logits))).astype(float)
    finding = calibrate("a", 1 / (1 + np.exp(-(2 * logits + 1))), truth)
    assert (finding.slope, finding.intercept) == pytest.approx((0.5, -0.5), abs=0.07)
    parted = calibrate("a", np.array([0.01, 0.02, 0.04, 0.05]), np.array([0.0, 0, 1, 1]))
    assert parted.calibrate(0.02) < parted.threshold < parted.calibrate(0.04)
    backwards = calibrate("a", np.array([0.01, 0.02, 0.04, 0.05]), np.array([1.0, 1, 0, 0]))
    assert [is_flat(each) for each in (finding, parted, backwards)] == [False, False, True]
