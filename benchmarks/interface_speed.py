"""Time one model through Python, the command and a running `befund serve`, in one run.

With image files, the model is a classifier. Otherwise it labels the test set's reports.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from typing import Annotated

import typer

from befund import Classifier, Labeler

TEST_SET = Path(__file__).parent / "german-test-set" / "reports.jsonl"
BEFUND = [sys.executable, "-m", "befund"]
REPEATS = 5


def median_ms[Input](work: Callable[[Input], object], inputs: Iterable[Input]) -> float:
    times = []
    for item in inputs:
        start = time.perf_counter()
        work(item)
        times.append(1000 * (time.perf_counter() - start))
    return median(times)


def command_ms(arguments: list[str]) -> float:
    commands = [BEFUND + arguments] * REPEATS
    return median_ms(lambda line: subprocess.run(line, check=True, capture_output=True), commands)


def http_ms(name: str, port: int, bodies: list[bytes]) -> float:
    token = subprocess.check_output([*BEFUND, "token"], text=True).strip()
    connection = HTTPConnection("127.0.0.1", port)

    def post(body: bytes) -> None:
        headers = {"Authorization": f"Bearer {token}"}
        connection.request("POST", f"/predictions/{name}", body, headers)
        if "model" not in json.load(connection.getresponse()):
            sys.exit(f"The server did not answer for {name}.")

    return median_ms(post, bodies)


def report(subject: str, times: dict[str, float]) -> None:
    ratios = (f"{way} {ms:.1f} ms ({ms / times['Python']:.1f}x)" for way, ms in times.items())
    print(f"{subject}: {', '.join(ratios)}")


def time_labeler(model: str | None, port: int | None) -> None:
    texts = [json.loads(line)["text"] for line in TEST_SET.read_text("utf-8").splitlines()]
    times = {"Python": median_ms(Labeler(model).label, texts)}
    labeler = Labeler(model)
    times["batch"] = median_ms(lambda each: list(labeler.label_many(each)), [texts]) / len(texts)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "report.txt").write_text(texts[0], "utf-8")
        times["command"] = command_ms(["label", str(path), *(["--model", model] if model else [])])
    if port:
        times["HTTP"] = http_ms(labeler.name, port, [text.encode() for text in texts])
    report(labeler.name, times)


def time_classifier(model: str, port: int | None, images: list[Path]) -> None:
    classifier = Classifier(model)
    for image in images:
        bodies = [image.read_bytes()] * REPEATS
        times = {"Python": median_ms(classifier.classify, bodies)}
        times["command"] = command_ms(["classify", str(image), "--model", model])
        if port:
            times["HTTP"] = http_ms(classifier.name, port, bodies)
        report(image.name, times)


def main(
    images: Annotated[list[Path] | None, typer.Argument()] = None,
    model: str | None = None,
    port: int | None = None,
) -> None:
    if images and model:
        time_classifier(model, port, images)
    else:
        time_labeler(model, port)


if __name__ == "__main__":
    typer.run(main)
