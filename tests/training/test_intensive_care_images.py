"""The intensive-care recipe through the commands: a segmenter, then a classifier that crops."""

import io
import shutil

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

from befund import BefundError, Classifier, ImageStatus
from befund.bundle import checkpoint_of, open_bundle
from befund.images.crops import scale
from befund.images.lungs import LungFinder
from befund.images.phantom import draw_phantom
from befund.images.scoring import SEGMENTER_FILE, FilmScorer
from befund.labels import ICU
from befund.tables.columns import ColumnChoice
from tests.commands import befund_here, serving, table
from training.classifier.augmentation import Augmentation
from training.classifier.cropping import preprocessing_of
from training.classifier.data import load_images
from training.classifier.films import FilmCache
from training.classifier.model import ClassifierCheckpoint, ClassifierModel
from training.classifier.recipe import CLASSIFIER_RECIPE, ClassifierRecipe
from training.recipe import load_recipe
from training.segmenter.data import load_pairs, read_pair
from training.segmenter.recipe import SegmenterRecipe
from training.segmenter.task import SegmenterTask

NOWAK = "nowak-2024-classifier"
SEGMENTER, CLASSIFIER = "bundles/lung-segmenter-1", "bundles/cxr-classifier-1"
TRAIN_SEGMENTER = ("train", "segmenter", "pairs.csv", "--recipe", "segmenter.toml")
SEGMENTER_RECIPE = "size = 48\nwidths = [8, 16, 16]\nepochs = 40\nlearning_rate = 0.01\n"
CLASSIFIER_RECIPE_FILE = """weights = "random"
crops = "fast_ten"
size = 96
crop_size = 64
collimator_crop = true
rotation = 5
noise_std = 0.01
epochs = 1
batch_size = 4
learning_rate = 3e-4
"""


def nowak(**changes):
    return load_recipe(ClassifierRecipe, CLASSIFIER_RECIPE, NOWAK, **changes)


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


def phantom_lungs():
    mask = Image.new("L", (320, 320))
    for left in (48, 176):
        ImageDraw.Draw(mask).ellipse([left, 48, left + 96, 253], 255)
    return np.asarray(mask)


def collimated(seed):
    """The drawn film lies at row 40 and column 160 of a white plate."""
    film = np.asarray(Image.open(io.BytesIO(draw_phantom(seed))))
    return png(np.pad(film, ((40, 152), (160, 32)), constant_values=255))


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("intensive-care")
    (folder / "mask.png").write_bytes(png(phantom_lungs()))
    for n in range(20):
        (folder / f"{n}.png").write_bytes(draw_phantom(n, pneumothorax=n % 2))
    pairs = "".join(f"{n}.png;mask.png;{n // 2}\n" for n in range(20))
    (folder / "pairs.csv").write_text(f"Bild;Maske;Patient\n{pairs}")
    films = "".join(f"{n}.png,{n // 2},{n % 2}\n" for n in range(20))
    (folder / "films.csv").write_text(f"image,patient,Pneumothorax\n{films}")
    (folder / "segmenter.toml").write_text(SEGMENTER_RECIPE)
    (folder / "classifier.toml").write_text(CLASSIFIER_RECIPE_FILE)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert befund_here(*TRAIN_SEGMENTER) == 0
        assert befund_here("export", "runs/segmenter", "--version", "1") == 0
        shutil.copytree(SEGMENTER, "lent")
        options = ("--recipe", "classifier.toml", "--segmenter", "lent")
        assert befund_here("train", "classifier", "films.csv", *options) == 0
        # From here on, the run and the bundle must do with their own copies.
        shutil.rmtree("lent")
        assert befund_here("export", "runs/classifier", "--version", "1") == 0
        yield folder


@pytest.fixture(scope="module")
def checkpoint(work):
    return ClassifierCheckpoint.load(checkpoint_of(work / CLASSIFIER))


