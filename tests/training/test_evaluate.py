"""`befund evaluate`, as a user runs it."""

import json
import re
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from sklearn.metrics import recall_score, roc_auc_score

from befund import Classifier
from befund.images.phantom import draw_phantom
from tests.commands import ROOT, befund_here, table

MARKUP = '<script>document.title="x"</script><img src=x onerror=alert(1)>'
GOLD = """Befunde Januar;;;;
Befundnr;Patienten-ID;Befund;Pneumothorax;Pleural Effusion
001;7;Pneumothorax rechts. Kein Erguss.;1;0
002;7;Kein Pneumothorax. Erguss links.;0;1
003;8;Kein Pneumothorax bei Frau Geheim.;1;
004;9;;0;
"""
LABELS = "id,Pleural Effusion,Pneumothorax\n4,,0.0\n3,,1.0\n2,1.0,0.0\n1,0.0,1.0\n"
FILMS = "image,patient,Pneumothorax\na/1.png,1,1\nb/1.png,2,0\n2.png,3,1\n3.png,4,\n4.png,5,1\n"
SCORES = """id,Pneumothorax,Effusion,status
/archive/films/b/1.png,0.6,0.1,ok
/archive/films/a/1.png,0.9,0.1,ok
2.png,0.4,0.1,ok
films\\3.png,0.1,0.1,ok
4.png,,,not_frontal
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = {"gold": GOLD, "labels": LABELS, "films": FILMS, "scores": SCORES}
    for name, text in texts.items():
        Path(f"{name}.csv").write_text(text)


def evaluate(reference, *models, options=()):
    named = [word for model in models for word in ("--model", model)]
    assert (
        befund_here("evaluate", reference, *named, "-o", "out", "--resamples", 200, *options) == 0
    )
    return json.loads(Path("out/results.json").read_text())


def page():
    return BeautifulSoup(Path("out/report.html").read_text(), "html.parser")


def test_a_labeler_against_a_table_matched_by_id():
    result = evaluate("gold.csv", "rules", "labels.csv")
    assert (result["cases"], result["patients"]) == (4, 3)
    assert list(result["counts"]) == ["Pneumothorax", "Pleural Effusion"]
    rules, difference = result["models"]["rules"], result["differences"]["labels.csv minus rules"]
    assert rules["sensitivity"]["classes"]["Pneumothorax"]["value"] == 0.5
    assert rules["specificity"]["classes"]["Pneumothorax"]["value"] == 0.5
    assert difference["sensitivity"]["mean"]["value"] == 0.25
    assert "rules refused 1 of 4 reports" in result["notes"][-1]


def test_a_table_from_befund_label_scores_as_its_labeler_does():
    assert befund_here("label", "gold.csv", "-o", "made.jsonl") == 0
    models = evaluate("gold.csv", "shipped", "made.jsonl")["models"]
    assert models["shipped"] == models["made.jsonl"]


def test_only_the_private_html_holds_report_text_and_it_stays_text(capsys):
    record = {"id": "<b>1</b>", "text": f"Kein Pneumothorax, Frau Geheim. {MARKUP}"}
    records = [record | {"labels": {"Pneumothorax": "positive"}}, {"id": 2, "text": "Kein Erguss."}]
    Path("gold.jsonl").write_text("\n".join(map(json.dumps, records)))
    result = evaluate("gold.jsonl", "rules")
    assert "Geheim" not in json.dumps(result) + "".join(capsys.readouterr())
    assert stat.S_IMODE(Path("out/report.html").stat().st_mode) == 0o600
    worst = page().article
    assert (worst.h3.text, worst.p.text) == (record["id"], record["text"])
    assert not page().select("script, img, b, link")


@pytest.mark.parametrize("name", ["development.jsonl", "parrot.jsonl"])
def test_it_agrees_with_the_independent_scorer(reference_data, name):
    reports, scorer = reference_data / "reports-de" / name, reference_data.parent / "score.py"
    if not scorer.is_file():
        pytest.skip("the reference data comes without its scorer")
    assert befund_here("label", reports, "--model", "rules", "-o", "made.csv") == 0
    printed = subprocess.check_output([sys.executable, scorer, reports, "made.csv"], text=True)
    expected = re.findall(r"(\w+) +macro F1 (\S+)  micro F1 (\S+)", printed)
    scores = evaluate(reports, "rules")["models"]["rules"]
    assert len(expected) == 4
    for task, *figures in expected:
        assert [f"{scores[f'{task} F1'][k]['value']:.3f}" for k in ("mean", "micro")] == figures


def test_a_disputed_class_is_not_scored():
    labels = {"Pneumothorax": "positive", "Fracture": "positive"}
    records = [
        {"text": "Pneumothorax rechts.", "labels": labels, "disputed": ["Fracture"]},
        {"text": "Pneumothorax links. Rippenfraktur.", "labels": labels},
    ]
    Path("gold.jsonl").write_text("\n\n".join(map(json.dumps, records)))
    result = evaluate("gold.jsonl", "rules")
    assert result["counts"]["Fracture"]["positive"] == 1
    assert result["models"]["rules"]["positive F1"]["micro"]["value"] == 1


def test_a_binary_label_set_of_ones_own():
    Path("set.json").write_text('{"name": "own", "classes": ["A", "B"], "binary": true}')
    Path("gold.csv").write_text("id,A,B\nx,1,0\ny,1,\nz,0,1\n")
    Path("labels.csv").write_text("id,A,B\nx,1,0\ny,0,0\nz,0,1\n")
    result = evaluate("gold.csv", "labels.csv", options=["--label-set", "set.json"])
    scores = result["models"]["labels.csv"]
    assert list(scores) == ["positive F1", "sensitivity", "specificity"]
    assert scores["positive F1"]["micro"]["value"] == 0.8


def test_only_a_test_split_is_scored():
    Path("run").mkdir()
    Path("run/splits.csv").write_text(
        "id,stage,split\n001,gold,train\n002,gold,test\n003,gold,test"
    )
    assert evaluate("gold.csv", "labels.csv", options=["--test-of", "run"])["cases"] == 2
    Path("gold.csv").write_text("id,Pneumothorax,split\n1,1,train\n2,0,test\n3,1,Test\n4,0,test")
    assert evaluate("gold.csv", "labels.csv")["cases"] == 3


def test_a_split_that_cannot_be_trusted_is_named(capsys):
    Path("run").mkdir()
    Path("run/splits.csv").write_text("id,stage,split\n001,gold,train\n001,gold,test")
    assert befund_here("evaluate", "gold.csv", "--model", "rules", "--test-of", "run") == 1
    assert "cannot tell them apart" in capsys.readouterr().err
    Path("gold.csv").write_text("id,Pneumothorax,split\n1,1,train\n2,0,holdout")
    assert "names no test row" in evaluate("gold.csv", "labels.csv")["notes"][-1]


def test_another_column_of_fractions_makes_labels_no_scores():
    expected = evaluate("gold.csv", "labels.csv")
    Path("labels.csv").write_text(LABELS.replace("\n", ",0.9\n").replace("0.9", "confidence", 1))
    assert evaluate("gold.csv", "labels.csv") == expected


def test_a_classifiers_bundle_scores_as_its_table_and_as_scikit_learn_does():
    bundle, truth = ROOT / "tests/formats/1/classifier", [1, 0, 0, 1, 1, 0, 0, 1]
    images = [Path("films", f"{number}.png") for number in range(len(truth))]
    images[0].parent.mkdir()
    for number, image in enumerate(images):
        image.write_bytes(draw_phantom(number, pneumothorax=truth[number]))
    Path("films/Geheim.png").write_text("No image.")
    rows = zip([*images, "films/Geheim.png"], [*truth, 1], strict=True)
    Path("films.csv").write_text("image,Pneumothorax\n" + "".join(f"{i},{t}\n" for i, t in rows))
    befund_here("classify", "films", "--model", bundle, "-o", "made.csv")
    assert len(table(Path("made.csv").read_text())) == 9

    result = evaluate("films.csv", bundle, "made.csv")
    classifier = Classifier(bundle)
    scores = [classifier.classify(image).findings["Pneumothorax"] for image in images]
    decided = [int(score.probability >= score.threshold) for score in scores]
    own = {name: s["mean"]["value"] for name, s in result["models"]["classifier"].items()}
    assert own["AUC"] == pytest.approx(roc_auc_score(truth, [s.probability for s in scores]))
    assert own["sensitivity"] == recall_score(truth, decided)
    assert own["specificity"] == recall_score(truth, decided, pos_label=0)
    difference = result["differences"]["made.csv minus classifier"]
    assert difference["Brier score"]["mean"]["value"] == pytest.approx(0, abs=1e-3)
    assert result["notes"][-1] == "1 of 9 images have no score, and are left out."
    assert "Geheim" not in json.dumps(result)
    assert page().select_one(".matrix caption").text == "Pneumothorax, from 0.500"


def test_a_table_of_scores_is_matched_by_path():
    Path("2.png").write_bytes(draw_phantom(0))
    result = evaluate("films.csv", "scores.csv")
    assert result["models"]["scores.csv"]["AUC"]["mean"]["value"] == 0.75
    assert "Effusion" in result["notes"][0]
    assert result["notes"][1] == "1 of 5 images have no score, and are left out."
    kinds = [image["src"].split(";")[0] for image in page().select("img")]
    assert kinds == ["data:image/svg+xml"] * 2 + ["data:image/jpeg"]
    assert page().article.h3.text == "2.png"


@pytest.mark.parametrize(
    ("file", "text", "models", "cause"),
    [
        ("labels", LABELS.replace("3,,1.0\n", ""), ["labels"], "lacks the ids of 1 of"),
        ("labels", LABELS + "03,,0.0\n", ["labels"], "Rows 3 and 6 have the same id"),
        ("gold", GOLD.replace("002", "001"), ["labels"], "cases 1 and 2 have the same id"),
        ("labels", "id,Pneumothorax\n1,\n2,\n3,\n4,", ["labels"], "column 'Pleural Effusion'"),
        ("labels", LABELS.replace("2,1.0", "2,2"), ["labels"], "Row 4, column 'Pleural Effusion'"),
        ("labels", "Pneumothorax,Pleural Effusion\n1,1", ["labels"], "no id column"),
        ("gold", GOLD + "5;1;Erguss; links.;1;1\n", ["labels"], "Row 7 does not fit"),
        ("gold", "id,text\n1,Kein Erguss.", ["labels"], "no column for any of the classes"),
        ("gold", GOLD.replace(";8;", ";1,23E+11;"), ["labels"], "spreadsheets round long"),
        ("gold", "id,Pneumothorax\n", ["labels"], "no rows"),
        ("gold", "id,Pneumothorax\n1,1", ["labels"], "at least two patients"),
        ("gold", GOLD, ["labels", "scores"], "Give one kind"),
        ("gold", GOLD, ["missing"], "is no bundle, no table"),
        ("scores", SCORES.replace("0.9", "90"), ["scores"], "Row 3, column 'Pneumothorax'"),
    ],
)
def test_bad_input_is_named(file, text, models, cause, capsys):
    Path(f"{file}.csv").write_text(text)
    reference = "films.csv" if file == "scores" else "gold.csv"
    named = [word for model in models for word in ("--model", f"{model}.csv")]
    assert befund_here("evaluate", reference, *named, "-o", "out") == 1
    assert cause in capsys.readouterr().err
    assert not Path("out").exists()
