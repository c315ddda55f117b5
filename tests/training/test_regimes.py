"""Each regime, through the commands: train a tiny encoder, export it and serve it."""

import random
import subprocess
import time

import pytest

from befund import Labeler
from tests import tiny
from tests.commands import BEFUND, befund_here, serving, table

REGIMES = {
    "supervised": ["--gold", "gold.csv"],
    "weak": ["--reports", "reports.csv"],
    "hybrid": ["--reports", "reports.csv", "--gold", "gold.csv"],
}


@pytest.fixture(scope="module")
def work(tmp_path_factory, tiny_encoder):
    folder = tmp_path_factory.mktemp("regimes")
    (folder / "recipe.toml").write_text(f"{tiny.RECIPE}encoder = '{tiny_encoder}'\n")
    # Half of the gold patients have unlabelled reports too.
    tiny.write_reports(folder / "reports.csv", 500)
    tiny.write_reports(folder / "gold.csv", 600, first_patient=100, gold=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name in REGIMES:
            assert befund_here(*train(name, name)) == 0
            assert befund_here("export", name, "--name", name, "--version", "1") == 0
        yield folder


def train(regime, output):
    return ["train", "labeler", *REGIMES[regime], "--recipe", "recipe.toml", "-o", output]


@pytest.fixture(scope="module")
def server(work):
    with serving(work) as running:
        yield running


@pytest.mark.parametrize("regime", REGIMES)
def test_it_learns_and_is_served(work, server, regime):
    rng = random.Random("unseen")
    reports = [tiny.draw_report(rng) for _ in range(40)]
    served = [server.states(text, model=regime) for text, _ in reports]
    assert sum(found == labels for found, (_, labels) in zip(served, reports, strict=True)) >= 38
    labeler = Labeler(work / f"bundles/{regime}-1")
    assert served == [labeler.label(text).labels for text, _ in reports]


def test_a_report_longer_than_the_encoder_is_read_to_its_end(server):
    text = f"{tiny.FILLER} Herz normal groß. Kein Pneu. " * 20 + "Erguss links."
    states = server.states(text, model="hybrid")
    assert (states["Pleural Effusion"], states["No Finding"]) == ("positive", "blank")


def test_a_whole_report_model_names_the_deciding_sentence(work):
    text = f"{tiny.FILLER} Erguss links. Kein Pneu."
    evidence = Labeler(work / "bundles/hybrid-1").label(text, evidence=True).evidence
    found = {name: text[span.start : span.end] for name, span in evidence.items()}
    assert found == {"Pleural Effusion": "Erguss links.", "Pneumothorax": "Kein Pneu."}


def test_no_patient_is_on_two_sides_in_any_stage(work):
    sides = {}
    for row in table((work / "hybrid/splits.csv").read_text()):
        sides.setdefault(row["id"].split("-")[0], set()).add(row["split"])
    assert {tuple(side) for side in sides.values()} == {("train",), ("validation",), ("test",)}


def test_a_killed_run_resumes_to_the_same_weights(work, capsys):
    with subprocess.Popen([BEFUND, *train("hybrid", "killed")], stderr=subprocess.DEVNULL) as run:
        while not (work / "killed/gold/state.pt").exists():
            assert run.poll() is None
            time.sleep(0.01)
        run.kill()
    assert befund_here("export", "killed") == 1
    assert befund_here(*train("hybrid", "killed")) == 0
    printed = capsys.readouterr().err
    assert "has not finished" in printed
    assert "resuming" in printed
    weights = "checkpoint/model.safetensors"
    assert (work / "killed" / weights).read_bytes() == (work / "hybrid" / weights).read_bytes()


def test_a_folder_is_not_reused_for_another_run(work, capsys):
    assert befund_here(*train("weak", "supervised"), "--seed", "1") == 1
    assert "holds a run with other seed, data" in capsys.readouterr().err


def test_a_version_is_never_overwritten(work, capsys):
    assert befund_here("export", "weak", "--name", "hybrid", "--version", "1") == 1
    assert "never overwritten" in capsys.readouterr().err
