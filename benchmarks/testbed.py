"""A server with the shipped labeler and a classifier, and handles on its processes."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import psutil

from befund import Classifier, Labeler
from befund.bundle import SHIPPED_LABELER, open_bundle, write_manifest
from befund.runtime import Device
from benchmarks.traffic import Mix, Result
from export.archive import write_archive
from serve.server import Server
from serve.startup import OwnServer, running_server


@contextmanager
def testbed(classifier: Path) -> Iterator[tuple[OwnServer, Path, Mix]]:
    """The server, its store, and requests for it."""
    mix = Mix(Labeler(device=Device.CPU), Classifier(classifier, device=Device.CPU))
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "store")
        for bundle in (SHIPPED_LABELER, classifier):
            write_archive(bundle, store)
        with running_server(store, device=Device.CPU) as server:
            yield server, store, mix


def workers_of(server: Server, model: str) -> list[psutil.Process]:
    return [
        psutil.Process(w["pid"]) for w in server.manage("GET", f"/models/{model}")[0]["workers"]
    ]


def copy_as(bundle: Path, folder: Path, **changes: object) -> Path:
    """The same model under another name or version."""
    shutil.copytree(bundle, folder)
    write_manifest(folder, open_bundle(folder).model_copy(update=changes))
    return folder


def verdicts(results: Sequence[Result]) -> dict[str, int]:
    return dict(Counter(result.verdict for result in results))
