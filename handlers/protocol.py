"""TorchServe's side of a request and its answer."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from email.message import Message
from functools import lru_cache
from http import HTTPStatus
from typing import Any

from ts.context import Context

from handlers import PROBE_HEADER

Fields = Mapping[str, bytes | bytearray]
_FORM = "application/x-www-form-urlencoded"
_ENCODER = json.JSONEncoder(allow_nan=False, check_circular=False, separators=(",", ":"))


@dataclass(frozen=True, slots=True)
class Request:
    data: bytes
    media_type: str
    charset: str | None
    explain: bool = False
    label_set: str | None = None
    is_probe: bool = False


@dataclass(frozen=True, slots=True)
class Answer:
    # A JSON object or a PNG file.
    content: dict[str, Any] | bytes
    # What was predicted for each class, for the metrics.
    states: Mapping[str, str]
    label_set: str


class Refusal(Exception):
    """One request's own error. It is returned, since raising it would fail the whole batch."""

    def __init__(self, status: HTTPStatus, cause: str, message: str) -> None:
        super().__init__(message)
        self.status, self.cause = status, cause


def read_request(fields: Fields, sent_headers: Mapping[str, object]) -> Request | Refusal:
    """The body is the request's own, or the one field of its form."""
    # TorchServe puts a dictionary for each field among the headers.
    headers = {name.lower(): v for name, v in sent_headers.items() if isinstance(v, str)}
    media_type, charset = _declared_type(headers.get("content-type", "application/octet-stream"))
    filled = [value for value in fields.values() if value]
    # curl's -d declares a form, which TorchServe drops or cuts up at each "=" and "&".
    if (media_type == _FORM and set(fields) not in ({"text"}, {"data"})) or len(filled) > 1:
        return Refusal(
            HTTPStatus.UNSUPPORTED_MEDIA_TYPE,
            "form",
            "The request is empty, or came as a form. Send one item as the body, with a "
            "Content-Type header such as text/plain or application/dicom.",
        )
    data = filled[0] if filled else b""
    if not isinstance(data, bytes | bytearray):
        return Refusal(
            HTTPStatus.INTERNAL_SERVER_ERROR,
            "configuration",
            "Start TorchServe with befund's config.properties (decode_input_request=false).",
        )
    return Request(
        bytes(data),
        media_type,
        charset,
        # TorchServe sets this header for a request to /explanations.
        explain=headers.get("explain") == "True",
        label_set=headers.get("label-set"),
        is_probe=PROBE_HEADER.lower() in headers,
    )


@lru_cache(maxsize=64)
def _declared_type(header: str) -> tuple[str, str | None]:
    declared = Message()
    declared["content-type"] = header
    charset = declared.get_param("charset")
    # A tuple is mail's way to encode a parameter, which HTTP does not have.
    return declared.get_content_type(), charset if isinstance(charset, str) else None


def respond(
    context: Context, index: int, outcome: Answer | Refusal, model: Mapping[str, Any]
) -> bytes:
    """Every response names the model."""
    if isinstance(outcome, Refusal):
        context.set_response_status(outcome.status.value, outcome.status.phrase, index)
        content = {"code": outcome.status.value, "type": outcome.cause, "message": str(outcome)}
    elif isinstance(outcome.content, bytes):
        context.set_response_content_type(index, "image/png")
        context.set_response_header(index, "Model-Name", model["name"])
        context.set_response_header(index, "Model-Version", model["version"])
        return outcome.content
    else:
        content = outcome.content
    context.set_response_content_type(index, "application/json")
    return _ENCODER.encode({**content, "model": model}).encode() + b"\n"
