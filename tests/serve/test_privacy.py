"""Plant a marker in good and bad requests, stop the server, and search all that it touched."""

import json
import os
import re
import resource
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.client import HTTPConnection
from itertools import islice
from pathlib import Path

import numpy as np
import psutil
import pytest

from benchmarks.testbed import workers_of
from benchmarks.traffic import MARKER, TINY_CLASSIFIER, send
from tests.commands import BEFUND, befund, serving
from tests.films import FILM, dicom
from tests.servers import (
    CLASSIFIER,
    CRASHING_FILE,
    LABELER,
    RAISING_WORD,
    eventually,
    frozen,
    managed,
    program,
    proxying,
    waiting,
    write_faulty_store,
)

MARK = MARKER.encode()
FORM = "application/x-www-form-urlencoded"
IDENTITY = {"PatientName": MARKER, "PatientID": MARKER, "SeriesDescription": MARKER}


def tracing(log):
    calls = "trace=connect,sendto,sendmsg,sendmmsg"
    return [program("strace"), "-D", "-f", "--seccomp-bpf", "-s0", "-e", calls, "-o", log]


def addresses_in(log):
    return set(re.findall(r'(?:inet_addr\(|AF_INET6, )"(.*?)"', log.read_text()))


def homed_in(folder):
    places = dict.fromkeys(["HOME", "TMPDIR", "XDG_CACHE_HOME"], str(folder))
    return {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"} | places


def files_with_marker(folder):
    return [path for path in folder.rglob("*") if path.is_file() and MARK in path.read_bytes()]


def images():
    pixels = FILM.copy()
    pixels[0, : len(MARK)] = np.frombuffer(MARK, np.uint8)
    good = dicom(pixels, **IDENTITY)
    return [
        good,
        good[:-1000],
        dicom(BodyPartExamined=MARKER.upper(), **IDENTITY),
        dicom(ViewPosition="LL", **IDENTITY),
        dicom(WindowCenter="1" * len(MARK) + "1", WindowWidth=1).replace(b"1" * len(MARK), MARK),
    ]


@dataclass
class Traces:
    folder: Path
    errors: list
    metrics: bytes
    marked_while_running: list
    core_limits: list
    processes: list
    last_statuses: set | None = None
    exit_code: int | None = None


@pytest.fixture(scope="module")
def traces(tmp_path_factory, server, mix):
    """This server runs side by side with the shared one."""
    folder = tmp_path_factory.mktemp("p")
    write_faulty_store(folder)
    with (
        serving(folder, env=homed_in(folder), wrapper=tracing(folder / "calls")) as own,
        proxying(folder, own.state, own.port) as proxy,
    ):
        core_limits = [
            workers_of(managed(own), model)[0].rlimit(resource.RLIMIT_CORE)
            for model in (LABELER, CLASSIFIER)
        ]
        send(own.port, own.token, [*islice(mix.cases(0.2), 50), *mix.bad_reports], 4)
        requests = [
            *((f"/predictions/{CLASSIFIER}", image, "application/dicom") for image in images()),
            (f"/explanations/{LABELER}?{MARKER}", MARK + b": Kein Erguss.", "text/plain"),
            (f"/predictions/{LABELER}", f"{RAISING_WORD} {MARKER}", "text/plain"),
            (f"/predictions/{LABELER}", MARK, f"text/plain; charset={MARKER}"),
            (f"/predictions/{LABELER}", MARK * 200_000, "text/plain"),
        ]
        responses = [own.request(*request) for request in requests]
        form = (f"/predictions/{LABELER}", b"a=50% " + MARK, FORM)
        for path, body, content_type in [*requests[:-1], form, (f"/{MARKER}", MARK, None)]:
            response = proxy.request(path, body, content_type=content_type)
            responses.append((response.status, response.body))
        assert proxy.outcome(authorization=f"Bearer {MARKER}.{'0' * 48}")[0] == 401
        # TorchServe itself quotes these to their sender.
        assert own.request(*form)[0] == 500
        assert own.request(f"/predictions/{MARKER}", MARK, None)[0] == 404
        assert own.request(f"/predictions/{LABELER}/{MARKER}", MARK, None)[0] == 404
        assert own.post(MARK, token=MARKER)[0] == own.post(MARK, token=server.token)[0] == 400
        responses.append(own.request(f"/predictions/{CLASSIFIER}", CRASHING_FILE + MARK, None))
        befund("ready", "--state-dir", own.state, "--wait", 120)
        connection = HTTPConnection("127.0.0.1", own.port + 2)
        connection.request("GET", "/metrics")
        found = Traces(
            folder,
            [body for status, body in responses if status != 200],
            connection.getresponse().read(),
            files_with_marker(folder),
            core_limits,
            psutil.Process(own.process.pid).children(recursive=True),
        )
        with ThreadPoolExecutor(40) as pool, frozen(own, LABELER):
            last = [pool.submit(own.post, f"{MARKER}: Kein Erguss.") for _ in range(40)]
            eventually(lambda: waiting(own, LABELER) >= 8)
            own.process.terminate()
            eventually(lambda: proxy.outcome(f"/predictions/{CLASSIFIER}")[0] == 503)
        found.last_statuses = {request.result()[0] for request in last}
        (folder / "printed").write_text("".join(own.printed) + own.process.stdout.read())
    found.exit_code = own.process.returncode
    return found


def test_the_marker_is_nowhere(traces):
    assert {json.loads(body)["type"] for body in traces.errors} >= {"fault", "not_frontal", "form"}
    assert not [body for body in traces.errors if MARK.lower() in body.lower()]
    assert b"befund_errors_total{" in traces.metrics
    assert MARK not in traces.metrics
    assert "A request raised ValueError" in (traces.folder / "state/logs/model_log.log").read_text()
    assert traces.marked_while_running == files_with_marker(traces.folder) == []
    assert traces.core_limits == [(0, 0), (0, 0)]


def test_serving_connects_to_loopback_only(traces):
    assert addresses_in(traces.folder / "calls") == {"127.0.0.1"}


def test_sigterm_answers_what_waits_and_leaves_no_process_and_no_token(traces, server):
    assert (traces.last_statuses, traces.exit_code) == ({200}, 0)
    assert len(traces.processes) >= 4
    assert not [p for p in traces.processes if p.is_running() and p.status() != "zombie"]
    assert not [*traces.folder.rglob("key_file.json"), *traces.folder.glob("befund-*")]
    assert (
        "No server" in befund("token", "--state-dir", traces.folder / "state", check=False).stderr
    )
    assert server.post("Kein Erguss.")[0] == 200


def test_labelling_and_classifying_connect_nowhere_and_leave_nothing(tmp_path):
    home, report, film = tmp_path / "home", tmp_path / "report.txt", tmp_path / "film.dcm"
    home.mkdir()
    report.write_text(f"{MARKER}: Kein Erguss.")
    film.write_bytes(dicom(**IDENTITY))
    for command in (["label", report], ["classify", film, "--model", TINY_CLASSIFIER]):
        traced = [*tracing(tmp_path / "calls"), BEFUND, *command]
        done = subprocess.run(traced, cwd=home, env=homed_in(home), capture_output=True, check=True)
        assert MARK not in done.stdout + done.stderr
        assert "exited with 0" in (tmp_path / "calls").read_text()
        assert not addresses_in(tmp_path / "calls")
    assert not list(home.iterdir())
