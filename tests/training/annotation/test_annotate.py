import csv
import json
import random
import stat
import zipfile
from pathlib import Path

import pytest

from befund import Labeler
from befund.labels import CHEXPERT, ICU, State, load_label_set
from befund.tables.columns import ColumnChoice
from tests.commands import befund_here, read_jsonl
from training.corpus import read_corpus
from training.labeler.data import load_gold, load_weak

STOCK = "- Herz und Lunge unauffällig.\nKein Erguss."


@pytest.fixture(scope="module")
def sentences():
    return [passage.text for passage in read_corpus() if passage.states]


@pytest.fixture(autouse=True)
def archive(tmp_path, monkeypatch, sentences):
    """Two reports a patient, and every fifth is the same stock text."""
    monkeypatch.chdir(tmp_path)
    rng = random.Random(0)
    rows = [
        [f"A{n:03}", f"00{n // 2 + 1}", " ".join(rng.sample(sentences, 3)) if n % 5 else STOCK]
        for n in range(300)
    ]
    write_archive(tmp_path / "reports.csv", ["id", "patient", "text"], rows)
    return {row[0]: row for row in rows}


def write_archive(path, header, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])


@pytest.fixture
def annotate(capsys):
    def run(*arguments, fails=False):
        code = befund_here("annotate", *arguments)
        printed = capsys.readouterr().err
        assert code == int(fails), printed
        return printed

    return run


@pytest.fixture
def choose(annotate, tmp_path):
    def run(*options, model=("--model", "rules"), reports="reports.csv"):
        annotate("choose", reports, "--count", 12, "--test-count", 20, *model, *options)
        return read_jsonl(max((tmp_path / "annotation").glob("round-*")) / "dataset.jsonl")

    return run


