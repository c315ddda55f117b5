"""The deployment files. This install stands in for the one that the systemd units name."""

import subprocess
import tempfile
import tomllib
from pathlib import Path

import pytest

from serve.process import lasting_temporary_folder
from tests.commands import BEFUND, ROOT
from tests.servers import program

UNITS = sorted((ROOT / "serve").glob("*.service"))


@pytest.mark.parametrize("unit", [unit.name for unit in UNITS])
def test_systemd_finds_no_fault(tmp_path, unit):
    for path in UNITS:
        text = path.read_text().replace("/opt/befund/bin/befund", str(BEFUND))
        text = text.replace("/usr/sbin/nginx", program("nginx"))
        (tmp_path / path.name).write_text(text)
    done = subprocess.run(
        [program("systemd-analyze"), "verify", tmp_path / unit], capture_output=True
    )
    assert done.returncode == 0
    assert b"befund" not in done.stdout + done.stderr


def test_systemds_cleaning_of_old_temporary_files_spares_the_unpacked_models(tmp_path, monkeypatch):
    cleaned = tmp_path / "tmp"
    (cleaned / "other").mkdir(parents=True)
    (tmp_path / "rules.conf").write_text(f"d {cleaned} - - - 0\n")
    monkeypatch.setattr(tempfile, "tempdir", str(cleaned))
    with lasting_temporary_folder() as folder:
        files = [Path(folder, "model.onnx"), cleaned / "other/model.onnx"]
        for path in files:
            path.touch()
        clean = [program("systemd-tmpfiles"), "--clean", tmp_path / "rules.conf"]
        subprocess.run(clean, check=True)
        assert [path.exists() for path in files] == [True, False]


def test_an_image_gets_every_package_and_nothing_unnamed():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = settings["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    rules = (ROOT / ".dockerignore").read_text().splitlines()
    assert rules.index("*") < min(rules.index(f"!{package}") for package in packages)
