"""The rendered configuration, in real nginx."""

import json
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest

from befund import Labeler
from tests.commands import befund, befund_here, free_ports, table
from tests.films import dicom
from tests.servers import CLASSIFIER, LABELER, proxying

PATH = f"/predictions/{LABELER}"
OK = (200, None)


def test_it_gives_torchserves_answers(server, proxy):
    assert json.loads(proxy.request(PATH).body) == server.post("Kein Erguss.")[1]
    assert json.loads(proxy.request(PATH, iter([b"Kein ", b"Erguss."])).body)["labels"]
    assert proxy.outcome(f"/predictions/{CLASSIFIER}", dicom(), "PUT", content_type=None) == OK
    assert proxy.outcome(PATH, b"") == (400, "empty")
    assert proxy.outcome(PATH, b"Erguss " * 15_000) == (413, "too_long")
    assert proxy.outcome(f"/predictions/{CLASSIFIER}", dicom(Rows=9000, Columns=9000))[0] == 413


def test_the_label_set_header_gives_the_intensive_care_findings(proxy):
    text = "ZVK mit Spitze in der V. cava superior. Kein Pneumothorax. Erguss links."
    labels = json.loads(proxy.request(PATH, text.encode(), label_set="icu").body)["labels"]
    expected = Labeler(label_set="icu").label(text).labels
    assert {name: label["state"] for name, label in labels.items()} == expected
    assert proxy.outcome(label_set="chexpert") == OK
    assert proxy.outcome(label_set="labels.json") == (400, "label_set")


def test_the_command_line_client_works_through_it(proxy, tmp_path):
    (tmp_path / "key").write_text(proxy.key)
    server = ["--server", f"https://127.0.0.1:{proxy.port}", "--ca-file", proxy.certificate]
    done = befund("label", "-", *server, "--key-file", tmp_path / "key", input=b"Kein Pneu.")
    assert table(done.stdout)[0]["Pneumothorax"] == "0.0"


def test_it_needs_tls_and_a_clients_key(server, proxy):
    wrong = ["", "ris." + "0" * 48, server.token, "../lock", ".", f"../keys/{proxy.key}"]
    # As a placeholder in a Kubernetes secret would leave it.
    (server.state / "keys/none").touch()
    for key in wrong:
        assert proxy.outcome(authorization=key and f"Bearer {key}") == (401, "key")
    (server.state / "keys/none").unlink()
    plain = HTTPConnection("127.0.0.1", proxy.port)
    plain.request("POST", PATH, b"Erguss.", {"Authorization": f"Bearer {proxy.key}"})
    assert plain.getresponse().status == 400
    trust = ssl.create_default_context(cafile=proxy.certificate)
    connection = socket.create_connection(("127.0.0.1", proxy.port))
    with trust.wrap_socket(connection, server_hostname="127.0.0.1") as tls:
        assert tls.version() == "TLSv1.3"


@pytest.mark.parametrize(
    "path",
    [
        "/",
        "/ping",
        "/models",
        "/metrics",
        "/token",
        "/invocations",
        "/workflows",
        "/none",
        f"{PATH}/1",
        f"{PATH}%0A",
        f"{PATH}/../../ping",
        f"/{LABELER}/predict",
    ],
)
def test_only_inference_is_passed_on(proxy, path):
    assert proxy.outcome(path) == (404, "path")


def test_it_refuses_what_torchserve_would_refuse_badly(proxy):
    assert proxy.outcome(PATH, b"", "OPTIONS") == (405, "method")
    assert proxy.outcome(PATH, b"50% a", content_type="application/x-www-form-urlencoded")[0] == 415
    too_many = str(100 * 2**20 + 1)
    image_path = f"/predictions/{CLASSIFIER}"
    assert proxy.outcome(image_path, None, content_length=too_many) == (413, "too_large")
    assert proxy.outcome(PATH, None, content_length=str(2**21)) == (413, "too_long")


def test_each_client_has_a_key_of_its_own(server, proxy, capsys):
    def key(*arguments):
        assert befund_here("key", *arguments, "--state-dir", server.state) == 0
        return capsys.readouterr().out.strip()

    def status(key):
        return proxy.outcome(authorization=f"Bearer {key}")[0]

    first = key("pacs")
    assert status(first) == 200
    second = key("pacs")
    assert (status(first), status(second), key().split()) == (401, 200, ["pacs", "ris"])
    key("pacs", "--revoke")
    assert (status(second), status(proxy.key)) == (401, 200)
    assert befund_here("key", "../pacs", "--state-dir", server.state) == 1
    log = (server.state / "access.log").read_text()
    assert " pacs 200 " in log
    assert first not in log


def test_only_the_state_folders_owner_issues_keys(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("os.geteuid", lambda: tmp_path.stat().st_uid + 1)
    assert befund_here("key", "ris", "--state-dir", tmp_path) == 1
    assert "Run this as the owner" in capsys.readouterr().err


def test_a_key_outlives_the_rotation_of_the_token(server, proxy):
    old = server.token
    with ThreadPoolExecutor(1) as pool:
        rotation = pool.submit(befund, "token", "--rotate", "--state-dir", server.state)
        statuses = set()
        while not rotation.done():
            statuses.add(proxy.outcome()[0])
    server.token = rotation.result().stdout.strip()
    assert statuses <= {200, 503}
    assert (server.post("Erguss.", token=old)[0], server.post("Erguss.")[0]) == (400, 200)
    assert proxy.outcome() == OK


def test_without_a_server_it_says_to_retry(tmp_path):
    with proxying(tmp_path, tmp_path / "state", free_ports()) as alone:
        response = alone.request(PATH)
    assert (response.status, response.getheader("Retry-After")) == (503, "1")
