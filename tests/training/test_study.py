"""`befund study` in small form. What each model learned from is read from its own run's folder."""

import csv
import json
import random
import shutil
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from befund import BefundError
from befund.images.phantom import draw_phantom
from befund.labels import CHEXPERT, CHEXPERT_VALUES, ICU, State
from tests.commands import befund_here, read_jsonl, table
from tests.tiny import draw_report
from training.classifier.model import ClassifierCheckpoint
from training.labeler.data import TrainingReport, TrainingTable
from training.splits import Split
from training.study import classifier_runs, cohort, labeler_runs
from training.study.cohort import plan_cohort, with_test_table
from training.study.images import StudyImage, StudyImages
from training.study.recipe import load_settings

RECIPE = """studies = ["labelers", "label-sources", "regimes"]
gold_amounts = [1]
validation_fraction = 0.15
resamples = 100
gold_only = {{ epochs = 3, patience = 2 }}
all_gold_only = {{ epochs = 2 }}

[labeler]
encoder = {encoder}
epochs = 12
learning_rate = 5e-3
validations_per_epoch = 1

[classifier]
weights = "random"
size = 64
crop_size = 64
crops = "centre"
frozen_blocks = 3
epochs = 1
"""
TABLES = ["--gold", "gold.csv", "--reports", "reports.csv", "--recipe", "recipe.toml"]
COMMAND = ["study", *TABLES, "--images", "films.csv"]


