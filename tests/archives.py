"""Small archives of reports and films, and a classifier that needs no training."""

import csv
import os
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import onnx
import onnx.parser

from befund import Classifier
from befund.bundle import GRAPH_FILE, KNOWN_IMAGE_FILE, KnownScores, seal, write_manifest
from befund.cards import ClassifierCard, Finding, Preprocessing
from befund.images.phantom import draw_phantom
from tests.commands import BEFUND
from tests.films import dicom

MARKER = "Quastenflosser"
TEXTS = [
    "Kein Pneumothorax. Erguss links.",
    "Pneumonisches Infiltrat rechts basal.",
    "",
    "Herz vergrößert.\nZVK von rechts, Spitze in der Vena cava superior.",
    "Befund folgt",
    "Fraglich Stauung, =kein Erguss.",
    "{Lunge frei.} Rundherd links.",
]
_CRASH = """
import os, resource, signal, sys

def crash(event, arguments):
    if event == "open" and str(arguments[0]).endswith(ENDING):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.kill(os.getpid(), signal.SIGSEGV)

sys.addaudithook(crash)
"""
_GRAPH = """
<ir_version: 9, opset_import: ["": 18]>
classifier (float[n, 1, 32, 32] crops) => (float[n, 2] probabilities, float[n, 2, 4, 4] maps) {
    maps = Conv<strides = [8, 8]>(crops, weights)
    pooled = GlobalAveragePool(maps)
    logits = Flatten(pooled)
    probabilities = Sigmoid(logits)
}
"""


def write_archive_of_reports(path, count):
    """Most reports name MARKER. The last row is broken."""
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = [[f"{n:05}", TEXTS[n % len(TEXTS)]] for n in range(count - 1)]
        rows = [[id_, text.replace(". ", f". Pat. {MARKER}. ")] for id_, text in rows]
        csv.writer(file).writerows([["id", "text"], *rows, ["99999", "Kein Pneu", "aber Erguss"]])
    return path


def write_films(folder, count):
    """And a DICOM file, a lateral one, a damaged one, an empty one and a dead link."""
    for number in range(count):
        (folder / str(number)).mkdir(parents=True)
        (folder / str(number) / "1.png").write_bytes(draw_phantom(number))
    (folder / "frontal.dcm").write_bytes(dicom())
    (folder / "lateral.dcm").write_bytes(dicom(ViewPosition="LL"))
    (folder / "damaged.png").write_bytes(draw_phantom(0)[:500])
    (folder / "empty.png").touch()
    (folder / "gone.png").symlink_to(folder / "nowhere")
    return folder


def write_classifier(folder):
    """A demo bundle of one random convolution."""
    folder.mkdir()
    model = onnx.parser.parse_model(_GRAPH)
    weights = np.random.default_rng(0).normal(0, 0.2, (2, 1, 8, 8)).astype(np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "weights"))
    onnx.save(model, folder / GRAPH_FILE)
    (folder / KNOWN_IMAGE_FILE).write_bytes(draw_phantom(0))
    card = ClassifierCard(
        trained_on="nothing",
        demo=True,
        findings=(Finding(name="Pneumothorax", threshold=0.5), Finding(name="Edema")),
        preprocessing=Preprocessing(
            fit="squeeze", size=36, crop_size=32, crops="ten", stretch=True, mean=(0,), std=(1,)
        ),
    )
    manifest = seal(folder, "cxr-classifier", "1", card)
    scores = Classifier(folder).classify(draw_phantom(0)).findings
    known = KnownScores(probabilities={name: s.probability for name, s in scores.items()})
    write_manifest(folder, manifest.model_copy(update={"known_answers": (known,)}))
    return folder


def crashing_on(ending, folder):
    """An environment in which opening such a file kills Python, as a fault in a codec would."""
    folder.mkdir()
    (folder / "sitecustomize.py").write_text(_CRASH.replace("ENDING", repr(ending)))
    return os.environ | {"PYTHONPATH": str(folder)}


def parts_in(folder):
    return sorted(folder.glob("part-*.parquet"))


def files_below(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@contextmanager
def started(*arguments, **options):
    """The command in the background. It is killed at the end of the block."""
    command = [BEFUND, *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition, process, pause=0.02):
    deadline = time.monotonic() + 600
    while not condition():
        assert process.poll() is None or condition(), process.communicate()
        assert time.monotonic() < deadline
        time.sleep(pause)
