"""Jobs of several parts on one machine."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from itertools import count, islice

import pyarrow.parquet
import pytest
from filelock import FileLock

from befund.bundle import SHIPPED_LABELER
from befund.images.folders import find_images
from befund.jobs.parts import PartFolder
from befund.threads import map_in_order
from tests.archives import (
    MARKER,
    crashing_on,
    files_below,
    parts_in,
    started,
    wait_for,
    write_archive_of_reports,
    write_classifier,
    write_films,
)
from tests.commands import befund, befund_here, table


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """The command in a folder with 40 reports. Returns its messages."""
    monkeypatch.chdir(tmp_path)
    write_archive_of_reports(tmp_path / "in.csv", 40)

    def run(line, code=0):
        exit_code, messages = befund_here(*line.split()), capsys.readouterr().err
        assert exit_code == code, messages
        return messages

    return run


def interrupt(run, line):
    """Runs until the disk is full, after two parts."""
    write = PartFolder.write

    def write_two(folder, worker, part, outcomes):
        if part.number == 2:
            raise OSError("No space left on device")
        write(folder, worker, part, outcomes)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(PartFolder, "write", write_two)
        assert "No space left" in run(line, code=1)


def test_a_killed_job_goes_on_and_leaves_no_text(run, tmp_path):
    write_archive_of_reports(tmp_path / "in.csv", 4000)
    line = "label in.csv --model rules --include-text --evidence -o "
    progress = tmp_path / ".out.csv.unfinished"
    with started(*f"{line} out.csv --part-size 100".split()) as process:
        wait_for(lambda: parts_in(progress), process)
    assert not (tmp_path / "out.csv").exists()
    assert progress.stat().st_mode & 0o077 == 0
    assert set(pyarrow.parquet.read_table(progress)["text"].to_pylist()) == {None}
    assert not any(MARKER.encode() in data for data in files_below(progress).values())
    done = 100 * len(parts_in(progress))

    resumed = run(f"{line} out.csv --part-size 100")
    whole = run(f"{line} whole.csv")
    assert f"Skipped {done:,} reports" in resumed
    assert resumed.partition("Labelled")[2] == whole.partition("Labelled")[2]
    assert (tmp_path / "out.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()
    assert {path.name for path in tmp_path.iterdir()} == {"in.csv", "out.csv", "whole.csv"}


@pytest.mark.parametrize(
    ("options", "suffix"),
    [("--format chexbert", "csv"), ("--evidence", "jsonl"), ("--label-set icu", "parquet")],
)
def test_parts_give_the_same_file(run, tmp_path, options, suffix):
    run(f"label in.csv {options} -o a.{suffix}")
    run(f"label in.csv {options} -o b.{suffix} --part-size 7")
    assert (tmp_path / f"a.{suffix}").read_bytes() == (tmp_path / f"b.{suffix}").read_bytes()


@pytest.mark.parametrize(
    ("rerun", "difference"),
    [
        ("in.csv --propagate", "--propagate"),
        ("in.csv --model rules", "model"),
        ("in.csv --model same-version", "model"),
        ("in.csv --part-size 1000", "--part-size"),
        ("other.csv", "input"),
    ],
)
def test_a_rerun_that_differs_is_refused(run, tmp_path, rerun, difference):
    shutil.copy("in.csv", "other.csv")
    shutil.copytree(SHIPPED_LABELER, "same-version")
    with (tmp_path / "same-version/bundle.json").open("a") as manifest:
        manifest.write("\n")
    interrupt(run, "label in.csv -o out.csv --part-size 10")
    assert f"differs in: {difference}." in run(f"label -o out.csv --part-size 10 {rerun}", code=1)
    assert len(parts_in(tmp_path / ".out.csv.unfinished")) == 2


def test_changed_and_damaged_parts_are_done_again(run, tmp_path):
    (out := tmp_path / "out").mkdir()
    run("label in.csv -o out --part-size 10")
    reports = write_archive_of_reports(tmp_path / "in.csv", 30)
    reports.write_text(reports.read_text("utf-8").replace("Kein Pneumo", "Pneumo", 1), "utf-8")
    assert "Skipped 10 reports" in run("label in.csv -o out --part-size 10")
    parts_in(out)[1].write_bytes(b"")
    assert "Skipped 20 reports" in run("label in.csv -o out --part-size 10")
    run("label in.csv -o whole.parquet")
    assert pyarrow.parquet.read_table(out).equals(pyarrow.parquet.read_table("whole.parquet"))


def test_an_input_that_changes_in_mid_run_gets_no_wrong_text(run, tmp_path, monkeypatch):
    finish = PartFolder.finish

    def change_and_finish(*arguments):
        write_archive_of_reports(tmp_path / "in.csv", 15)
        return finish(*arguments)

    monkeypatch.setattr(PartFolder, "finish", change_and_finish)
    assert "input changed" in run("label in.csv -o out.csv --part-size 10 --include-text", code=1)
    assert not (tmp_path / "out.csv").exists()


def test_films_resume_with_their_heat_maps_and_notice(run, tmp_path):
    write_classifier(tmp_path / "bundle")
    films = write_films(tmp_path / "films", 4)
    line = "classify films --model bundle -o films/out.csv --heatmaps maps --part-size 2"
    interrupt(run, line)
    shutil.copy(films / "frontal.dcm", films / "0/1.png")
    (draft := tmp_path / "maps/.partial-of-a-kill").mkdir()
    shutil.copy(films / "1/1.png", draft / "frontal.dcm.heatmap.png")
    assert "Skipped 2 images that an earlier run had done.\nScored 5 of 9" in run(line)
    run("classify films --model bundle -o whole.csv --heatmaps all-maps")
    assert (films / "out.csv").read_text() == (tmp_path / "whole.csv").read_text()
    assert (films / "out.csv").read_text().count("DEMO") == 9
    assert files_below(tmp_path / "maps") == files_below(tmp_path / "all-maps") != {}


@pytest.mark.parametrize("part_size", [100, 2])
def test_a_rerun_gets_past_films_that_crash_their_decoder(run, tmp_path, part_size):
    write_classifier(tmp_path / "bundle")
    films = write_films(tmp_path / "films", 4)
    for number in (1, 2):
        (films / f"{number}/1.png").rename(films / f"{number}/crash.png")
    env = crashing_on("crash.png", tmp_path / "site")
    line = f"classify films --model bundle --part-size {part_size} -o".split()
    assert befund(*line, "out.csv", env=env, check=False).returncode == -signal.SIGSEGV
    # The first crash can come before the next part is begun.
    rerun = befund(*line, "out.csv", env=env, check=False)
    if part_size == 2 and rerun.returncode:
        rerun = befund(*line, "out.csv", env=env)
    assert "2 unreadable: The file crashes" in rerun.stderr

    run("classify films --model bundle -o whole.csv")
    expected = table((tmp_path / "whole.csv").read_text())
    for row in expected[1:3]:
        row.update(Pneumothorax="", Edema="", status="unreadable")
    assert table((tmp_path / "out.csv").read_text()) == expected
    assert not list(tmp_path.glob(".*"))


def test_a_film_that_becomes_readable_is_done_again(run, tmp_path, monkeypatch):
    write_classifier(tmp_path / "bundle")
    write_films(tmp_path / "films", 1)
    (tmp_path / "out").mkdir()
    line = "classify films --model bundle -o out --part-size 1"
    with monkeypatch.context() as patch:
        # Root may read a file whatever its mode.
        patch.setattr("os.access", lambda path, _: path.name != "frontal.dcm")
        run(line)
    assert "Skipped 5 images" in run(line)
    assert "for the table alone" in run(f"{line} --heatmaps out/maps", code=1)


def test_a_users_files_among_the_parts_cost_no_row_and_stay(run, tmp_path):
    (out := tmp_path / "out").mkdir()
    run("label in.csv --model rules -o out --part-size 10")
    for name in ("part-00000000 copy.parquet", "part-checked.parquet"):
        shutil.copy(parts_in(out)[0], out / name)
    before = files_below(out)
    run("label in.csv --model rules -o out --part-size 10")
    assert files_below(out) == before


def test_links_pipes_and_a_disks_own_folders_add_no_film(tmp_path):
    root = tmp_path / "root"
    for folder in (root, root / "lost+found", tmp_path / "other"):
        folder.mkdir()
        (folder / "1.dcm").touch()
    (root / "more").symlink_to(tmp_path / "other")
    (tmp_path / "other/back").symlink_to(root)
    os.mkfifo(root / "viewer.log")
    assert find_images([root]) == [root / "1.dcm", root / "more/1.dcm"]


def test_a_table_without_rows_keeps_its_columns(run, tmp_path):
    (tmp_path / "in.csv").write_text("id,text\n")
    run("label in.csv -o out --ray local")
    table = pyarrow.parquet.read_table("out")
    assert (table.num_rows, table.column_names[-1]) == (0, "status")


def test_two_runs_do_not_share_a_folder(run, tmp_path):
    (tmp_path / "out").mkdir()
    with FileLock(tmp_path / "out/_lock"):
        assert "Another run" in run("label in.csv -o out", code=1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-o out.xls --part-size 5", "must end in"),
        ("-o .", "holds other files"),
        ("--ray local", "must name a folder"),
        ("--ray local -o out.csv", "must name a folder"),
        ("--ray 127.0.0.1 -o out", "HOST:PORT"),
        ("--ray ray://127.0.0.1 -o out", "HOST:PORT"),
        ("--key-file key", "--server only"),
    ],
)
def test_options_that_cannot_work_are_refused(run, tmp_path, monkeypatch, options, cause):
    monkeypatch.setattr("os.environ", {})
    assert cause in run(f"label in.csv {options}", code=1)
    assert not list(tmp_path.rglob("*.parquet"))


def test_a_small_job_loads_nothing_that_it_does_not_use(run):
    code = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules));"
        "from befund.cli.main import main; main()"
    )
    command = [sys.executable, "-c", code, "label", "in.csv", "-o", "out.csv"]
    modules = set(subprocess.check_output(command, text=True).split())
    assert "onnxruntime" in modules
    assert not modules & {"ray", "pyarrow", "urllib3", "filelock", "rich.progress", "pydicom"}


def test_threads_overlap_keep_the_order_and_read_little_ahead():
    together, numbers = threading.Barrier(2, timeout=60), count()

    def double(number):
        if number < 2:
            together.wait()
        return 2 * number

    assert list(islice(map_in_order(double, numbers, 2), 5)) == [0, 2, 4, 6, 8]
    assert next(numbers) <= 9
