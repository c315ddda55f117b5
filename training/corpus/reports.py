"""Compose whole, labelled reports from the training sentences."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from befund.labels import State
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


def _as_sentence(passage: Passage) -> Passage:
    return replace(passage, text=passage.text.rstrip(".") + ".")
