"""Serve a labeler's bundle."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property, partial
from http import HTTPStatus
from pathlib import Path

from befund import BefundError, Labeler, LabelledReport, Status
from befund.bundle import GRAPH_FILE
from befund.labels import ICU
from befund.runtime import Placement
from handlers.base import Handler
from handlers.protocol import Answer, Refusal, Request
from handlers.report_body import refusal_of, report_in

# More threads gain a compact model little, and take the cores of TorchServe and the classifier.
_MOST_BYTES_FOR_ONE_THREAD = 40_000_000


class LabelerHandler(Handler):
    def load(self, bundle: Path, placement: Placement) -> Labeler:
        if (bundle / GRAPH_FILE).stat().st_size <= _MOST_BYTES_FOR_ONE_THREAD:
            placement = replace(placement, threads=placement.threads or 1)
        self._open = partial(Labeler, bundle, **asdict(placement))
        self._own = self._open()
        return self._own

    def answer(self, requests: Sequence[Request]) -> list[Answer | Refusal]:
        outcomes: dict[int, Answer | Refusal] = {}
        groups: defaultdict[tuple[Labeler, bool], dict[int, str]] = defaultdict(dict)
        for index, request in enumerate(requests):
            try:
                labeler = self._labeler_for(request.label_set)
                text = report_in(request)
            except Refusal as refusal:
                outcomes[index] = refusal
            else:
                groups[labeler, request.explain][index] = text
        for (labeler, explain), texts in groups.items():
            results = labeler.label_many(texts.values(), evidence=explain)
            for (index, text), result in zip(texts.items(), results, strict=True):
                outcomes[index] = _answer(text, result, labeler.label_set.name)
        return [outcomes[index] for index in range(len(requests))]

    def _labeler_for(self, label_set: str | None) -> Labeler:
        if not label_set or label_set == self._own.label_set.name:
            return self._own
        if label_set == ICU.name and self._intensive_care:
            return self._intensive_care
        raise Refusal(
            HTTPStatus.BAD_REQUEST,
            "label_set",
            f"This model does not give that Label-Set. Its own is {self._own.label_set.name}.",
        )

    @cached_property
    def _intensive_care(self) -> Labeler | None:
        with suppress(BefundError):
            return self._open(label_set=ICU)
        return None


def _answer(text: str, result: LabelledReport, label_set: str) -> Answer | Refusal:
    if result.status is not Status.OK:
        return refusal_of(result.status)
    labels: dict[str, dict[str, object]] = {
        name: {"state": state} for name, state in result.labels.items()
    }
    for name, by_state in result.probabilities.items():
        labels[name]["probabilities"] = {s: round(p * 1e6) / 1e6 for s, p in by_state.items()}
    for name, span in result.evidence.items():
        sentence = text[span.start : span.end]
        labels[name]["evidence"] = {"start": span.start, "end": span.end, "text": sentence}
    return Answer({"labels": labels}, result.labels, label_set)
