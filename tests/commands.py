"""Run the real command and the real server."""

import csv
import io
import json
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection
from pathlib import Path

import pytest

from befund.cli.main import main
from serve.preflight import free_ports as free_ports

BEFUND = Path(sys.executable).parent / "befund"
ROOT = Path(__file__).parents[1]


def befund(*arguments, command=BEFUND, check=True, **options):
    done = subprocess.run([command, *map(str, arguments)], capture_output=True, **options)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert done.returncode == 0 or not check, done.stderr
    return done


def befund_here(*arguments):
    """The command in this process, which saves importing torch again. Returns the exit code."""
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as exit_info:
        patch.setattr(sys, "argv", ["befund", *map(str, arguments)])
        main()
    return exit_info.value.code


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


@dataclass
class Server:
    port: int
    token: str
    state: Path | None = None
    process: subprocess.Popen | None = None
    printed: list = field(default_factory=list)

    def request(self, path, body, content_type, token=None):
        headers = {"Authorization": f"Bearer {self.token if token is None else token}"}
        if content_type:
            headers["Content-Type"] = content_type
        connection = HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request("POST", path, body, headers)
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def post(self, body, content_type="text/plain", model="report-labeler", token=None):
        body = body.encode() if isinstance(body, str) else body
        status, answer = self.request(f"/predictions/{model}", body, content_type, token)
        return status, json.loads(answer)

    def states(self, text, **options):
        status, answer = self.post(text, **options)
        assert status == 200, answer
        return {name: label["state"] for name, label in answer["labels"].items()}


@contextmanager
def serving(folder, command=BEFUND, env=None, options=(), wrapper=()):
    """`befund serve` on the folder's model_store."""
    port, state = free_ports(), folder / "state"
    with subprocess.Popen(
        [*wrapper, command, "serve", "--port", str(port), "--state-dir", state, *options],
        cwd=folder,
        env=env,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as process:
        try:
            printed = []
            while not printed or not printed[-1].startswith("curl"):
                printed.append(process.stdout.readline())
                assert printed[-1], "".join(printed)
            token = befund("token", "--state-dir", state, command=command, env=env).stdout.strip()
            yield Server(port, token, state, process, printed)
        finally:
            process.terminate()
            process.communicate(timeout=60)
