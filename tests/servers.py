"""A store whose models can be made to fail, and nginx in front of a server."""

import json
import shutil
import ssl
import subprocess
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPSConnection
from pathlib import Path
from zipfile import ZipFile

import psutil
import pytest

from befund.bundle import SHIPPED_LABELER
from benchmarks.testbed import workers_of
from benchmarks.traffic import TINY_CLASSIFIER
from export.archive import write_archive
from serve.server import Server
from serve.state import StateFolder
from tests.commands import befund, free_ports

LABELER, CLASSIFIER = "report-labeler", "cxr-classifier"
# No file is known that crashes a codec, and no report that raises, so the archives get one each.
CRASHING_FILE = b"\x89PNG\r\n\x1a\n crash "
RAISING_WORD = "Stolperstein"
_CRASH = f"""
import ctypes
_read = read_radiograph
read_radiograph = lambda d: ctypes.string_at(0) if d.startswith({CRASHING_FILE}) else _read(d)
"""
_RAISE = f"""
_check_text = check_text
check_text = lambda text: int(text) if "{RAISING_WORD}" in text else _check_text(text)
"""


def program(name):
    """.ci/run installs each."""
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or pytest.skip(f"no {name}")


def append_code(archive, name, code):
    with ZipFile(archive) as original:
        files = {name: original.read(name) for name in original.namelist()}
    files[name] += code.encode()
    with ZipFile(archive, "w") as changed:
        for name, content in files.items():
            changed.writestr(name, content)


def write_faulty_store(folder):
    store = folder / "model_store"
    append_code(write_archive(SHIPPED_LABELER, store), "befund/labeler.py", _RAISE)
    append_code(write_archive(TINY_CLASSIFIER, store), "befund/images/reading.py", _CRASH)


def managed(server):
    return Server.at(StateFolder.at(server.state))


@contextmanager
def frozen(server, model):
    (worker,) = workers_of(managed(server), model)
    worker.suspend()
    try:
        yield worker
    finally:
        with suppress(psutil.NoSuchProcess):
            worker.resume()


def waiting(server, model):
    return managed(server).manage("GET", f"/models/{model}")[0]["jobQueueStatus"]["pendingRequests"]


def eventually(attempt, seconds=180):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if result := attempt():
                return result
        time.sleep(0.1)
    raise AssertionError("It did not happen")


@dataclass
class Proxy:
    port: int
    certificate: Path
    key: str
    process: subprocess.Popen

    def request(self, path, body=b"Kein Erguss.", method="POST", **headers):
        """The response, with its `body` read. A header is named like `label_set`."""
        headers = {"authorization": f"Bearer {self.key}", "content_type": "text/plain"} | headers
        headers = {name.replace("_", "-"): value for name, value in headers.items() if value}
        trust = ssl.create_default_context(cafile=self.certificate)
        with closing(HTTPSConnection("127.0.0.1", self.port, timeout=120, context=trust)) as tls:
            tls.request(method, path, body, headers)
            response = tls.getresponse()
            response.body = response.read()
        return response

    def outcome(self, path=f"/predictions/{LABELER}", *arguments, **headers):
        response = self.request(path, *arguments, **headers)
        return response.status, json.loads(response.body).get("type")


def write_certificate(certificate, private_key):
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=befund"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", private_key]
    subprocess.run([program("openssl"), *request.split(), *files], check=True, capture_output=True)


@contextmanager
def proxying(folder, state, upstream_port):
    certificate, private_key = folder / "certificate.pem", folder / "private.pem"
    write_certificate(certificate, private_key)
    key = befund("key", "ris", "--state-dir", state).stdout.strip()
    port = free_ports()
    tls = ["--certificate", certificate, "--certificate-key", private_key]
    place = ["--listen", f"127.0.0.1:{port}", "--port", upstream_port, "--state-dir", state]
    (folder / "nginx.conf").write_text(befund("proxy-config", *tls, *place).stdout)
    with (
        (folder / "nginx.log").open("w") as log,
        subprocess.Popen([program("nginx"), "-c", folder / "nginx.conf"], stderr=log) as process,
    ):
        try:
            eventually(lambda: process.poll() or (state / "nginx.pid").exists())
            assert process.poll() is None, (folder / "nginx.log").read_text()
            yield Proxy(port, certificate, key, process)
        finally:
            process.terminate()
