"""A running `befund serve`, as other commands on the same machine reach it."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPResponse
from pathlib import Path
from typing import Any, Self

from befund.cards import Record
from befund.errors import BefundError
from befund.files import staged_for_all
from export.store import server_marks
from handlers import PROBE_HEADER
from serve.readiness import Probe
from serve.state import StateFolder

_SECONDS_FOR_A_PROBE = 30
_SECONDS_TO_MANAGE = 300
_SECONDS_FOR_REQUESTS_UNDER_WAY = 1


class _Serving(Record):
    port: int
    probes: dict[str, Probe]


@dataclass(frozen=True)
class Reply:
    answer: dict[str, Any]
    # The id of the process that gave it.
    worker: int


@dataclass(frozen=True)
class Server:
    state: StateFolder
    port: int

    @classmethod
    def at(cls, state: StateFolder) -> Self:
        # In this order, since trying the lock could take it from a server that is starting.
        if not (state.record.exists() and state.is_in_use()):
            raise BefundError(f"No server is running with the state folder {state.path}.")
        return cls(state, _Serving.model_validate_json(state.record.read_bytes()).port)

    @classmethod
    def all_on(cls, store: Path) -> list[Self]:
        states = map(StateFolder.of_mark, server_marks(store))
        return [cls.at(state) for state in states if state.is_in_use()]

    @property
    def token(self) -> str:
        return self._token_for("inference")

    @property
    def probes(self) -> dict[str, Probe]:
        """By name, for the version of each model that is live."""
        return _Serving.model_validate_json(self.state.record.read_bytes()).probes

    def record(self, probes: Mapping[str, Probe]) -> None:
        with staged_for_all(self.state.record) as draft:
            draft.write_text(_Serving(port=self.port, probes=dict(probes)).model_dump_json())

    def check_ready(self) -> list[str]:
        """A line for each model, if every one gives its known answer now."""
        lines = []
        for probe in self.probes.values():
            if not (line := self.report_if_ready(probe)):
                raise BefundError(f"{probe.name} does not answer. See {self.state.logs}.")
            lines.append(line)
        return lines

    def report_if_ready(self, probe: Probe, seconds: int = _SECONDS_FOR_A_PROBE) -> str | None:
        """None while the model does not answer. A wrong answer is an error."""
        reply = self.ask(probe, seconds)
        if not reply or reply.answer.get("code") == HTTPStatus.SERVICE_UNAVAILABLE:
            return None
        probe.check(reply.answer)
        return f"{probe.name} {probe.version} answers on {reply.answer['model']['device']}."

    def ask(self, probe: Probe, seconds: int = _SECONDS_FOR_A_PROBE) -> Reply | None:
        if not (token := self.state.token()):
            return None
        path = f"/predictions/{probe.name}/{probe.version}"
        headers = _bearer(token) | {"Content-Type": probe.media_type, PROBE_HEADER: "1"}
        try:
            with _call(self.port, "POST", path, headers, seconds, probe.body) as reply:
                # Only a handler sets this header.
                worker = reply.getheader(PROBE_HEADER)
                return Reply(json.load(reply), int(worker)) if worker else None
        except OSError, HTTPException:
            return None

    def manage(self, method: str, path: str, api: str = "management") -> Any:
        headers = _bearer(self._token_for(api))
        with _call(self.port + 1, method, path, headers, _SECONDS_TO_MANAGE) as reply:
            answer = json.loads(reply.read().strip() or "{}")
        if reply.status != HTTPStatus.OK:
            cause = answer.get("message") or answer.get("status")
            raise BefundError(f"TorchServe refused: {cause}. See {self.state.logs}.")
        return answer

    def rotate_tokens(self) -> None:
        # Meanwhile the proxy answers 503, and not TorchServe's 400 for an old token.
        self.state.withdraw_from_proxy()
        try:
            time.sleep(_SECONDS_FOR_REQUESTS_UNDER_WAY)
            for kind in ("inference", "management"):
                self.manage("GET", f"/token?type={kind}", api="API")
        finally:
            self.state.offer_to_proxy(self.token)

    def _token_for(self, api: str) -> str:
        if not (token := self.state.token(api)):
            raise BefundError(f"The server with the state folder {self.state.path} is starting.")
        return token


def _bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}


@contextmanager
def _call(
    port: int, method: str, path: str, headers: dict[str, str], seconds: int, body: bytes = b""
) -> Iterator[HTTPResponse]:
    # Not urllib, which would hand the token to a proxy named in the environment.
    with closing(HTTPConnection("127.0.0.1", port, timeout=seconds)) as connection:
        connection.request(method, path, body, headers)
        yield connection.getresponse()
