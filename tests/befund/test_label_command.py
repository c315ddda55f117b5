import subprocess
import sys

import pytest

from befund.labels import CHEXPERT
from tests.commands import befund, table

REPORTS = "id,text\n01,Kein Pneumothorax. Erguss links.\n02,\n03,Kein Pneu, aber Erguss\n"


def test_one_row_a_report_with_a_status_and_no_text():
    done = befund("label", "-", input=REPORTS.encode())
    assert [
        (r["id"], r["Pneumothorax"], r["Pleural Effusion"], r["status"]) for r in table(done.stdout)
    ] == [
        ("01", "0.0", "1.0", "ok"),
        ("02", "", "", "empty"),
        ("03", "", "", "bad_row"),
    ]
    assert "Labelled 1 of 3 reports" in done.stderr
    assert "Erguss" not in done.stdout + done.stderr


def test_the_columns_are_chexpert_labelers(reference_data):
    header = (reference_data / "chexpert-labeler/labeled_reports.csv").read_text().splitlines()[0]
    ours = befund("label", "-", input=b"Kein Pneumothorax.").stdout.splitlines()[0]
    assert ours == header.replace("Reports", "id") + ",status"


def test_empty_standard_input_is_one_empty_report():
    assert [row["status"] for row in table(befund("label", "-", input=b"").stdout)] == ["empty"]


def test_the_input_is_never_overwritten(tmp_path):
    (path := tmp_path / "a.csv").write_text(REPORTS)
    assert "is the input" in befund("label", path, "-o", path, check=False).stderr
    assert path.read_text() == REPORTS


def test_labelling_needs_no_torch_and_leaves_no_telemetry(tmp_path):
    code = "import befund.cli.main, sys; befund.Labeler().label('Pneu'); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", code], env={"HOME": str(tmp_path)}, capture_output=True, check=True
    )
    assert b"onnxruntime" in done.stdout.split()
    assert b"torch" not in done.stdout.split()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("model", [[], ["--model", "rules"]], ids=["shipped", "rules"])
def test_accuracy_on_the_development_set(reference_data, tmp_path, model):
    reports = reference_data / "reports-de/development.jsonl"
    befund("label", reports, "-o", tmp_path / "labels.csv", *model)
    scorer = [sys.executable, reference_data.parent / "score.py", reports, tmp_path / "labels.csv"]
    lines = subprocess.check_output(scorer, text=True).splitlines()
    scores = {line.split()[0]: float(line.split()[3]) for line in lines[:3]}
    assert scores["mention"] >= 0.94
    assert scores["negation"] >= 0.90
    assert scores["uncertainty"] >= 0.65


def test_chexpert_labelers_files_go_in_and_come_out():
    given = '"Erguss links,\n\nkein Pneu."\n""\nNormalbefund\n'
    rows = table(befund("label", "-", "--format", "chexpert", input=given.encode()).stdout)
    assert list(rows[0]) == ["Reports", *CHEXPERT.classes]
    assert [(row["Reports"], row["Pleural Effusion"], row["No Finding"]) for row in rows] == [
        ("Erguss links,\n\nkein Pneu.", "1.0", ""),
        ("", "", ""),
        ("Normalbefund", "", "1.0"),
    ]


def test_chexberts_files_go_in_and_come_out():
    done = befund("label", "-", "--format", "chexbert", input=b"Report Impression\nRundherd.\n")
    assert done.stdout.splitlines() == [
        "Report Impression,Enlarged Cardiomediastinum,Cardiomegaly,Lung Opacity,Lung Lesion,Edema,"
        "Consolidation,Pneumonia,Atelectasis,Pneumothorax,Pleural Effusion,Pleural Other,Fracture,"
        "Support Devices,No Finding",
        "Rundherd.,,,,1.0,,,,,,,,,,",
    ]


def test_evidence_is_offsets_and_no_text():
    done = befund("label", "-", "--evidence", input=b"Hili schlank. Erguss links.")
    assert table(done.stdout)[0]["evidence"] == '{"Pleural Effusion": [14, 27]}'
