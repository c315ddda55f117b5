"""Export, release and rollback: in the store, and in a running server."""

import os
import shutil
import signal
from contextlib import ExitStack
from pathlib import Path
from zipfile import ZipFile

import pytest

from befund import BefundError
from befund.bundle import SHIPPED_LABELER, KnownAnswer, open_bundle
from benchmarks.testbed import copy_as, verdicts
from benchmarks.traffic import TINY_CLASSIFIER, sending
from export.archive import check_archive, read_archive, write_archive
from export.store import Versions, ensure_labeler
from serve.comparison import losses_in_scores
from serve.release import release
from serve.state import locked_folder
from tests import tiny
from tests.commands import ROOT, befund, befund_here, serving
from tests.servers import CLASSIFIER, LABELER, managed

TINY_LABELER = ROOT / "tests/formats/1/labeler"
SHIPPED = open_bundle(SHIPPED_LABELER).version
STORE = Path("model_store")
# Answers as TorchServe and the launcher ask.
TWO_GPUS = '#!/bin/sh\n[ "$1" = -i ] && exit 1\nprintf "index\\n0\\n1\\n"\n'


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def live(name=LABELER):
    return read_archive(STORE / f"{name}.mar").version


def version(name, bundle=TINY_LABELER, **changes):
    return copy_as(bundle, Path(name), version=name, **changes)


def test_the_first_export_replaces_the_shipped_labeler_and_no_later_one_does(capsys):
    assert befund_here("export") == 0
    assert befund_here("export", version("first")) == 0
    for later in ([version("second")], []):
        assert befund_here("export", *later) == 1
        assert "stays live. To replace it: befund release" in capsys.readouterr().err
    assert befund_here("export", "first") == 0
    ensure_labeler(STORE)
    assert live() == "first"


def test_rollbacks_go_back_one_release_each(capsys):
    ensure_labeler(STORE)
    for name in "abc":
        assert befund_here("release", version(name), "--unchecked") == 0
        shutil.rmtree(name)
    for expected in ("b", "a", SHIPPED):
        assert befund_here("rollback") == 0
        assert live() == expected
    assert befund_here("rollback") == 1
    assert "has an earlier version" in capsys.readouterr().err
    # The shipped labeler is now a choice, and no stand-in.
    assert befund_here("export", version("d")) == 1
    assert read_archive(STORE / f".versions/{LABELER}/c.mar").version == "c"


def test_a_switch_that_was_killed_half_way_loses_no_step():
    versions = Versions(STORE, LABELER)
    versions.install(version("a"))
    versions.advance(versions.add(version("b")))
    with pytest.raises(FileNotFoundError):
        versions.advance(Path("not written"))
    assert (live(), versions.earlier()) == ("b", ["a"])


def test_the_stand_in_follows_an_upgrade_even_after_a_release_that_failed():
    with ZipFile(write_archive(version("old"), STORE), "a") as archive:
        archive.comment = b"shipped by an earlier befund"
    assert befund_here("release", version("unproven", known_answers=()), "--unchecked") == 1
    assert live() == "old"
    assert befund_here("export") == 0
    assert live() == SHIPPED
    assert Versions(STORE, LABELER).has_stand_in()


@pytest.mark.parametrize("fault", ["damaged", "missing"])
def test_a_live_archive_that_is_lost_can_be_rolled_back(fault):
    versions = Versions(STORE, LABELER)
    versions.install(version("a"))
    versions.advance(versions.add(version("b")))
    with ZipFile(versions.live) as archive:
        place = archive.getinfo("bundle/model.onnx").header_offset + 200
    data = bytearray(versions.live.read_bytes())
    data[place] ^= 1
    versions.live.write_bytes(data) if fault == "damaged" else versions.live.unlink()
    assert befund_here("rollback") == 0
    assert live() == "a"
    check_archive(versions.folder / "b.mar")


def test_a_read_only_store_is_served_as_it_is(monkeypatch):
    write_archive(TINY_CLASSIFIER, STORE)
    # Modes do not hold root back.
    monkeypatch.setattr(os, "access", lambda *_: False)
    ensure_labeler(STORE)
    assert [path.stem for path in STORE.iterdir()] == [CLASSIFIER]


def test_the_servers_user_can_read_what_another_user_releases():
    before = os.umask(0o077)
    try:
        assert befund_here("export", version("a")) == 0
        assert befund_here("release", version("b"), "--unchecked") == 0
    finally:
        os.umask(before)
    assert {path.stat().st_mode & 0o777 for path in STORE.rglob("*.mar")} == {0o644}


def test_one_release_runs_at_a_time(capsys):
    assert befund_here("export", version("a")) == 0
    with locked_folder(STORE):
        assert befund_here("release", version("b"), "--unchecked") == 1
    assert "Another release or rollback" in capsys.readouterr().err
    assert live() == "a"


def test_a_version_keeps_its_meaning(capsys):
    assert befund_here("export", version("a")) == 0
    other = copy_as(SHIPPED_LABELER, Path("other"), version="a")
    assert befund_here("release", other, "--unchecked") == 1
    assert "is another model with the version a" in capsys.readouterr().err


