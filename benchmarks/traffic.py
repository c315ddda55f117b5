"""Mixed requests whose answers are known, and clients that check each answer."""

import itertools
import json
import random
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any, Literal

from befund import Classifier, Labeler
from befund.images.phantom import draw_phantom

TINY_CLASSIFIER = Path(__file__).parents[1] / "tests/formats/1/classifier"
# Stands in each report, for tests that search for leaks.
MARKER = "Zwirbelfink"
_SUBJECTS = ("Pneumothorax", "Erguss", "Infiltrat", "Rundherd", "Lungenödem", "Rippenbruch")
_STATEMENTS = ("", "{}.", "Kein {}.", "Verdacht auf {}.")
_FILMS = 16
_MALFORMED_SHARE = 0.1


@dataclass(frozen=True)
class Case:
    model: str
    body: bytes
    media_type: str
    status: int
    # Each class's state, each finding's probability, or the error's type.
    expected: dict[str, Any] | str

    def is_answered_by(self, status: int, answer: dict[str, Any]) -> bool:
        if status != self.status or answer["model"]["name"] != self.model:
            return False
        if isinstance(self.expected, str):
            return bool(answer["type"] == self.expected)
        if "labels" in answer:
            return {name: own["state"] for name, own in answer["labels"].items()} == self.expected
        found = answer["findings"]
        return all(abs(found[n]["probability"] - p) < 1e-5 for n, p in self.expected.items())


@dataclass(frozen=True)
class Result:
    model: str
    # `retry` is a status of 500 or more, and `lost` is no response at all.
    verdict: Literal["right", "wrong", "retry", "lost"]
    seconds: float
    version: str | None = None


class Mix:
    """The expected answers come from the same bundles, in this process."""

    def __init__(self, labeler: Labeler, classifier: Classifier, reports: int = 500) -> None:
        rng = random.Random(0)
        texts = [
            " ".join(["Herz normal groß.", *(rng.choice(_STATEMENTS).format(s) for s in _SUBJECTS)])
            for _ in range(reports)
        ]
        texts = [f"Klinik: {MARKER} 0\nBefund: {text}" for text in texts]
        self.reports = [
            Case(labeler.name, text.encode(), "text/plain", 200, result.labels)
            for text, result in zip(texts, labeler.label_many(texts), strict=True)
        ]
        self.films = []
        for png in map(draw_phantom, range(_FILMS)):
            scores = {name: s.probability for name, s in classifier.classify(png).findings.items()}
            self.films.append(Case(classifier.name, png, "image/png", 200, scores))
        marker, png = MARKER.encode(), self.films[0].body
        huge_png = png[:16] + (30_000).to_bytes(4) * 2 + png[24:]
        self.bad_reports = [
            Case(labeler.name, b"", "text/plain", 400, "empty"),
            Case(labeler.name, b'{"text": "' + marker, "application/json", 400, "bad_json"),
            Case(labeler.name, marker + b"\0\1\2", "text/plain", 400, "unreadable"),
            Case(labeler.name, marker * 10_000, "text/plain", 413, "too_long"),
            Case(labeler.name, b"Befund folgt", "text/plain", 422, "no_statement"),
        ]
        self.bad_films = [
            Case(classifier.name, png[:5000], "image/png", 400, "unreadable"),
            Case(classifier.name, marker, "application/dicom", 400, "unreadable"),
            Case(classifier.name, huge_png, "image/png", 413, "too_large"),
        ]

    def cases(self, image_share: float) -> Iterator[Case]:
        """Endless. No report comes twice, so that a cache without a bound would show."""
        rng = random.Random(1)
        for number in itertools.count():
            is_image, is_bad = rng.random() < image_share, rng.random() < _MALFORMED_SHARE
            if is_image:
                yield rng.choice(self.bad_films if is_bad else self.films)
            elif is_bad:
                yield rng.choice(self.bad_reports)
            else:
                case = rng.choice(self.reports)
                yield replace(case, body=case.body.replace(b"0", str(number).encode()))


def send(port: int, token: str, cases: Iterable[Case], clients: int) -> list[Result]:
    """Each client sends its next request when it has the answer to its last."""
    remaining, lock = iter(cases), threading.Lock()

    def take() -> Case | None:
        with lock:
            return next(remaining, None)

    def client(_: int) -> list[Result]:
        with closing(HTTPConnection("127.0.0.1", port, timeout=300)) as connection:
            return [_exchange(connection, token, case) for case in iter(take, None)]

    with ThreadPoolExecutor(clients) as pool:
        return [result for own in pool.map(client, range(clients)) for result in own]


@contextmanager
def sending(port: int, token: str, cases: Iterable[Case], clients: int) -> Iterator[list[Result]]:
    """Send while the block runs. The list is filled at its end."""
    done = threading.Event()
    results: list[Result] = []
    with ThreadPoolExecutor(1) as pool:
        until_done = itertools.takewhile(lambda _: not done.is_set(), cases)
        future = pool.submit(send, port, token, until_done, clients)
        try:
            yield results
        finally:
            done.set()
        results.extend(future.result())


def _exchange(connection: HTTPConnection, token: str, case: Case) -> Result:
    headers = {"Authorization": f"Bearer {token}", "Content-Type": case.media_type}
    start = time.perf_counter()
    try:
        connection.request("POST", f"/predictions/{case.model}", case.body, headers)
        response = connection.getresponse()
        answer = json.load(response)
    except OSError, HTTPException:
        connection.close()
        return Result(case.model, "lost", time.perf_counter() - start)
    seconds = time.perf_counter() - start
    if response.status >= 500:
        return Result(case.model, "retry", seconds)
    if "model" not in answer or not case.is_answered_by(response.status, answer):
        return Result(case.model, "wrong", seconds)
    return Result(case.model, "right", seconds, answer["model"]["version"])
