"""A label set of one's own, with binary heads, in another language."""

import json
import random

import pytest
import torch

from befund import BefundError, Labeler
from befund.labels import load_label_set
from befund.tables.columns import ColumnChoice
from tests import tiny
from tests.commands import befund_here, table
from training.classifier.data import load_images
from training.classifier.recipe import CLASSIFIER_RECIPE, ClassifierRecipe
from training.hardware import Hardware
from training.loop import fit
from training.recipe import Schedule, load_recipe


def test_binary_heads_are_trained_exported_and_never_blank(tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    classes = {"name": "own", "classes": ["Fluid", "Air"], "binary": True}
    (tmp_path / "own.json").write_text(json.dumps(classes))
    settings = f"{tiny.RECIPE}encoder = '{tiny_encoder}'\nlanguage = 'en'\n"
    (tmp_path / "recipe.toml").write_text(settings)
    rng = random.Random(0)
    rows = [(rng.random() < 0.5, rng.random() < 0.5) for _ in range(300)]
    (tmp_path / "gold.csv").write_text(
        "patient,text,Air,Fluid\n"
        + "".join(
            f"{n},There is {'Erguss ' * fluid}and the {'Pneu' * air},{'1' * air},{int(fluid)}\n"
            for n, (fluid, air) in enumerate(rows)
        )
    )
    train = "train labeler --gold gold.csv --label-set own.json --recipe recipe.toml"
    assert befund_here(*train.split()) == 0
    assert befund_here("export", "runs/labeler", "--version", "1") == 0
    (tmp_path / "new.csv").write_text(
        "id,text\na,There is Erguss and the\nb,There is and the\nc,\n"
    )
    assert (
        befund_here("label", "new.csv", "--model", "bundles/report-labeler-1", "-o", "o.csv") == 0
    )
    assert [list(row.values()) for row in table((tmp_path / "o.csv").read_text())] == [
        ["a", "1.0", "0.0", "ok"],
        ["b", "0.0", "0.0", "ok"],
        ["c", "", "", "empty"],
    ]
    (tmp_path / "films.csv").write_text(
        "image,split,text\na.png,train,There is Erguss and the\nb.png,test,There is and the Pneu\n"
        "c.png,train,\n"
    )
    recipe = load_recipe(ClassifierRecipe, CLASSIFIER_RECIPE, None, findings=["Air", "Fluid"])
    bundle = "bundles/report-labeler-1"
    split = load_images(tmp_path / "films.csv", tmp_path, ColumnChoice(), recipe, bundle).split
    assert [image.targets for image in split.train + split.test] == [(0, 1), (1, 0)]
    with pytest.raises(BefundError, match="gives the label set 'own', not 'icu'"):
        Labeler("bundles/report-labeler-1", label_set="icu")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"classes": ["A", "A"]}, "listed twice"),
        ({"classes": ["Status"]}, "its own column"),
        ({"classes": []}, "at least 1"),
        ({"classes": ["A"], "binary": True, "normal_class": "A"}, "no normal class"),
    ],
)
def test_a_faulty_label_set_is_refused(tmp_path, fields, cause):
    (tmp_path / "own.json").write_text(json.dumps({"name": "own", **fields}))
    with pytest.raises(BefundError, match=cause):
        load_label_set(tmp_path / "own.json")


def test_training_stops_once_patience_has_run_out(tmp_path):
    scores = [0.5, 0.7, 0.6, 0.7, 0.65, 0.9]

    class Task:
        metric, higher_is_better, model = "AUC", True, torch.nn.Linear(1, 1)

        def batches(self, *_):
            return [[0], [0]]

        def loss(self, _):
            return self.model(torch.ones(1)).sum()

        def validate(self):
            return scores.pop(0)

    schedule = Schedule(epochs=1000, batch_size=1, learning_rate=0.1, patience=3)
    assert fit(Task(), schedule, Hardware(torch.device("cpu"), torch.float32), tmp_path) == 0.7
    assert scores == [0.9]
