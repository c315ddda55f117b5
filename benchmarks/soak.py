"""Answers and memory under long mixed load: `python -m benchmarks.soak`."""

import sys
import time
from itertools import islice
from pathlib import Path

import numpy as np
import psutil
import typer

from benchmarks.testbed import testbed, verdicts, workers_of
from benchmarks.traffic import TINY_CLASSIFIER, Result, send

_ROUNDS = 10
_MOST_GROWTH = 1.1


def main(
    requests: int = 100_000,
    clients: int = 16,
    image_share: float = 0.05,
    classifier: Path = TINY_CLASSIFIER,
) -> None:
    """Fails unless every answer is right and no process grows by a tenth after the first round."""
    results: list[Result] = []
    memory = []
    with testbed(classifier) as (server, _, mix):
        processes = {"Java": psutil.Process(server.process.pid).children()[0]}
        processes |= {name: workers_of(server, name)[0] for name in server.probes}
        cases = mix.cases(image_share)
        start = time.perf_counter()
        print("requests", *(f"{name} MiB" for name in processes), sep="\t")
        for _round in range(_ROUNDS):
            results += send(server.port, server.token, islice(cases, requests // _ROUNDS), clients)
            memory.append([process.memory_info().rss / 2**20 for process in processes.values()])
            print(len(results), *map(round, memory[-1]), sep="\t", flush=True)
        seconds = time.perf_counter() - start
    growth = np.array(memory[-1]) / memory[0]
    print(f"{verdicts(results)}, {len(results) / seconds:.0f} requests/s")
    print("Memory, last round over first:", *(f"{ratio:.3f}" for ratio in growth))
    for model in sorted({result.model for result in results}):
        own = [1000 * result.seconds for result in results if result.model == model]
        p50, p95, p99 = np.percentile(own, [50, 95, 99])
        print(f"{model}: {len(own)} requests, p50 {p50:.1f}, p95 {p95:.1f}, p99 {p99:.1f} ms")
    if set(verdicts(results)) != {"right"} or growth.max() > _MOST_GROWTH:
        sys.exit("The soak failed.")


if __name__ == "__main__":
    typer.run(main)
