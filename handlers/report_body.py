"""Find the report in a request's body."""

import codecs
import json
import re
from http import HTTPStatus

from befund import Status
from befund.reports.decoding import decode
from befund.reports.status import CAUSES, MAX_REPORT_CHARACTERS
from handlers.protocol import Refusal, Request

# JSON may spend six bytes on a character.
_MAX_BODY_BYTES = 6 * MAX_REPORT_CHARACTERS + 1024
# Also behind a comment or a fence. Read as plain text, its escaped umlauts would hide findings.
_LOOKS_LIKE_JSON = re.compile(r'\A\s*(\{|\["|\[\{)|"text"\s*:\s*"')
_HTTP_STATUS = {
    Status.EMPTY: HTTPStatus.BAD_REQUEST,
    Status.UNREADABLE: HTTPStatus.BAD_REQUEST,
    Status.TOO_LONG: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
}
# Python has these codecs too. Some take quadratic time, and some warn with a part of the text.
_NO_CHARSETS = {"idna", "punycode", "raw-unicode-escape", "unicode-escape"}


def refusal_of(status: Status) -> Refusal:
    code = _HTTP_STATUS.get(status, HTTPStatus.UNPROCESSABLE_ENTITY)
    return Refusal(code, status, CAUSES[status])


def report_in(request: Request) -> str:
    """Raises Refusal."""
    if len(request.data) > _MAX_BODY_BYTES:
        raise refusal_of(Status.TOO_LONG)
    try:
        text = _decode(request.data, request.charset).removeprefix("\ufeff")
    except ValueError, LookupError:
        raise Refusal(
            HTTPStatus.BAD_REQUEST,
            Status.UNREADABLE,
            "The body is not text in the declared charset.",
        ) from None
    if _LOOKS_LIKE_JSON.search(text) or (request.media_type == "application/json" and text.strip()):
        return _report_in_json(text)
    return text


def _decode(data: bytes, charset: str | None) -> str:
    if not charset:
        return decode(data)
    if codecs.lookup(charset).name in _NO_CHARSETS:
        raise LookupError
    return data.decode(charset)


def _report_in_json(text: str) -> str:
    try:
        value = json.loads(text, strict=False)
    except ValueError, RecursionError:
        raise Refusal(HTTPStatus.BAD_REQUEST, "bad_json", "The body is not valid JSON.") from None
    report = value.get("text") if isinstance(value, dict) else value
    if not isinstance(report, str):
        raise Refusal(HTTPStatus.BAD_REQUEST, "bad_json", 'Send one report as {"text": "..."}.')
    return report
