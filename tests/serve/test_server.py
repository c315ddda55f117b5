"""`befund serve` with the shipped labeler and a tiny classifier, on real TorchServe."""

import json
import os
import re
import select
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date
from zipfile import ZipFile

import psutil
import pytest

from befund import BefundError
from befund.labels import CHEXPERT, CHEXPERT_VALUES
from tests.commands import befund, free_ports, read_jsonl, serving, table
from tests.servers import eventually, managed

REPORT = "Herz vergrößert. Kein Pneumothorax."
BAD_REQUESTS = [
    (b"", "text/plain", 400, "empty"),
    (b"Erguss " * 15_000, "text/plain", 413, "too_long"),
    (b"Erguss " * 1_500_000, "text/plain", 413, "too_long"),
    (bytes(range(256)), "application/octet-stream", 400, "unreadable"),
    (b"vergr\xf6\xdfert", "text/plain; charset=utf-8", 400, "unreadable"),
    (b"Erguss", "text/plain; charset=zlib", 400, "unreadable"),
    (b"Erguss", "text/plain; charset=punycode", 400, "unreadable"),
    (b'{"text": "Erguss', "application/json", 400, "bad_json"),
    (b'{"text": ["Erguss"]}', "application/json", 400, "bad_json"),
    (b'{"text": "Erguss \\ud800"}', "application/json", 400, "unreadable"),
    (b'// ris\n{"text": "Herz vergr\\u00f6\\u00dfert."}', "text/plain", 400, "bad_json"),
    (b"[" * 100_000, "application/json", 400, "bad_json"),
    (b"Kein Erguss", "application/x-www-form-urlencoded", 415, "form"),
    (b"Befund folgt", "text/plain", 422, "no_statement"),
]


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


def test_the_printed_curl_lines_work(server):
    lines = server.printed[-1], server.process.stdout.readline()
    image, report = (json.loads(subprocess.check_output(line, shell=True)) for line in lines)
    assert "Pneumothorax" in image["findings"]
    assert report["labels"]["Pleural Effusion"]["state"] == "positive"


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
        arguments = ["serve", "--state-dir", tmp_path, "--port", free_ports(), *options]
        done = befund(*arguments, check=False, cwd=tmp_path, env=os.environ | environment)
        assert done.returncode == 1
        assert "Traceback" not in done.stderr
        return done.stderr.splitlines()[-1]

    assert f"Port {server.port} is not free" in error("--port", server.port)
    assert "already uses" in error("--state-dir", server.state)
    assert "needs Java 17" in error(JAVA_HOME=str(tmp_path))
    assert "needs numbers" in error(CUDA_VISIBLE_DEVICES="GPU-5ebe9f43")
    assert "CUDA was asked for" in error("--device", "cuda", CUDA_VISIBLE_DEVICES="")
    archive = tmp_path / "model_store/report-labeler.mar"
    shutil.copy(archive, archive.with_name("copy.mar"))
    assert "copy.mar is the model 'report-labeler'" in error()
    archive.with_name("copy.mar").unlink()
    data = bytearray(archive.read_bytes())
    data[len(data) // 2] ^= 1
    archive.write_bytes(data)
    assert re.search(r"report-labeler.mar is damaged: \S+ fails its checksum", error())
    archive.write_text("cut off")
    assert "report-labeler.mar is damaged" in error()


def test_a_killed_launcher_takes_torchserve_with_it_and_starts_again(tmp_path):
    def is_alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    with serving(tmp_path) as own:
        members = psutil.Process(own.process.pid).children(recursive=True)
        own.process.kill()
        eventually(lambda: not any(map(is_alive, members)), seconds=30)
    with serving(tmp_path) as again:
        assert again.states(REPORT)["Pneumothorax"] == "negative"


def test_models_come_from_the_store_alone(server, tmp_path):
    """The listener and the folder stand for any other machine and any other place."""
    with ZipFile(server.state.parent / "model_store/cxr-classifier.mar") as archive:
        archive.extractall(tmp_path / "elsewhere")
    shutil.copy(archive.filename, tmp_path / "other.mar")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        remote = f"http://127.0.0.1:{listener.getsockname()[1]}/other.mar"
        for url in (remote, (tmp_path / "other.mar").as_uri(), tmp_path / "elsewhere"):
            for path in ("/models?model_name=other&url=", "/workflows?url="):
                with pytest.raises(BefundError, match="TorchServe refused"):
                    managed(server).manage("POST", f"{path}{url}")
        assert not select.select([listener], [], [], 0)[0]
    assert len(managed(server).manage("GET", "/models")["models"]) == 2


def test_a_token_does_not_expire(server):
    tokens = json.loads((server.state / "torchserve-work/key_file.json").read_bytes())
    assert int(tokens["inference"]["expiration time"][:4]) > date.today().year + 50


def test_ready_asks_every_model(server, tmp_path):
    lines = befund("ready", "--state-dir", server.state).stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["cxr-classifier", "report-labeler"]
    assert "No server" in befund("ready", "--state-dir", tmp_path, check=False).stderr
    probe = managed(server).probes["report-labeler"].model_copy(update={"body": b"Kein Erguss."})
    with pytest.raises(BefundError, match="does not give the answer it gave on export"):
        managed(server).report_if_ready(probe)


def test_explanations_add_the_deciding_sentence(server):
    status, body = server.request("/explanations/report-labeler", REPORT.encode(), "text/plain")
    evidence = json.loads(body)["labels"]["Pneumothorax"]["evidence"]
    assert (status, evidence) == (200, {"start": 17, "end": 35, "text": "Kein Pneumothorax."})
    assert "evidence" not in server.post(REPORT)[1]["labels"]["Pneumothorax"]
