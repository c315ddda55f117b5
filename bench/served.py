"""Time a bundle through TorchServe, under concurrent clients on the same machine."""

import json
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection
from itertools import count
from pathlib import Path
from typing import NamedTuple

import psutil

from befund.bundle import open_bundle
from befund.runtime import Device
from bench.contenders import Answer, Item
from bench.quality import Answers, agreement
from bench.results import Served, Timing
from export.archive import write_archive
from serve.startup import OwnServer, running_server

_SECONDS_BETWEEN_LOOKS = 0.25


class _Reply(NamedTuple):
    number: int
    seconds: float
    status: int
    body: bytes


class Load:
    def __init__(self, items: Sequence[Item], expected: Answers, rate_in_process: float) -> None:
        self.bodies = [item.encode() if isinstance(item, str) else item for item in items]
        self.expected, self.rate_in_process = expected, rate_in_process

    def measure(
        self,
        bundle: Path,
        store: Path,
        device: Device,
        workers: int | None,
        clients: Sequence[int],
        seconds: float,
    ) -> list[Served]:
        write_archive(bundle, store)
        path = f"/predictions/{open_bundle(bundle).name}"
        with running_server(store, device=device, workers=workers) as server:
            # Java compiles its hot paths only after some thousands of requests.
            self._under(server, path, max(clients), 3 * seconds)
            return [self._under(server, path, number, seconds) for number in clients]

    def _under(self, server: OwnServer, path: str, clients: int, seconds: float) -> Served:
        headers = {"Authorization": f"Bearer {server.token}"}
        numbers, stop = count(), threading.Event()

        def client() -> list[_Reply]:
            replies: list[_Reply] = []
            with closing(HTTPConnection("127.0.0.1", server.port)) as connection:
                while not (replies and stop.is_set()):
                    number, sent = next(numbers) % len(self.bodies), time.perf_counter()
                    connection.request("POST", path, self.bodies[number], headers)
                    response = connection.getresponse()
                    body = response.read()
                    replies.append(
                        _Reply(number, time.perf_counter() - sent, response.status, body)
                    )
            return replies

        members = psutil.Process(server.process.pid).children(recursive=True)
        start, peak = time.perf_counter(), 0
        with ThreadPoolExecutor(clients) as pool:
            try:
                running = [pool.submit(client) for _ in range(clients)]
                while not peak or time.perf_counter() - start < seconds:
                    time.sleep(_SECONDS_BETWEEN_LOOKS)
                    peak = max(peak, sum(member.memory_info().rss for member in members))
            finally:
                stop.set()
        elapsed = time.perf_counter() - start
        return self._summary([r for each in running for r in each.result()], clients, elapsed, peak)

    def _summary(self, replies: list[_Reply], clients: int, elapsed: float, peak: int) -> Served:
        done = list(filter(self._is_done, replies))
        answers = {r.number: _answer_in(r.body) for r in done if r.status == HTTPStatus.OK}
        return Served(
            clients=clients,
            timing=Timing.of([reply.seconds for reply in replies], len(done) / elapsed),
            failed=len(replies) - len(done),
            peak_mib=round(peak / 2**20),
            share_of_in_process=round(len(done) / elapsed / self.rate_in_process, 2),
            agreement=agreement(answers, self.expected),
        )

    def _is_done(self, reply: _Reply) -> bool:
        """A refusal is a failure too, if the item has an answer in process."""
        may_refuse = not self.expected.get(reply.number)
        is_refusal = reply.status < HTTPStatus.INTERNAL_SERVER_ERROR
        return reply.status == HTTPStatus.OK or (may_refuse and is_refusal)


def _answer_in(body: bytes) -> Answer:
    answer = json.loads(body)
    if "labels" in answer:
        return {name: label["state"] for name, label in answer["labels"].items()}
    return {name: each["uncalibrated_probability"] for name, each in answer["findings"].items()}
