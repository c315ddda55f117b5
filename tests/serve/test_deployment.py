"""The deployment files. This install stands in for the one that the systemd units name."""

import subprocess
import tomllib

import pytest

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


def test_an_image_gets_every_package_and_nothing_unnamed():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = settings["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    rules = (ROOT / ".dockerignore").read_text().splitlines()
    assert rules.index("*") < min(rules.index(f"!{package}") for package in packages)
