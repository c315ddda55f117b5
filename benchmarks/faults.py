"""What each fault costs under load: `python -m benchmarks.faults`. Linux only."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from pathlib import Path

import imagecodecs
import numpy as np
import typer

from befund.bundle import LABELER_NAME, SHIPPED_LABELER
from befund.images.status import MAX_IMAGE_BYTES, MAX_PIXELS
from befund.reports.status import MAX_REPORT_CHARACTERS
from benchmarks.testbed import copy_as, testbed, verdicts, workers_of
from benchmarks.traffic import TINY_CLASSIFIER, Mix, send, sending
from serve.release import release, roll_back
from serve.server import Server

_CLIENTS = 16
_IMAGE_SHARE = 0.05
_BURST = 400


def kill_workers(server: Server, mix: Mix) -> None:
    for name, probe in server.probes.items():
        with sending(server.port, server.token, mix.cases(_IMAGE_SHARE), _CLIENTS) as results:
            time.sleep(1)
            workers_of(server, name)[0].kill()
            start = time.perf_counter()
            while not server.report_if_ready(probe):
                pass
            seconds = time.perf_counter() - start
        print(f"Killed {name}'s worker: {verdicts(results)}, answers again after {seconds:.1f} s")


def overload(server: Server, mix: Mix) -> None:
    (worker,) = workers_of(server, LABELER_NAME)
    worker.suspend()
    with ThreadPoolExecutor(1) as pool:
        burst = pool.submit(send, server.port, server.token, mix.reports[:_BURST], _BURST)
        time.sleep(5)
        worker.resume()
    refusals = [1000 * result.seconds for result in burst.result() if result.verdict == "retry"]
    print(
        f"{_BURST} at once to a frozen worker: {verdicts(burst.result())}, refused after "
        f"{np.median(refusals):.0f} ms (median), {max(refusals):.0f} ms at most"
    )


def limits(server: Server, mix: Mix) -> None:
    report = replace(mix.reports[0], status=413, expected="too_long")
    film = replace(mix.films[0], status=400, expected="unreadable")
    ramp = np.arange(int(MAX_PIXELS**0.5), dtype=np.uint16)
    largest = bytes(imagecodecs.png_encode(np.add.outer(ramp, ramp), level=1))
    cases = {
        "One character too many": replace(report, body=b"a" * (MAX_REPORT_CHARACTERS + 1)),
        "A PNG of 900 million pixels": mix.bad_films[-1],
        "100 MiB of text": replace(report, body=b"a" * MAX_IMAGE_BYTES),
        "100 MiB that are no image": replace(film, body=b"a" * MAX_IMAGE_BYTES),
        "The largest image, which is scored": replace(mix.films[0], body=largest, expected={}),
    }
    for title, case in cases.items():
        (result,) = send(server.port, server.token, [case], 1)
        status = Path(f"/proc/{workers_of(server, case.model)[0].pid}/status").read_text()
        peak = int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) // 1024
        print(f"{title}: {result.verdict}, {1000 * result.seconds:.0f} ms, worker peak {peak} MiB")


def switch(server: Server, store: Path, mix: Mix) -> None:
    bundle = copy_as(SHIPPED_LABELER, store.with_name("next"), version="next")
    with sending(server.port, server.token, mix.cases(_IMAGE_SHARE), _CLIENTS) as results:
        start = time.perf_counter()
        release(bundle, store, check=None)
        roll_back(LABELER_NAME, store)
        seconds = time.perf_counter() - start
    print(f"A release and a rollback: {verdicts(results)}, {seconds:.1f} s for both")


def main(classifier: Path = TINY_CLASSIFIER) -> None:
    with testbed(classifier) as (server, store, mix):
        send(server.port, server.token, islice(mix.cases(_IMAGE_SHARE), 1000), _CLIENTS)
        kill_workers(server, mix)
        overload(server, mix)
        switch(server, store, mix)
        limits(server, mix)


if __name__ == "__main__":
    typer.run(main)