def test_a_release_needs_a_reference_and_every_class(capsys):
    assert befund_here("export", TINY_CLASSIFIER) == 0
    assert befund_here("release", version("same", TINY_CLASSIFIER)) == 1
    assert "Give --reference" in capsys.readouterr().err
    card = open_bundle(TINY_CLASSIFIER).card
    card = card.model_copy(update={"findings": card.findings[:1], "demo": True})
    assert befund_here("release", version("less", TINY_CLASSIFIER, card=card)) == 1
    assert "it is a demo; it lacks Pleural Effusion" in capsys.readouterr().err
    assert live(CLASSIFIER) == "1"


def test_a_classifier_is_compared_on_labelled_images(mix, capsys):
    """Both rank the films alike, and the new one's thresholds find nothing."""
    rows = ["image,Pneumothorax,Pleural Effusion"]
    card = open_bundle(TINY_CLASSIFIER).card
    medians = {f.name: sorted(c.expected[f.name] for c in mix.films)[8] for f in card.findings}
    for number, film in enumerate(mix.films):
        Path(f"{number}.png").write_bytes(film.body)
        labels = [str(int(film.expected[name] >= median)) for name, median in medians.items()]
        rows.append(",".join([f"{number}.png", *labels]))
    Path("films.csv").write_text("\n".join(rows))

    def with_thresholds(name, thresholds):
        findings = [f.model_copy(update={"threshold": thresholds[f.name]}) for f in card.findings]
        return version(
            name, TINY_CLASSIFIER, card=card.model_copy(update={"findings": (*findings,)})
        )

    assert befund_here("export", with_thresholds("good", medians)) == 0
    blind = with_thresholds("blind", dict.fromkeys(medians, 1.0))
    assert befund_here("release", blind, "--reference", "films.csv", "--", "--resamples", 100) == 1
    assert "mean balanced accuracy falls" in capsys.readouterr().err


def test_a_better_mean_does_not_hide_a_class_that_clearly_fell():
    def losses(mean, high, tolerance=0):
        scores = {"mean": {"value": mean}, "classes": {"Edema": {"high": high}, "Fracture": None}}
        differences = dict.fromkeys(["mention F1", "sensitivity", "specificity"], scores)
        return list(losses_in_scores(differences, tolerance))

    assert losses(0.01, -0.2) == ["mention F1 clearly falls for Edema"]
    assert losses(-0.01, 0.1) == ["mean mention F1 falls by 0.0100"]
    assert losses(0, 0) == losses(-0.01, 0.1, tolerance=0.02) == []


def test_a_running_server_switches_and_drops_nothing(tmp_path, mix):
    """With a worker on each of two pretended GPUs. They compute on the CPU."""
    (tmp_path / "nvidia-smi").write_text(TWO_GPUS)
    (tmp_path / "nvidia-smi").chmod(0o755)
    env = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "CUDA_VISIBLE_DEVICES": ""}
    gold = tiny.write_reports(tmp_path / "gold.csv", 60, gold=True)
    # In words that the tiny labeler has never seen.
    text = (
        gold.read_text().replace("Erguss links", "Pleuraergüsse").replace("Kein Pneu", "Ohne PTX")
    )
    gold.write_text(text)
    equal, worse = version("equal", SHIPPED_LABELER), version("worse")
    known = open_bundle(TINY_LABELER).known_answers[0]
    broken = version("broken", known_answers=(KnownAnswer(text=known.text, labels={}),))

    def loaded():
        models = managed(server).manage("GET", f"/models/{LABELER}/all")
        return {m["modelVersion"]: [worker["gpu"] for worker in m["workers"]] for m in models}

    with ExitStack() as stack:
        # As under nohup.
        stack.callback(signal.signal, signal.SIGHUP, signal.signal(signal.SIGHUP, signal.SIG_IGN))
        server = stack.enter_context(serving(tmp_path, env=env))
        server.process.send_signal(signal.SIGHUP)
        assert befund_here("export", equal) == 1
        refusal = befund("release", worse, "--reference", gold, check=False).stderr
        assert f"worse is worse than {SHIPPED}, which stays live: mean" in refusal
        with pytest.raises(BefundError, match="does not give the answer it gave on export"):
            release(broken, STORE, None)
        assert (live(), loaded()) == (SHIPPED, {SHIPPED: [True, True]})

        with sending(server.port, server.token, mix.cases(0), 4) as results:
            befund("release", equal, "--reference", gold)
            assert (live(), loaded()) == ("equal", {"equal": [True, True]})
            assert " equal answers" in befund("ready", "--state-dir", server.state).stdout
            befund("rollback")
        assert (live(), list(loaded())) == (SHIPPED, [SHIPPED])
        assert set(verdicts(results)) == {"right"}
        assert {result.version for result in results} == {SHIPPED, "equal"}

        # As a release leaves it that is killed right after the switch.
        versions = Versions(STORE, LABELER)
        versions.advance(shutil.copy(versions.folder / "equal.mar", STORE / ".left.mar"))
        managed(server).manage("POST", "/models?url=.left.mar")
        managed(server).manage("PUT", f"/models/{LABELER}/equal/set-default")
        assert befund_here("rollback") == 0
        assert list(loaded()) == [SHIPPED]
        assert server.post("Erguss.")[1]["model"]["version"] == SHIPPED

        befund("release", TINY_CLASSIFIER)
        assert server.post(mix.films[0].body, None, CLASSIFIER)[0] == 200
