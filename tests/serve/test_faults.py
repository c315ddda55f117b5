"""Load and faults. benchmarks/soak.py and benchmarks/faults.py give the figures."""

import json
import resource
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from itertools import islice, pairwise

from benchmarks.testbed import verdicts, workers_of
from benchmarks.traffic import send, sending
from tests.films import dicom
from tests.servers import (
    CLASSIFIER,
    CRASHING_FILE,
    LABELER,
    RAISING_WORD,
    eventually,
    frozen,
    managed,
    waiting,
)

CLIENTS = 16


def test_the_check_would_notice_another_requests_answer(server, mix):
    swapped = [
        replace(one, expected=other.expected)
        for cases in (mix.reports[:16], mix.films, mix.bad_reports)
        for one, other in pairwise(cases)
        if one.expected != other.expected
    ]
    assert verdicts(send(server.port, server.token, swapped, 1)) == {"wrong": len(swapped)}


def test_under_mixed_load_each_request_gets_its_own_answer(server, mix):
    results = send(server.port, server.token, islice(mix.cases(0.2), 1000), CLIENTS)
    assert verdicts(results) == {"right": 1000}


def test_a_report_that_raises_fails_alone(server, mix):
    raising = replace(mix.reports[0], body=RAISING_WORD.encode(), status=422, expected="fault")
    with ThreadPoolExecutor(1) as pool, frozen(server, LABELER):
        cases = [*mix.reports[:40], *[raising] * 10, *mix.reports[40:60]]
        results = pool.submit(send, server.port, server.token, cases, len(cases))
        eventually(lambda: waiting(server, LABELER) >= len(cases) - 32)
    assert verdicts(results.result()) == {"right": len(cases)}


def test_a_killed_worker_costs_only_the_requests_in_flight(server, mix):
    with sending(server.port, server.token, mix.cases(0.2), CLIENTS) as results:
        with frozen(server, LABELER) as worker, ThreadPoolExecutor(1) as pool:
            # Once a batch's worth is waiting, the worker surely holds one.
            more = pool.submit(send, server.port, server.token, mix.reports[:64], 64)
            eventually(lambda: waiting(server, LABELER) >= 32)
            worker.kill()
        eventually(lambda: server.post("Erguss.")[0] == 200)
    results += more.result()
    counts = verdicts(results)
    assert set(counts) == {"right", "retry"}
    assert counts["retry"] <= 32
    assert {result.model for result in results if result.verdict == "retry"} == {LABELER}


def test_a_file_that_crashes_a_codec_is_told_to_retry_and_then_not_to(server, proxy, mix):
    with sending(server.port, server.token, mix.cases(0.5), 2) as results:
        outcomes = [proxy.outcome(f"/predictions/{CLASSIFIER}", CRASHING_FILE) for _ in range(3)]
    assert outcomes == [(503, "unavailable"), (503, "unavailable"), (422, "crashes_worker")]
    assert set(verdicts(results)) == {"right"}


def test_overload_is_refused_while_the_queue_still_waits(server, mix):
    def post():
        return server.post(mix.films[0].body, "image/png", CLASSIFIER)[0]

    with ThreadPoolExecutor(48) as pool, frozen(server, CLASSIFIER):
        futures = [pool.submit(post) for _ in range(48)]
        # The worker holds one, and the queue 32.
        refused = [future.result() for future in islice(as_completed(futures, timeout=120), 15)]
        assert refused == [503] * 15
        assert server.post("Kein Erguss.")[0] == 200
    assert sum(future.result() == 200 for future in futures) >= 32


def test_what_is_over_a_limit_is_refused_under_a_memory_cap(server, mix):
    workers = [workers_of(managed(server), model)[0] for model in (LABELER, CLASSIFIER)]
    before = [worker.rlimit(resource.RLIMIT_AS) for worker in workers]
    for worker, (_, hard) in zip(workers, before, strict=True):
        worker.rlimit(resource.RLIMIT_AS, (worker.memory_info().vms + 200 * 2**20, hard))
    try:
        cases = [
            (LABELER, b"Erguss " * 3_000_000, "too_long"),
            (LABELER, json.dumps({"text": "ä" * 100_001}), "too_long"),
            (CLASSIFIER, mix.bad_films[-1].body, "too_large"),
            (CLASSIFIER, dicom(Rows=60_000, Columns=60_000), "too_large"),
        ]
        for model, body, cause in cases:
            status, answer = server.post(body, None, model)
            assert (status, answer["type"]) == (413, cause)
    finally:
        for worker, limits in zip(workers, before, strict=True):
            worker.rlimit(resource.RLIMIT_AS, limits)