def write_csv(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def write_archive(folder):
    """Every patient is in every table, under other ids, and with zeros that one table drops."""
    rng = random.Random(0)
    gold, reports, films = [], [], []
    for patient in range(1, 45):
        for visit in range(3):
            name = f"p{patient}-{visit}"
            has_pneumothorax = (patient + visit) % 2
            text, labels = draw_report(rng)
            while (labels["Pneumothorax"] is State.POSITIVE) != has_pneumothorax:
                text, labels = draw_report(rng)
            reports.append({"id": f"{name}-weak", "patient": patient, "text": text})
            if patient <= 24 and visit < 2:
                values = {name: CHEXPERT_VALUES[state] for name, state in labels.items()}
                gold.append({"id": name, "patient": f"{patient:04}", "text": text, **values})
            if visit < 2:
                (folder / f"{name}.png").write_bytes(draw_phantom(0, pneumothorax=has_pneumothorax))
                manual = has_pneumothorax if 16 < patient <= 36 else None
                row = {"patient": patient, "text": text, "Pneumothorax": manual}
                films.append({"image": f"{name}.png", **row})
    for name, rows in {"gold": gold, "reports": reports, "films": films}.items():
        write_csv(folder / f"{name}.csv", rows)


@pytest.fixture(scope="module")
def archive(tmp_path_factory, tiny_encoder):
    folder = tmp_path_factory.mktemp("study")
    write_archive(folder)
    (folder / "recipe.toml").write_text(RECIPE.format(encoder=json.dumps(str(tiny_encoder))))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def study(archive):
    """It is stopped once, after its first classifier, and then resumed."""
    trained, train = [], classifier_runs.train_classifier

    def train_only_one(*arguments):
        if trained:
            raise BefundError("Stopped.")
        trained.append(train(*arguments))
        return trained[0]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(classifier_runs, "train_classifier", train_only_one)
        assert befund_here(*COMMAND) == 1
    assert list(results(archive / "runs/study")) == ["labelers"]
    card = trained[0].card
    renamed = card.findings[0].model_copy(update={"name": "PTX", "threshold": None})
    public = card.model_copy(update={"findings": (renamed,)})
    ClassifierCheckpoint(trained[0].model, public).save(archive / "baseline")
    recipe = archive / "recipe.toml"
    recipe.write_text('baseline_names = { Pneumothorax = "PTX" }\n' + recipe.read_text())
    assert befund_here(*COMMAND, "--baseline", "baseline") == 0
    return archive / "runs/study"


def results(study):
    return json.loads((study / "results.json").read_text())["studies"]


def ids_in(run, *parts):
    return {row["id"] for row in table((run / "splits.csv").read_text()) if row["split"] in parts}


def patients_in(run, *parts):
    return {name.split("-")[0] for name in ids_in(run, *parts)}


def leaking_runs(study):
    tested, validated = patients_in(study, "test"), patients_in(study, "validation")
    return {
        run.parent.name
        for run in study.glob("*/*/run.json")
        if patients_in(run.parent, "train", "validation") & tested
        or patients_in(run.parent, "train") & (validated - patients_in(study, "train"))
    }


def test_no_test_patient_reaches_any_model(study):
    assert {run.parent.name for run in study.glob("*/*/checkpoint")} >= {
        *("weak", "supervised-1", "supervised-30", "hybrid-1", "hybrid-30"),
        *("manual-labels", "rule-labels", "model-labels"),
        *("gold-only-30", "silver-only-30", "together-30", "silver-then-gold-30"),
    }
    assert leaking_runs(study) == set()
    # The patients who were scored are those who were held out.
    found = results(study)
    by_report, by_image = (own["patients"] for own in found["regimes"].values())
    assert by_report == found["labelers"]["test reports"]["patients"] == 5
    assert max(by_report, by_image) < len(patients_in(study, "test")) <= by_report + by_image


def test_that_check_finds_a_planted_leak(archive, monkeypatch):
    def forget_the_gold(reports, gold, *_):
        unlabelled = [TrainingReport(f"{r.id}-weak", "", r.text, r.labels) for r in gold.test]
        return Split(reports[:8] + unlabelled, gold.validation, [])

    monkeypatch.setattr(cohort, "split_weak", forget_the_gold)
    assert befund_here("study", *TABLES, "--study", "labelers", "-o", "leaky") == 0
    assert leaking_runs(archive / "leaky") == {"weak"}


def test_the_labelers_are_compared_over_nested_amounts(study):
    scores = results(study)["labelers"]["test reports"]
    f1 = {name: own["positive F1"]["micro"]["value"] for name, own in scores["models"].items()}
    assert f1["rules"] == 1
    assert f1["hybrid-30"] > max(0.8, f1["supervised-1"])
    assert {"hybrid-1 minus supervised-1", "hybrid-1 minus hybrid-30"} <= set(scores["differences"])
    few, many = (ids_in(study / f"labelers/hybrid-{n}", "train") for n in (1, 30))
    assert (len(few), len(many), few < many) == (1, 30, True)
    assert [stage.parent.name for stage in study.glob("labelers/*/weak")] == ["weak"]


def test_label_sources_share_their_images_and_one_roc_plot(study):
    runs = [study / "classifiers" / f"{name}-labels" for name in ("manual", "rule", "model")]
    assert len({frozenset(ids_in(run, "train")) for run in runs}) == 1
    scores = results(study)["label-sources"]["test labels from the image table"]
    assert list(scores["models"]) == [*(run.name for run in runs), "baseline"]
    # The baseline is the first model under another name.
    same = scores["differences"]["baseline minus manual-labels"]["AUC"]["mean"]
    assert same == {"value": 0, "low": 0, "high": 0}
    page = BeautifulSoup((study / "report.html").read_text(), "html.parser")
    assert page.select('img[alt="Pneumothorax"]') and page.select('img[alt="AUC, mean"]')
    assert "Zwerchfell" not in page.text


def test_each_regime_has_its_own_images_and_epochs(study):
    runs = {run.name.removesuffix("-30"): run for run in study.glob("classifiers/*-30")}
    images = {name: ids_in(run, "train") for name, run in runs.items()}
    gold, silver = images["gold-only"], images["silver-only"]
    assert gold == {f"{name}.png" for name in ids_in(study / "labelers/hybrid-30", "train")}
    assert silver and not silver & gold
    assert (images["together"], images["silver-then-gold"]) == (gold | silver, gold)
    origin = json.loads((runs["silver-then-gold"] / "checkpoint/card.json").read_text())
    assert "the labeler hybrid-30. Then" in origin["trained_on"]
    epochs = {
        name: json.loads((run / "run.json").read_text())["epochs"] for name, run in runs.items()
    }
    assert (epochs["gold-only"], epochs["together"]) == (2, 1)


def test_too_little_gold_is_a_note_and_no_failure(study):
    scores = results(study)["regimes"]["test labels from gold reports"]
    assert "gold-only-1" not in scores["models"]
    assert any(note.startswith("gold-only-1 is not trained") for note in scores["notes"])


def test_a_finished_study_runs_no_model_again(study, monkeypatch):
    before = results(study)
    for module, name in ((classifier_runs, "run_classifier"), (labeler_runs, "train_labeler")):
        monkeypatch.delattr(module, name)
    assert befund_here(*COMMAND, "--baseline", "baseline") == 0
    assert results(study) == before


def test_it_is_not_resumed_with_another_split(study, capsys):
    assert befund_here(*COMMAND, "--seed", 1) == 1
    assert "holds a run with other seed" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--study", "regimes"], "Give --images"),
        (["--baseline", "baseline"], "--baseline is for"),
        (["--images", "films.csv", "--image-folder", "elsewhere"], "name an image that exists"),
        (["--images", "films.csv", "--baseline", "elsewhere"], "neither a training run"),
        (["--images", "gold.csv"], "No column is headed 'image'"),
    ],
)
def test_a_fault_shows_before_anything_is_trained(archive, options, cause, capsys):
    assert befund_here("study", *TABLES, *options, "-o", "refused") == 1
    assert cause in capsys.readouterr().err
    assert not Path("refused").exists()


