"""`befund serve` with the shipped labeler, on real TorchServe."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from befund.labels import CHEXPERT, CHEXPERT_VALUES
from tests.commands import befund, read_jsonl, serving, table

REPORT = "Herz vergrößert. Kein Pneumothorax."
BAD_REQUESTS = [
    (b"", "text/plain", 400, "empty"),
    (b"Erguss " * 15_000, "text/plain", 413, "too_long"),
    (b"Erguss " * 1_500_000, "text/plain", 413, "too_long"),
    (bytes(range(256)), "application/octet-stream", 400, "unreadable"),
    (b"vergr\xf6\xdfert", "text/plain; charset=utf-8", 400, "unreadable"),
    (b"Erguss", "text/plain; charset=zlib", 400, "unreadable"),
    (b'{"text": "Erguss', "application/json", 400, "bad_json"),
    (b'{"text": ["Erguss"]}', "application/json", 400, "bad_json"),
    (b'{"text": "Erguss \\ud800"}', "application/json", 400, "unreadable"),
    (b"[" * 100_000, "application/json", 400, "bad_json"),
    (b"Kein Erguss", "application/x-www-form-urlencoded", 415, "form"),
    (b"Befund folgt", "text/plain", 422, "no_statement"),
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server")) as running:
        yield running


def test_a_report_comes_back_with_its_labels(server, shipped):
    status, answer = server.post(REPORT)
    assert status == 200
    assert tuple(answer["labels"]) == CHEXPERT.classes
    assert answer["labels"]["Cardiomegaly"]["state"] == "positive"
    pneumothorax = answer["labels"]["Pneumothorax"]
    assert pneumothorax["state"] == "negative"
    assert len(pneumothorax["probabilities"]) == 4
    assert sum(pneumothorax["probabilities"].values()) == pytest.approx(1, abs=1e-4)
    assert answer["model"]["version"] == shipped.version


def test_the_printed_curl_line_works(server):
    answer = json.loads(subprocess.check_output(server.printed[-1], shell=True))
    assert answer["labels"]["Pleural Effusion"]["state"] == "positive"


@pytest.mark.parametrize("token", ["", "wrong"])
def test_a_request_needs_the_token(server, token):
    status, answer = server.post(REPORT, token=token)
    assert status == 400
    assert "labels" not in answer


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        (REPORT.encode("cp1252"), "text/plain"),
        (REPORT.encode("cp850"), "text/plain; charset=cp850"),
        (REPORT.encode("utf-16"), None),
        (json.dumps({"text": REPORT}), "application/json"),
        (json.dumps({"text": REPORT}), "text/plain"),
        ("text=Herz+vergr%C3%B6%C3%9Fert.+Kein+Pneumothorax.", "application/x-www-form-urlencoded"),
    ],
)
def test_every_form_of_a_request_gives_the_same_labels(server, body, content_type):
    assert server.states(body, content_type=content_type) == server.states(REPORT)


def test_each_bad_request_gets_its_own_error_among_good_ones(server):
    good = [
        (b"Erguss links.", "text/plain", 200, "positive"),
        (b"Kein Erguss.", None, 200, "negative"),
    ]
    requests = [request for bad in BAD_REQUESTS * 3 for request in (bad, *good)]

    def send(request):
        status, answer = server.post(*request[:2])
        return status, answer.get("type") or answer["labels"]["Pleural Effusion"]["state"]

    with ThreadPoolExecutor(16) as clients:
        assert list(clients.map(send, requests)) == [request[2:] for request in requests]
    assert "Erguss" not in "".join(log.read_text() for log in (server.state / "logs").iterdir())


@pytest.mark.parametrize("name", ["parrot.jsonl", "development.jsonl"])
def test_command_python_and_server_agree(server, shipped, reference_data, name):
    path = reference_data / "reports-de" / name
    texts = [report["text"] for report in read_jsonl(path)]
    with ThreadPoolExecutor(8) as clients:
        served = list(clients.map(server.states, texts))
    assert served == [shipped.label(text).labels for text in texts]
    assert [[CHEXPERT_VALUES[state] for state in labels.values()] for labels in served] == [
        [float(row[name]) if row[name] else None for name in CHEXPERT.classes]
        for row in table(befund("label", path).stdout)
    ]


def test_it_listens_on_loopback_only_and_keeps_its_token_private(server):
    addresses = [
        connection.laddr
        for process in psutil.Process(server.process.pid).children(recursive=True)
        for connection in process.net_connections("tcp")
        if connection.status == "LISTEN"
    ]
    assert {address.port for address in addresses} == set(range(server.port, server.port + 5))
    assert all(address.ip.endswith("127.0.0.1") for address in addresses)
    assert server.token not in "".join(server.printed)
    assert {path.stat().st_mode & 0o077 for path in server.state.rglob("key_file.json")} == {0}


def test_start_up_faults_get_one_clear_line(server, tmp_path):
    def error(*options, **environment):
        arguments = ["serve", "--state-dir", tmp_path, *options]
        done = befund(*arguments, check=False, cwd=tmp_path, env=os.environ | environment)
        assert done.returncode == 1
        return done.stderr.splitlines()[-1]

    assert f"Port {server.port} is not free" in error("--port", server.port)
    assert "already uses" in error("--state-dir", server.state)
    assert "needs Java 17" in error(JAVA_HOME=str(tmp_path))
    no_gpu = error("--port", server.port + 5, "--device", "cuda", CUDA_VISIBLE_DEVICES="")
    assert "CUDA was asked for" in no_gpu
    (tmp_path / "model_store/report-labeler.mar").write_text("cut off")
    assert "report-labeler.mar is damaged" in error("--port", server.port + 5)


def test_sigterm_leaves_no_process_and_no_token(tmp_path):
    with serving(tmp_path) as server:
        children = psutil.Process(server.process.pid).children(recursive=True)
    assert server.process.returncode == 0
    assert len(children) >= 3
    assert not [c for c in children if c.is_running() and c.status() != psutil.STATUS_ZOMBIE]
    assert "No server" in befund("token", "--state-dir", server.state, check=False).stderr


def test_what_torchserve_itself_refuses_stays_out_of_the_logs(server):
    form = "application/x-www-form-urlencoded"
    assert server.request("/predictions/report-labeler?MARKER", b"a=50% MARKER", form)[0] >= 400
    assert server.request("/predictions/MARKER", b"MARKER", "text/plain")[0] == 404
    assert server.post(REPORT, token="MARKER")[0] == 400
    assert "MARKER" not in "".join(log.read_text() for log in (server.state / "logs").iterdir())


def test_explanations_add_the_deciding_sentence(server):
    status, body = server.request("/explanations/report-labeler", REPORT.encode(), "text/plain")
    evidence = json.loads(body)["labels"]["Pneumothorax"]["evidence"]
    assert (status, evidence) == (200, {"start": 17, "end": 35, "text": "Kein Pneumothorax."})
    assert "evidence" not in server.post(REPORT)[1]["labels"]["Pneumothorax"]
