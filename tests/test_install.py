"""An installed befund works away from the checkout. The libraries are this environment's."""

import os
import subprocess
import sys

import pytest

from tests.commands import ROOT, befund, serving, table

PIP = [sys.executable, "-m", "pip", "--quiet"]


def wheel(folder):
    subprocess.run(
        [*PIP, "wheel", "--no-deps", "--no-build-isolation", "-w", folder, ROOT], check=True
    )
    return next(folder.glob("*.whl"))


def git_url(_):
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_it_labels_and_serves(tmp_path, source):
    site = tmp_path / "site"
    install = [*PIP, "install", "--no-deps", "--no-build-isolation", "--target", site]
    subprocess.run([*install, source(tmp_path)], check=True)
    env = os.environ | {"PYTHONPATH": str(site)}
    code = "import befund, serve; print(befund.__file__, serve.__file__)"
    places = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=env, text=True)
    assert all(place.startswith(str(site)) for place in places.split())

    command = site / "bin/befund"
    for model in ([], ["--model", "rules"]):
        done = befund("label", "-", *model, command=command, input=b"Kein Pneu.", env=env)
        assert table(done.stdout)[0]["Pneumothorax"] == "0.0"
    with serving(tmp_path, command, env) as server:
        assert server.states("Kein Pneu.")["Pneumothorax"] == "negative"
