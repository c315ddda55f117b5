"""The client against a mock server that fails on demand."""

import json
import ssl
import subprocess
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from befund import BefundError, ImageStatus, Status
from befund.client import RemoteClassifier, RemoteLabeler, Server
from befund.client.server import CONNECTIONS, checked_address
from tests.archives import MARKER
from tests.commands import befund_here

DROP = None


class Handler(BaseHTTPRequestHandler):
    """Answers as both models. A film's score is its length, and a report's evidence too."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        mock, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        is_probe = "Befund-Probe" in self.headers
        mock.connections.add(self.client_address)
        mock.bodies += [] if is_probe else [body]
        code = mock.code_for(b"" if is_probe else body)
        if code is DROP:
            self.close_connection = True
            return
        score = {"probability": len(body), "threshold": None, "positive": None}
        answer = {
            "labels": {"Edema": {"state": "positive", "evidence": {"start": 0, "end": len(body)}}},
            "findings": {"Edema": {**score, "uncalibrated_probability": 0}},
            "model": {"version": mock.version},
        }
        refusal = {"type": mock.cause, "message": body.decode("latin-1")}
        data = json.dumps(answer if code == 200 else refusal).encode()
        self.send_response(code)
        self.send_header("Retry-After", "1")
        self.send_header("Location", mock.location)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class Mock(ThreadingHTTPServer):
    request_queue_size = 64
    version, cause, location = "1", "other", "/"

    def __init__(self, tls):
        super().__init__(("127.0.0.1", 0), Handler)
        self.bodies, self.connections, self.code_for = [], set(), lambda _: 200
        self.socket = tls.wrap_socket(self.socket, server_side=True) if tls else self.socket
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"


@pytest.fixture
def pauses(monkeypatch):
    """The client's pauses are noted, and not taken."""
    noted = []
    monkeypatch.setattr("urllib3.util.retry.time", SimpleNamespace(sleep=noted.append))
    return noted


@pytest.fixture
def start(monkeypatch, pauses):
    monkeypatch.setenv("BEFUND_KEY", "key")
    with ExitStack() as stack:

        def start(tls=None):
            mock = stack.enter_context(Mock(tls))
            threading.Thread(target=mock.serve_forever, args=[0.01]).start()
            stack.callback(mock.shutdown)
            return mock

        yield start


@pytest.fixture
def mock(start):
    return start()


def test_results_keep_their_order_on_a_few_connections(mock):
    texts = ["Erguss" + " links" * number for number in range(200)]
    ends = [r.evidence["Edema"].end for r in RemoteLabeler(Server(mock.url)).label_many(texts)]
    assert ends == [len(json.dumps({"text": text})) for text in texts]
    assert len(mock.connections) <= CONNECTIONS


@pytest.mark.parametrize("fault", [429, 500, 502, 503, 504, 507, DROP])
def test_an_outage_costs_no_row(mock, fault):
    labeler, codes = RemoteLabeler(Server(mock.url)), iter([fault] * 9)
    mock.code_for = lambda _: next(codes, 200)
    assert labeler.label("Erguss").status is Status.OK


@pytest.mark.parametrize("fault", [503, DROP])
def test_a_server_that_stays_down_is_not_blamed_on_the_film(mock, fault, pauses):
    classifier = RemoteClassifier(Server(mock.url))
    mock.code_for = lambda _: fault
    with pytest.raises(BefundError, match=mock.url):
        classifier.classify(b"film")
    assert 170 < sum(pauses) < 200


def test_nor_is_overload(mock):
    mock.code_for = lambda body: 429 if body else 200
    with pytest.raises(BefundError, match="HTTP 429"):
        RemoteClassifier(Server(mock.url)).classify(b"film")