def export(path, **annotators):
    """As doccano does: its own id first, the imported fields, and the comments."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, records in annotators.items():
            lines = (
                json.dumps({"id": number, **record, "Comments": []}, ensure_ascii=False) + "\n"
                for number, record in enumerate(records, 101)
            )
            archive.writestr(f"{name}.jsonl", "".join(lines))
    return path


def checked(records):
    return [{**record, "label": ["Checked", *record["label"]]} for record in records]


def labelled(record, *labels):
    return {**record, "label": ["Checked", *labels]}


def gold(tmp_path, name, label_set=CHEXPERT):
    return load_gold(tmp_path / "annotation" / f"{name}.jsonl", ColumnChoice(), label_set).reports


def test_the_round_trip_reaches_training(choose, annotate, archive, shipped, tmp_path):
    records = choose(model=())
    reasons = {record["reason"].partition(":")[0] for record in records}
    assert reasons == {"random test sample", "model doubt", "disagreement", "rare class"}
    assert all(set(record) == {"text", "label", "report", "reason"} for record in records)
    definitions = json.loads((tmp_path / "annotation/round-1/labels.json").read_text("ascii"))
    assert {label for r in checked(records) for label in r["label"]} <= {
        definition["text"] for definition in definitions
    }

    annotate("read", export("export.zip", all=checked(records)))
    training, test = gold(tmp_path, "gold"), gold(tmp_path, "test")
    assert (len(training), len(test)) == (12, 20)
    for report in training + test:
        _, patient, text = archive[report.id]
        assert (report.patient, report.text) == (patient.lstrip("0"), text)
    assert [r.labels for r in training] == [shipped.label(r.text).labels for r in training]
    # The test sample is annotated from nothing, and its stock text only once.
    assert {state for report in test for state in report.labels.values()} == {State.BLANK}
    assert [r["text"] for r in records].count(STOCK) == 1 < [r.text for r in test].count(STOCK)
    for path in (tmp_path / "annotation").rglob("*"):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0


def test_no_round_mixes_test_and_training(choose, annotate, archive, tmp_path):
    first = choose()
    respelled = [[i, f"{int(patient)}.0", text.upper()] for i, patient, text in archive.values()]
    write_archive("again.csv", ["id", "patient", "text"], respelled)
    second = choose("--count", 60, reports="again.csv")
    assert len(second) == 60
    annotate("rest", "reports.csv")
    third = choose("--test-count", 40)
    assert not (tmp_path / "annotation/rest.parquet").exists()
    annotate(
        "read", export("1.zip", all=checked(first)), export("2.zip", all=checked(second + third))
    )
    annotate("rest", "reports.csv")

    training, test = gold(tmp_path, "gold"), gold(tmp_path, "test")
    rest = load_weak(tmp_path / "annotation/rest.parquet", ColumnChoice(), Labeler("rules")).reports
    assert len({report.id for report in training + test}) == 12 + 60 + 12 + 40
    assert {report.id for report in training} < {report.id for report in rest}
    assert {r.patient for r in test}.isdisjoint(r.patient for r in training + rest)
    assert {r.text.upper() for r in test}.isdisjoint(r.text.upper() for r in training + rest)


def test_the_test_sample_does_not_depend_on_the_model(choose, annotate, tmp_path):
    def sample(records):
        return [record for record in records if record["reason"] == "random test sample"]

    annotate("choose", "reports.csv", "--test-count", 20, "--count", 3, "--folder", "other")
    assert sample(choose()) == sample(read_jsonl(tmp_path / "other/round-1/dataset.jsonl"))


def test_unchecked_pre_labels_are_no_gold(choose, annotate, tmp_path):
    records = choose()
    assert "--all-checked" in annotate("read", export("a.zip", all=records), fails=True)
    printed = annotate("read", export("a.zip", all=records[:-2] + checked(records[-2:])))
    assert "2 of 12 reports; 10 not checked" in printed
    assert [report.text for report in gold(tmp_path, "gold")] == [r["text"] for r in records[-2:]]
    assert not (tmp_path / "annotation/test.jsonl").exists()
    annotate("read", export("a.zip", all=records[-5:]), "--all-checked")
    assert len(gold(tmp_path, "gold")) == 5


def test_conflicts_and_disagreements_stay_out(choose, annotate, tmp_path):
    *_, one, two, three, four = choose()
    anna = [
        labelled(one, "Edema: positive", "Edema: negative"),
        labelled(two, "No Finding", "Fracture: uncertain"),
        labelled(three, "Edema: positive"),
        labelled(four, "Fracture: negative"),
    ]
    ben = [one, two, labelled(three, "Edema: uncertain"), labelled(four, "Fracture: negative")]
    path = export("export.zip", anna=anna, ben=ben, admin=[])
    printed = annotate("read", path)
    for problem in (
        "doccano id 101: anna gives Edema as both negative and positive",
        "doccano id 102: anna gives No Finding beside a finding",
        "doccano id 103: annotators disagree on Edema: anna positive, ben uncertain",
    ):
        assert problem in printed
    assert len((tmp_path / "annotation/unresolved.csv").read_text().splitlines()) == 4
    assert [report.text for report in gold(tmp_path, "gold")] == [four["text"]]

    annotate("read", path, "--referee", "ben")
    assert [r.labels["Edema"] for r in gold(tmp_path, "gold")] == [State.UNCERTAIN, State.BLANK]
    assert "['anna', 'ben']" in annotate("read", path, "--referee", "carl", fails=True)


def test_one_rounds_export_does_not_replace_anothers(choose, annotate, tmp_path):
    annotate("read", export("1.zip", all=checked(choose())))
    printed = annotate("read", export("2.zip", all=checked(choose())), fails=True)
    assert "all rounds" in printed
    assert len(gold(tmp_path, "gold")) == 12


def test_a_plain_jsonl_export_is_read(choose, annotate, tmp_path):
    lines = [json.dumps(record, ensure_ascii=False) for record in checked(choose())]
    (tmp_path / "all.jsonl").write_text("\r\n".join(lines), "utf-8-sig")
    annotate("read", "all.jsonl")
    assert len(gold(tmp_path, "gold")) == 12


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"label": ["Checked", "Ödem"]}, "['Ödem'] are not of the label set 'chexpert'"),
        ({"label": [[0, 4, "Edema: positive"]]}, "all.jsonl, line 1"),
        ({"report": None}, "all.jsonl, line 1"),
        ({"report": "r0"}, "not chosen in annotation"),
    ],
)
def test_a_foreign_export_is_refused(choose, annotate, change, cause):
    record = choose()[-1]
    printed = annotate("read", export("a.zip", all=[record | change]), fails=True)
    assert cause in printed
    assert record["text"][:20] not in printed


def test_a_damaged_export_is_refused(choose, annotate, tmp_path):
    path = export(tmp_path / "a.zip", all=checked(choose()))
    path.write_bytes(path.read_bytes()[:-50])
    assert "Download it again" in annotate("read", path, fails=True)
    assert "as JSONL" in annotate("read", "reports.csv", fails=True)
    assert "no round" in annotate("read", path, "--folder", "elsewhere", fails=True)


def test_a_misplaced_catheter_is_a_catheter(choose, annotate, tmp_path):
    record = choose("--label-set", "icu")[-1]
    annotate("read", export("a.zip", all=[labelled(record, "Misplaced CVC")]))
    (report,) = gold(tmp_path, "gold", ICU)
    assert list(report.labels.values()) == [State.NEGATIVE] * 4 + [State.POSITIVE] * 2


def test_the_annotation_scheme_borrows_the_findings(choose, annotate, tmp_path):
    texts = ["ZVK in der VCS. Erguss links.", "PICC im Vorhof. Kein Pneumothorax."]
    write_archive("icu.csv", ["text"], [[text] for text in texts])
    records = choose(
        "--label-set", "icu-annotation", "--test-count", 0, reports="icu.csv", model=()
    )
    assert {record["text"]: record["label"] for record in records} == {
        texts[0]: ["Pleural Effusion", "Regular CVC"],
        texts[1]: ["Misplaced CVC"],
    }
    annotate("read", export("a.zip", all=[labelled(records[0], "Indication: Other")]))
    (report,) = gold(tmp_path, "gold", load_label_set("icu-annotation"))
    assert [n for n, s in report.labels.items() if s is State.POSITIVE] == ["Indication: Other"]


def test_a_label_set_with_no_model_gets_no_pre_labels(choose, annotate, tmp_path):
    (tmp_path / "own.json").write_text(json.dumps({"name": "own", "classes": ["Hernie"]}))
    records = choose("--label-set", "own.json", model=())
    assert not any(record["label"] for record in records)
    annotate("read", export("a.zip", all=[labelled(records[-1], "Hernie: uncertain")]))
    (report,) = gold(tmp_path, "gold", load_label_set("own.json"))
    assert report.labels == {"Hernie": State.UNCERTAIN}


def test_later_rounds_must_fit_the_first(choose, annotate):
    choose()
    command = ("choose", "reports.csv", "--model", "rules")
    assert "another label set" in annotate(*command, "--label-set", "icu", fails=True)
    assert "patient column" in annotate(*command, "--patient-column", "none", fails=True)


def test_a_test_sample_that_takes_everything_is_refused(annotate, tmp_path):
    printed = annotate("choose", "reports.csv", "--model", "rules", "--test-count", 300, fails=True)
    assert "--test-count" in printed
    assert not (tmp_path / "annotation").exists()


def test_an_empty_archive_is_refused(annotate, choose):
    write_archive("empty.csv", ["id", "text"], [["1", ""]])
    assert "no readable report" in annotate("choose", "empty.csv", "--model", "rules", fails=True)
    choose()
    write_archive("empty.csv", ["patient", "text"], [])
    assert "no readable report" in annotate("rest", "empty.csv", fails=True)
    assert not Path("annotation/rest.parquet").exists()


def test_a_later_round_leaves_the_test_sample_as_it_is(choose, annotate, tmp_path):
    choose()
    annotate("rest", "reports.csv")
    annotate("choose", "reports.csv", "--model", "rules", "--count", 5)
    second = read_jsonl(tmp_path / "annotation/round-2/dataset.jsonl")
    assert [record["reason"] == "random test sample" for record in second] == [False] * 5
    assert (tmp_path / "annotation/rest.parquet").exists()
