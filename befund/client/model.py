"""What the served labeler and classifier share: one version throughout, and a bounded load."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from http import HTTPStatus
from threading import Semaphore
from typing import Any

from urllib3.util import Retry

from befund.bundle import NAME_PATTERN
from befund.cards import DEMO_NOTICE
from befund.client.server import BRIEFLY, PATIENTLY, WHILE_BUSY, NoAnswer, Reply, Server
from befund.errors import BefundError
from befund.threads import map_in_order

_TRIES_ALONE = 2


class RemoteModel:
    """`probe` is an invented input. Its answer tells the model's version and its columns."""

    def __init__(
        self, server: Server, name: str, probe: bytes, headers: Mapping[str, str], key: str
    ) -> None:
        if not re.fullmatch(NAME_PATTERN, name):
            raise BefundError(f"On a server, a model is chosen by its name, and {name} is none.")
        self.name, self._server = name, server
        self._probe, self._headers, self._key = probe, headers, key
        answer = self._answer_in(self._post_probe(BRIEFLY))
        self.version = str(answer["model"]["version"])
        self.device = f"{server.url} ({answer['model'].get('device')})"
        self.is_demo = bool(answer["model"].get("demo"))
        self._notice = DEMO_NOTICE if self.is_demo else None
        self._first_answer = answer[key]

    def _post(self, body: bytes, retries: Retry, explain: bool = False) -> Reply:
        path = f"/{'explanations' if explain else 'predictions'}/{self.name}"
        return self._server.post(path, body, self._headers, retries)

    def _post_probe(self, retries: Retry) -> Reply:
        # The header keeps it out of the server's rates of findings.
        headers = {**self._headers, "Befund-Probe": "1"}
        return self._server.post(f"/predictions/{self.name}", self._probe, headers, retries)

    def _answer_in(self, reply: Reply) -> dict[str, Any]:
        answer = reply.fields
        if reply.code != HTTPStatus.OK or not {self._key, "model"} <= answer.keys():
            raise self._server.refusal(reply, self.name)
        return answer

    def _result_in(self, reply: Reply) -> dict[str, Any]:
        self._check_version(reply)
        result: dict[str, Any] = self._answer_in(reply)[self._key]
        return result

    def _cause_in(self, reply: Reply) -> str | None:
        """The type of a refusal. Another version might have given a result."""
        self._check_version(reply)
        return reply.fields.get("type")

    def _check_version(self, reply: Reply) -> None:
        version = str(reply.fields.get("model", {}).get("version", self.version))
        if version != self.version:
            raise BefundError(
                f"The server changed from {self.name} {self.version} to {version}. "
                "The run has stopped, since its results would be a mix of both."
            )

    def _each[Item, Result](
        self, ask: Callable[[Item, Retry], Result], items: Iterable[Item], at_once: int
    ) -> Iterator[Result | None]:
        """In order. None stands for an item that brings the worker down."""
        turns = Semaphore(at_once)

        def among_others(item: Item) -> tuple[Item, Result | None]:
            with turns:
                try:
                    return item, ask(item, BRIEFLY)
                except NoAnswer:
                    return item, None

        for item, result in map_in_order(among_others, items, at_once):
            if result is None:
                with ExitStack() as every_turn:
                    for _ in range(at_once):
                        every_turn.enter_context(turns)
                    result = self._alone(ask, item)
            yield result

    def _alone[Item, Result](
        self, ask: Callable[[Item, Retry], Result], item: Item
    ) -> Result | None:
        """A dying worker takes other requests with it, so only a failure alone shows the cause."""
        for _ in range(_TRIES_ALONE):
            self._wait_until_healthy()
            try:
                return ask(item, WHILE_BUSY)
            except NoAnswer as error:
                if error.is_overload:
                    raise
        self._wait_until_healthy()
        return None

    def _wait_until_healthy(self) -> None:
        self._result_in(self._post_probe(PATIENTLY))