def test_the_segmenter_learns_and_its_splits_share_no_patient(work):
    card = open_bundle(work / SEGMENTER).card
    assert card.quality["4 test images"]["Dice"] > 0.85
    rows = table((work / "runs/segmenter/splits.csv").read_text("utf-8-sig"))
    assert len({(int(row["id"].removesuffix(".png")) // 2, row["split"]) for row in rows}) == 10


def test_a_split_column_decides_the_segmenters_split(work):
    (work / "a.csv").write_text("image,mask,split\n0.png,mask.png,val\n1.png,mask.png,train\n")
    recipe = load_recipe(SegmenterRecipe, "lung-fields", None)
    split = load_pairs(work / "a.csv", work, ColumnChoice(), None, recipe)
    assert [[pair.id for pair in part] for part in vars(split).values()] == [
        ["1.png"],
        ["0.png"],
        [],
    ]


def test_a_resumed_segmenter_has_the_weights_of_an_unbroken_run(work, monkeypatch):
    assert befund_here(*TRAIN_SEGMENTER, "--epochs", 3, "-o", "unbroken") == 0
    steps, loss = iter(range(3)), SegmenterTask.loss

    def three_steps(task, batch):
        if next(steps, None) is None:
            raise BefundError("Stopped.")
        return loss(task, batch)

    with monkeypatch.context() as patch:
        patch.setattr(SegmenterTask, "loss", three_steps)
        assert befund_here(*TRAIN_SEGMENTER, "--epochs", 3, "-o", "resumed") == 1
    assert befund_here(*TRAIN_SEGMENTER, "--epochs", 3, "-o", "resumed") == 0
    unbroken, resumed = (
        work / run / "checkpoint/model.safetensors" for run in ("unbroken", "resumed")
    )
    assert unbroken.read_bytes() == resumed.read_bytes()


def test_the_server_crops_as_training_did(work, checkpoint, tmp_path):
    (path := tmp_path / "film.png").write_bytes(collimated(50))
    settings = checkpoint.card.preprocessing
    cached = FilmCache([path], settings, tmp_path / "films.npy", work / SEGMENTER / "model.onnx")
    views = np.stack([cached[path], cached[path][:, ::-1]])[:, None]
    expected = checkpoint.model.run({"crops": views})[0].mean()
    with serving(work) as server:
        _, answer = server.post(path.read_bytes(), "image/png", "cxr-classifier")
    served = answer["findings"]["Pneumothorax"]["uncalibrated_probability"]
    assert served == pytest.approx(expected, abs=1e-5)
    lungs = np.asarray(Image.open(io.BytesIO(draw_phantom(50))), np.float32)[28:273, 26:294]
    assert np.corrcoef(cached[path].ravel(), scale(lungs, settings).ravel())[0, 1] > 0.7


def test_the_heat_lies_on_the_part_of_the_film_that_was_scored(work, checkpoint):
    def upper_left(inputs):
        maps = np.zeros((2, 1, 4, 4), np.float32)
        maps[0, 0, 0, 0] = maps[1, 0, 0, -1] = 9
        return np.full((2, 1), 0.5), maps

    scorer = FilmScorer(checkpoint.card, upper_left, work / CLASSIFIER / SEGMENTER_FILE)
    sheet = Image.open(io.BytesIO(scorer.classify(collimated(50), heatmap=True).heatmap_png))
    red, _, blue = np.asarray(sheet, int)[28:].transpose(2, 0, 1)
    outline = np.argwhere(blue - red > 50)
    # The drawn lungs and a tenth more, on the plate.
    assert [*outline.min(axis=0), *outline.max(axis=0)] == pytest.approx(
        [68, 186, 313, 454], abs=16
    )
    assert np.argwhere(red - blue > 100).mean(axis=0) == pytest.approx([92, 212], abs=20)


def test_a_mask_of_one_lung_gives_a_status_and_no_score(work, monkeypatch):
    both = LungFinder.probabilities
    monkeypatch.setattr(LungFinder, "probabilities", lambda *a: both(*a) * (np.arange(48) < 24))
    result = Classifier(work / CLASSIFIER).classify(draw_phantom(50))
    assert (result.status, result.findings) == (ImageStatus.NO_LUNG_FIELDS, {})


def test_the_same_weights_run_with_exact_ten_crop(checkpoint):
    exact, shapes = checkpoint.with_exact_ten_crop(), []
    for each in (checkpoint, exact):
        scorer = each.scorer()
        scorer.engine = lambda i, run=scorer.engine: shapes.append(i["crops"].shape) or run(i)
        assert scorer.classify(draw_phantom(50)).status is ImageStatus.OK
    assert shapes == [(2, 1, 96, 96), (10, 1, 64, 64)]
    assert torch.equal(exact.model.classifier.weight, checkpoint.model.classifier.weight)


def test_the_lung_crop_says_how_to_give_its_segmenter(work, capsys):
    command = ("train", "classifier", "films.csv", "--recipe", NOWAK, "-o", "x")
    assert befund_here(*command) == 1
    assert "--segmenter" in capsys.readouterr().err
    assert befund_here(*command, "--segmenter", CLASSIFIER) == 1
    assert "is a classifier, not a segmenter" in capsys.readouterr().err


def test_the_recipe_is_the_supplements():
    recipe = nowak(lung_crop=False)
    assert recipe.findings == tuple(name for name in ICU.classes if name != "CVC")
    model = ClassifierModel(len(recipe.findings), preprocessing_of(recipe))
    assert sum(weights.numel() for weights in model.parameters()) == 6_958_981
    assert (recipe.epochs, recipe.patience) == (300, 25)
    assert nowak().collimator_crop and nowak().lung_crop
    affine = Augmentation(recipe).affine
    assert (affine.degrees, affine.translate) == ([-15, 15], (0.05, 0.05))
    assert (affine.scale, affine.shear) == ((0.95, 1.05), [-10, 10])
    noise = Augmentation(recipe)(torch.zeros(4, 1, 200, 200))
    assert (noise.mean().item(), noise.std().item()) == pytest.approx((0.1, 0.08), abs=0.002)


def test_each_image_is_moved_in_its_own_way_and_the_seed_decides():
    augment = Augmentation(nowak(noise_mean=0, noise_std=0))
    twins = torch.rand(1, 1, 64, 64).expand(2, -1, -1, -1)
    torch.manual_seed(1)
    first = augment(twins)
    torch.manual_seed(1)
    with torch.autocast("cpu", torch.bfloat16):
        assert torch.equal(augment(twins), first)
    assert not torch.equal(first[0], first[1])


def test_the_shipped_labeler_gives_the_recipes_findings(tmp_path):
    (tmp_path / "a.csv").write_text(
        "image,text,split\n"
        "a,Infiltrat rechts basal. ZVK-Fehllage in der V. azygos. Kein Erguss.,train\n"
        "b,Pulmonalvenöse Stauung. ZVK regelrecht. Pneumothorax links.,train\n",
        "utf-8",
    )
    images = load_images(tmp_path / "a.csv", tmp_path, ColumnChoice(), nowak(), None).split.train
    assert [image.targets for image in images] == [(1, 0, 0, 0, 1), (0, 0, 1, 1, 0)]


@pytest.mark.parametrize("form", ["ones", "sides", "bits", "16 bits", "red", "transparent", "jpeg"])
def test_a_mask_reads_the_same_in_every_form(work, tmp_path, form):
    lungs = phantom_lungs()
    pixels = {
        "ones": lungs // 255,
        "sides": lungs // 255 * np.repeat(np.uint8([1, 2]), 160),
        "bits": lungs > 0,
        "16 bits": lungs.astype(np.uint16) * 257,
        "red": np.dstack([lungs, 0 * lungs, 0 * lungs]),
        "transparent": np.dstack([np.full_like(lungs, 255), lungs]),
        "jpeg": lungs,
    }[form]
    Image.fromarray(pixels).save(tmp_path / "mask", "JPEG" if form == "jpeg" else "PNG")
    np.testing.assert_array_equal(read_pair(work / "0.png", tmp_path / "mask")[1], lungs > 0)


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        (png(0 * phantom_lungs()), "empty"),
        (png(255 - phantom_lungs()), "background must be black"),
        (png(phantom_lungs()[:280]), "other proportions"),
        (draw_phantom(0), "many greys"),
        (b"text", "cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_mask_is_refused_with_its_row(work, capsys, mask, cause):
    (work / "bad.png").write_bytes(mask)
    (work / "bad.csv").write_text("image,mask\n0.png,mask.png\n1.png,bad.png\n")
    assert befund_here("train", "segmenter", "bad.csv", "-o", "x") == 1
    message = capsys.readouterr().err
    assert "Row 3" in message and cause in message
