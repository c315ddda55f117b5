"""Compose whole, labelled reports from the training sentences."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from befund.labels import CHEXPERT, CHEXPERT_VALUES, State
from befund.tables.writing import Cell, write_table
from training.corpus import Passage, joined, labels_of

_NORMAL_SHARE = 0.2


def compose_reports(passages: Sequence[Passage], rng: random.Random) -> Iterator[Passage]:
    """An endless stream. The sentences are drawn at random, so they need not fit one patient."""
    context = [p for p in passages if p.is_context]
    findings = [_as_sentence(p) for p in passages if not p.is_context]
    normal = [p for p in findings if p.states and labels_of(p)["No Finding"] is State.POSITIVE]
    while True:
        pool = normal if rng.random() < _NORMAL_SHARE else findings
        body = joined(rng.sample(pool, rng.randint(2, 6)), " ")
        if rng.random() < 0.5:
            body = replace(body, text=f"Klinik: {rng.choice(context).text}\nBefund: {body.text}")
        yield body


def write_reports(
    path: Path, reports: Iterable[Passage], id_prefix: str, with_labels: bool
) -> None:
    """A table as a hospital would bring it, with two reports a patient."""
    classes = CHEXPERT.classes if with_labels else ()

    def row(number: int, report: Passage) -> list[Cell]:
        labels = labels_of(report)
        values = (CHEXPERT_VALUES[labels[name]] for name in classes)
        return [f"{id_prefix}{number}", f"{id_prefix}{number // 2}", report.text, *values]

    schema = {"id": str, "patient": str, "text": str, **dict.fromkeys(classes, float)}
    write_table(path, schema, (row(number, report) for number, report in enumerate(reports)))


def _as_sentence(passage: Passage) -> Passage:
    return replace(passage, text=passage.text.rstrip(".") + ".")
