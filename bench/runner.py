"""Each contender runs in a process of its own, so that memory and thread pools stay apart."""

import multiprocessing
import re
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from befund.runtime import Placement
from bench.contenders import Answer, Contender, Item, Model

_loaded: list[Model] = []


@dataclass(frozen=True)
class Round:
    seconds: list[float]
    answers: list[Answer]
    # None where the system does not tell.
    peak_mib: float | None


class Runner:
    def __init__(self, contender: Contender) -> None:
        self.contender = contender
        self._process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))

    def load(self, placement: Placement) -> None:
        self._process.submit(_load, self.contender, placement).result()

    def run(self, batches: Sequence[Sequence[Item]]) -> Round:
        return self._process.submit(_run, batches).result()

    def close(self) -> None:
        self._process.shutdown(cancel_futures=True)


def _load(contender: Contender, placement: Placement) -> None:
    _loaded.append(contender.load(placement))


def _run(batches: Sequence[Sequence[Item]]) -> Round:
    _reset_peak()
    seconds, answers = [], []
    for batch in batches:
        start = time.perf_counter()
        answers += _loaded[0](batch)
        seconds.append(time.perf_counter() - start)
    return Round(seconds, answers, _peak_mib())


def _reset_peak() -> None:
    if sys.platform == "linux":
        Path("/proc/self/clear_refs").write_text("5")


def _peak_mib() -> float | None:
    status = Path("/proc/self/status").read_text() if sys.platform == "linux" else ""
    found = re.search(r"VmHWM:\s*(\d+) kB", status)
    return int(found[1]) / 1024 if found else None
