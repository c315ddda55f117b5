"""Serve a classifier's bundle."""

from collections.abc import Sequence
from dataclasses import asdict
from http import HTTPStatus
from pathlib import Path

from befund import Classifier, ImageStatus
from befund.runtime import Placement
from handlers.base import Handler
from handlers.crashes import CrashNotes
from handlers.protocol import Answer, Refusal, Request

_HTTP_STATUS = {
    ImageStatus.UNREADABLE: HTTPStatus.BAD_REQUEST,
    ImageStatus.UNSUPPORTED: HTTPStatus.UNSUPPORTED_MEDIA_TYPE,
    ImageStatus.TOO_LARGE: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
}
_STATES = {True: "positive", False: "negative", None: "undecided"}


class ClassifierHandler(Handler):
    def load(self, bundle: Path, placement: Placement) -> Classifier:
        # TorchServe unpacks an archive once, and starts each new worker in the same folder.
        self._crashes = CrashNotes(bundle.parent / "in-flight")
        self._classifier = Classifier(bundle, **asdict(placement))
        return self._classifier

    def answer(self, requests: Sequence[Request]) -> list[Answer | Refusal]:
        return list(map(self._answer, requests))

    def _answer(self, request: Request) -> Answer | Refusal:
        try:
            with self._crashes.holding(request.data):
                result = self._classifier.classify(request.data, heatmap=request.explain)
        except Refusal as refusal:
            return refusal
        if result.error:
            code = _HTTP_STATUS.get(result.status, HTTPStatus.UNPROCESSABLE_ENTITY)
            return Refusal(code, result.status, result.error)
        findings = {name: asdict(score) for name, score in result.findings.items()}
        states = {name: _STATES[score.positive] for name, score in result.findings.items()}
        return Answer(result.heatmap_png or {"findings": findings}, states, "findings")
