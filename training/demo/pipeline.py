"""Run the commands that a hospital would, in order."""

import json
import shlex
import subprocess
import sys
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from befund.bundle import CLASSIFIER_NAME, LABELER_NAME
from befund.cli.options import messages
from befund.errors import BefundError
from befund.images.phantom import draw_phantom
from training.demo.material import unseen_reports, write_material

_BEFUND = [sys.executable, "-m", "befund"]
_MARK_FILE = "demo.txt"
_LABELER_BUNDLE = f"bundles/{LABELER_NAME}-demo"
# Each step's title, its command, and the path that shows it done.
_STEPS = (
    (
        "Weak labels from the rules, then the labeler, then gold",
        "train labeler --reports reports.csv --gold gold.csv --recipe labeler.toml -o labeler",
        "labeler/checkpoint",
    ),
    (
        "Export the labeler",
        "export labeler --version demo --model-store demo_store",
        _LABELER_BUNDLE,
    ),
    (
        "Silver labels from that labeler, then the classifier",
        f"train classifier films.csv --labeler {_LABELER_BUNDLE} --recipe classifier.toml "
        "-o classifier",
        "classifier/checkpoint",
    ),
    (
        "Export the classifier",
        "export classifier --version demo --model-store demo_store",
        f"bundles/{CLASSIFIER_NAME}-demo",
    ),
)
# Far from the seeds of the training films.
_UNSEEN_SEED = 10**6


def run_demo(folder: Path, port: int, size: float) -> None:
    if not (folder / _MARK_FILE).exists() and folder.exists() and any(folder.iterdir()):
        raise BefundError(f"{folder} is not empty. Choose a new folder with --output.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARK_FILE).write_text("Everything here is generated, and fit for no patient.\n")
    messages.print(f"Generating reports and films in {folder}.", style="bold")
    write_material(folder, size)
    for title, command, result in _STEPS:
        if not (folder / result).exists():
            _announce(title, command)
            if subprocess.run([*_BEFUND, *shlex.split(command)], cwd=folder).returncode:
                raise BefundError("The demo stopped. Run it again to go on from here.")
    _serve_and_query(folder, port)


def _announce(title: str, command: str) -> None:
    messages.print(f"\n{title}\n$ befund {command}", style="bold")


def _serve_and_query(folder: Path, port: int) -> None:
    command = f"serve --model-store demo_store --state-dir state --port {port}"
    _announce("Serve both models and ask them", command)
    with subprocess.Popen(
        [*_BEFUND, *command.split()], cwd=folder, stdout=subprocess.PIPE
    ) as server:
        try:
            # It prints to standard output only once every model has answered.
            if not (server.stdout and server.stdout.readline()):
                raise BefundError("The demo's server did not start.")
            token = subprocess.check_output([*_BEFUND, "token", "--state-dir", "state"], cwd=folder)
            _query(folder, port, token.decode().strip())
        finally:
            server.terminate()
            server.communicate()


def _query(folder: Path, port: int, token: str) -> None:
    def post(path: str, body: bytes) -> bytes:
        connection = HTTPConnection("127.0.0.1", port, timeout=60)
        connection.request("POST", path, body, {"Authorization": f"Bearer {token}"})
        with connection.getresponse() as response:
            if response.status != 200:
                raise BefundError(f"{path} answered {response.status}: {response.read().decode()}")
            return response.read()

    def show(subject: str, path: str, body: bytes, part: str) -> None:
        answer: dict[str, Any] = json.loads(post(path, body))
        print(f"{subject}\n  {answer[part]['Pneumothorax']}\n  {answer['model']['notice']}")

    for text in unseen_reports():
        show(text, f"/predictions/{LABELER_NAME}", text.encode(), "labels")
    for word, pneumothorax in (("without", False), ("with", True)):
        film = draw_phantom(_UNSEEN_SEED, pneumothorax=pneumothorax)
        show(f"A film {word} a pneumothorax", f"/predictions/{CLASSIFIER_NAME}", film, "findings")
    (folder / "heatmap.png").write_bytes(post(f"/explanations/{CLASSIFIER_NAME}", film))
    print(f"Its heat map: {folder / 'heatmap.png'}")