def test_the_intensive_care_recipe_has_the_supplements_epochs(tmp_path):
    (tmp_path / "own.toml").write_text('extends = "nowak-2024-study"\n[classifier]\nsize = 600')
    settings = load_settings(str(tmp_path / "own.toml"))
    names = ("gold_only", "all_gold_only", "together", "silver_only", "then_gold")
    lengths = [tuple(dict(getattr(settings.study, name)).values()) for name in names]
    assert lengths == [(1000, 100), (300, 100), (300, 25), (300, 25), (100, None)]
    assert (settings.label_set, len(settings.classifier.findings)) == (ICU, 5)
    assert settings.classifier.size == 600


def reports_of(patients, parts=None, text="Befund"):
    labels = dict.fromkeys(CHEXPERT.classes, State.BLANK)
    reports = [TrainingReport(f"{text} {p}", str(p), f"{text} {p}", labels) for p in patients]
    return TrainingTable(reports, True, parts or {})


def test_a_test_table_is_the_whole_test():
    gold = with_test_table(reports_of(range(20)), reports_of([19, 20], text="Zufall"))
    planned = plan_cohort(gold, reports_of(range(40), text="Archiv"), None, load_settings(None))
    assert [report.text for report in planned.gold.test] == ["Zufall 19", "Zufall 20"]
    learned = planned.gold.train + planned.gold.validation + planned.weak.train
    assert not {"19", "20"} & {report.patient for report in learned + planned.weak.validation}


def test_no_split_column_adds_chosen_gold_to_a_test_table():
    images = StudyImages([], True, {"1": "test"})
    gold = with_test_table(reports_of(range(20), {"0": "test"}), reports_of([30, 31]), images)
    planned = plan_cohort(gold, None, images, load_settings(None)).gold
    assert [report.patient for report in planned.test] == ["30", "31"]
    assert len(planned.train + planned.validation) == 18


@pytest.mark.parametrize(("patients", "cause"), [([], "no readable"), ([30], "too little")])
def test_a_test_that_gives_no_interval_is_refused_before_training(patients, cause):
    with pytest.raises(BefundError, match=cause):
        gold = with_test_table(reports_of(range(20)), reports_of(patients))
        plan_cohort(gold, None, None, load_settings(None))


def test_it_runs_on_the_tables_of_annotation(archive):
    options = "--model rules --count 12 --test-count 4"
    assert befund_here("annotate", "choose", "reports.csv", *options.split()) == 0
    export = archive / "annotation/round-1/dataset.jsonl"
    assert befund_here("annotate", "read", export, "--all-checked") == 0
    tables = "--gold annotation/gold.jsonl --test annotation/test.jsonl --reports reports.csv"
    options = "--recipe recipe.toml --study labelers -o annotated"
    assert befund_here("study", *tables.split(), *options.split()) == 0
    sample = {record["id"] for record in read_jsonl(archive / "annotation/test.jsonl")}
    assert ids_in(archive / "annotated", "test") == sample
    assert results(archive / "annotated")["labelers"]["test reports"]["cases"] == 4
    assert leaking_runs(archive / "annotated") == set()


def test_a_test_patient_under_another_name_is_known_by_the_report():
    gold = reports_of(range(20), {"0": "test", "1": "test"}, "Ein langer Befund. " * 9)
    own, stock = (report.text for report in gold.reports[:2])
    films = [("double", own), ("double", "Kontrolle"), ("a", stock), ("b", stock)]
    images = [StudyImage("", Path(), patient, text, None) for patient, text in films]
    planned = plan_cohort(gold, None, StudyImages(images, True, {}), load_settings(None))
    assert [image.patient for image in planned.images.train] == ["a", "b"]


def test_the_tables_must_agree_on_their_patients():
    gold, settings = reports_of(range(20), {"0": "test"}), load_settings(None)
    with pytest.raises(BefundError, match="no patient column"):
        plan_cohort(gold, None, StudyImages([], False, {}), settings)
    with pytest.raises(BefundError, match="in train in one table, test in another"):
        plan_cohort(gold, None, StudyImages([], True, {"0": "train"}), settings)
