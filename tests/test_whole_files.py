"""A kill, a full disk or a power cut leaves the old file or the new one, and never a part."""

import multiprocessing
import os
import signal

import pytest

from befund.files import remove_abandoned_drafts, staged
from export.archive import write_archive
from tests import interrupted
from tests.commands import ROOT

BUNDLE = ROOT / "tests/formats/1/labeler"


def visible(folder):
    return {p.name: p.read_bytes() for p in folder.iterdir() if not p.name.startswith(".")}


@pytest.mark.parametrize("is_killed", [False, True])
@pytest.mark.parametrize("what", ["checkpoint", "bundle", "archive"])
def test_an_interrupted_write_changes_nothing(tmp_path, what, is_killed):
    folder = tmp_path / "out"
    write_archive(BUNDLE, folder)
    before = visible(folder)
    # It imports torch once for all cases.
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload([interrupted.__name__])
    process = processes.Process(target=interrupted.write, args=(what, BUNDLE, folder, is_killed))
    process.start()
    process.join()
    assert visible(folder) == before
    drafts = list(folder.glob(".*"))
    if not is_killed:
        assert "File too large" in (tmp_path / "messages").read_text()
        assert not drafts
        return
    assert (process.exitcode, len(drafts)) == (-signal.SIGXFSZ, 1)
    remove_abandoned_drafts(folder)
    assert drafts[0].exists()
    os.utime(drafts[0], (0, 0))
    remove_abandoned_drafts(folder)
    assert not drafts[0].exists()


def test_content_reaches_the_disk_before_its_name_does(tmp_path, monkeypatch):
    target, flushed = tmp_path / "bundle", {}

    def note(descriptor):
        flushed[os.fstat(descriptor).st_ino] = target.exists()

    monkeypatch.setattr(os, "fsync", note)
    with staged(target) as draft:
        (draft / "checkpoint").mkdir(parents=True)
        (draft / "checkpoint/weights").write_text("weights")
    content = {path.stat().st_ino: False for path in (target, *target.rglob("*"))}
    assert flushed == content | {tmp_path.stat().st_ino: True}