@pytest.mark.parametrize("fault", [500, 507, DROP])
def test_a_film_that_kills_the_worker_costs_only_its_own_row(mock, fault):
    def code_for(body):
        # Its neighbour goes down with it for as long as it is tried among others.
        is_hit = body == b"neighbour" and mock.bodies.count(body) <= 3
        return fault if body == b"fatal" or is_hit else 200

    mock.code_for = code_for
    results = RemoteClassifier(Server(mock.url)).classify_many([b"a", b"fatal", b"neighbour", b"b"])
    assert [result.status for result in results] == ["ok", "unreadable", "ok", "ok"]
    assert mock.bodies.count(b"fatal") == 5


def test_a_film_that_the_server_has_barred_gets_a_status(mock):
    mock.code_for, mock.cause = lambda body: 422 if body else 200, "crashes_worker"
    assert RemoteClassifier(Server(mock.url)).classify(b"film").status is ImageStatus.UNREADABLE
    assert mock.bodies == [b"film"]


@pytest.mark.parametrize("code", [307, 400, 401, 404, 413])
def test_a_refusal_is_not_retried_followed_or_quoted(start, code):
    mock, elsewhere = start(), start()
    mock.code_for, mock.location = lambda body: code if body else 200, elsewhere.url
    with pytest.raises(BefundError, match=f"HTTP {code}") as error:
        RemoteLabeler(Server(mock.url)).label(MARKER)
    assert MARKER not in str(error.value)
    assert len(mock.bodies) == 1
    assert not elsewhere.connections


def test_a_proxy_in_the_environment_gets_nothing(start, monkeypatch):
    mock, proxy = start(), start()
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, proxy.url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    RemoteLabeler(Server(mock.url)).label("Erguss")
    assert mock.bodies
    assert not proxy.connections


def test_a_new_version_in_mid_job_gives_no_table(mock, tmp_path, capsys):
    def release(_):
        mock.version = "2" if len(mock.bodies) > 50 else "1"
        return 200

    mock.code_for = release
    (reports := tmp_path / "in.csv").write_text("text\n" + "Erguss links.\n" * 100)
    line = ["label", reports, "-o", tmp_path / "out.csv", "--part-size", 10, "--server", mock.url]
    assert befund_here(*line) == 1
    assert "changed from report-labeler 1 to 2" in capsys.readouterr().err
    assert befund_here(*line) == 1
    assert "differs in: model" in capsys.readouterr().err
    assert not (tmp_path / "out.csv").exists()


def test_unknown_classes_are_not_propagated_by_guess(mock):
    with pytest.raises(BefundError, match="--label-set"):
        RemoteLabeler(Server(mock.url), propagate=True)


@pytest.mark.parametrize("name", ["IP:127.0.0.1", "DNS:other.invalid"])
def test_tls_needs_a_trusted_certificate_for_that_host(start, tmp_path, name):
    create = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out ca.pem -subj /CN=test"
    command = [*create.split(), "-addext", f"subjectAltName={name}"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "ca.pem", tmp_path / "key.pem")
    mock = start(tls)
    with pytest.raises(BefundError, match="not trusted"):
        RemoteLabeler(Server(mock.url))
    trusting = Server(mock.url, ca_file=tmp_path / "ca.pem")
    if name.startswith("IP"):
        assert RemoteLabeler(trusting).label("Erguss").status is Status.OK
    else:
        with pytest.raises(BefundError, match="not trusted"):
            RemoteLabeler(trusting)
        assert not mock.connections


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("http://server.invalid", "unencrypted"),
        ("http://127.0.0.1.invalid", "unencrypted"),
        ("http://192.0.2.1:8080", "unencrypted"),
        ("https://user:secret@server.invalid", "no password"),
        ("127.0.0.1:8080", "must be like"),
        ("https://server.invalid:port", "must be like"),
    ],
)
def test_unsafe_addresses_are_refused_by_their_text_alone(url, cause):
    with pytest.raises(BefundError, match=cause) as error:
        checked_address(url)
    assert "secret" not in str(error.value)


def test_localhost_is_not_looked_up():
    assert checked_address("http://LOCALHOST:8080/befund").url == "http://127.0.0.1:8080/befund"
