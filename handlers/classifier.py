"""Serve a classifier's bundle."""

from dataclasses import asdict
from http import HTTPStatus

from ts.context import Context

from befund import Classifier, ImageStatus
from handlers.protocol import (
    Answer,
    Fields,
    Refusal,
    describe,
    load,
    read_body,
    respond,
    wants_explanation,
)

_HTTP_STATUS = {
    ImageStatus.UNREADABLE: HTTPStatus.BAD_REQUEST,
    ImageStatus.UNSUPPORTED: HTTPStatus.UNSUPPORTED_MEDIA_TYPE,
    ImageStatus.TOO_LARGE: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
}


def handle(batch: list[Fields] | None, context: Context) -> list[bytes] | None:
    """TorchServe calls this once without a batch, to load the model."""
    classifier = load(Classifier, context)
    if batch is None:
        return None
    return [
        respond(context, index, _answer(classifier, fields, context, index))
        for index, fields in enumerate(batch)
    ]


def _answer(classifier: Classifier, fields: Fields, context: Context, index: int) -> Answer:
    try:
        image = read_body(fields, context, index).data
    except Refusal as refusal:
        return refusal
    result = classifier.classify(image, heatmap=wants_explanation(context, index))
    if result.error:
        code = _HTTP_STATUS.get(result.status, HTTPStatus.UNPROCESSABLE_ENTITY)
        return Refusal(code, result.status, result.error)
    findings = {name: asdict(score) for name, score in result.findings.items()}
    return result.heatmap_png or {"findings": findings, "model": describe(classifier)}
