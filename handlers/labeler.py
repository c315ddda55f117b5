"""Serve a labeler's bundle."""

import json
from http import HTTPStatus

from ts.context import Context

from befund import Labeler, LabelledReport, Status
from befund.reports.decoding import decode
from befund.reports.status import CAUSES, MAX_REPORT_CHARACTERS
from handlers.protocol import (
    Answer,
    Body,
    Fields,
    Refusal,
    describe,
    load,
    read_body,
    respond,
    wants_explanation,
)

# JSON may spend six bytes on a character.
_MAX_BODY_BYTES = 6 * MAX_REPORT_CHARACTERS + 1024
_HTTP_STATUS = {
    Status.EMPTY: HTTPStatus.BAD_REQUEST,
    Status.UNREADABLE: HTTPStatus.BAD_REQUEST,
    Status.TOO_LONG: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
}


def handle(batch: list[Fields] | None, context: Context) -> list[bytes] | None:
    """TorchServe calls this once without a batch, to load the model."""
    labeler = load(Labeler, context)
    if batch is None:
        return None
    texts: dict[int, str] = {}
    answers: dict[int, Answer] = {}
    for index, fields in enumerate(batch):
        try:
            texts[index] = _report_in(read_body(fields, context, index))
        except Refusal as refusal:
            answers[index] = refusal
    for evidence in (False, True):
        own = [index for index in texts if wants_explanation(context, index) == evidence]
        results = labeler.label_many([texts[index] for index in own], evidence=evidence)
        for index, result in zip(own, results, strict=True):
            answers[index] = _answer(labeler, texts[index], result)
    return [respond(context, index, answers[index]) for index in range(len(batch))]


def _report_in(body: Body) -> str:
    if len(body.data) > _MAX_BODY_BYTES:
        raise _refusal(Status.TOO_LONG)
    try:
        text = body.data.decode(body.charset) if body.charset else decode(body.data)
    except (ValueError, LookupError):
        raise Refusal(
            HTTPStatus.BAD_REQUEST,
            Status.UNREADABLE,
            "The body is not text in the declared charset.",
        ) from None
    text = text.removeprefix("\ufeff")
    looks_like_json = text.lstrip().startswith(("{", '["', "[{"))
    if looks_like_json or (body.media_type == "application/json" and text.strip()):
        return _report_in_json(text)
    return text


def _report_in_json(text: str) -> str:
    try:
        value = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        raise Refusal(HTTPStatus.BAD_REQUEST, "bad_json", "The body is not valid JSON.") from None
    report = value.get("text") if isinstance(value, dict) else value
    if not isinstance(report, str):
        raise Refusal(HTTPStatus.BAD_REQUEST, "bad_json", 'Send one report as {"text": "..."}.')
    return report


def _refusal(status: Status) -> Refusal:
    code = _HTTP_STATUS.get(status, HTTPStatus.UNPROCESSABLE_ENTITY)
    return Refusal(code, status, CAUSES[status])


def _answer(labeler: Labeler, text: str, result: LabelledReport) -> Answer:
    if result.status is not Status.OK:
        return _refusal(result.status)
    labels: dict[str, dict[str, object]] = {
        name: {
            "state": state,
            "probabilities": {s: round(p, 6) for s, p in result.probabilities[name].items()},
        }
        for name, state in result.labels.items()
    }
    for name, span in result.evidence.items():
        sentence = text[span.start : span.end]
        labels[name]["evidence"] = {"start": span.start, "end": span.end, "text": sentence}
    return {"labels": labels, "model": describe(labeler)}
