"""TorchServe's side of a request and its answer."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from email.message import Message
from http import HTTPStatus
from pathlib import Path
from typing import Any

from ts.context import Context

from befund.runtime import Device, Placement
from handlers import BUNDLE_FOLDER

Fields = Mapping[str, bytes | bytearray]
_FORM = "application/x-www-form-urlencoded"


class Refusal(Exception):
    """One request's own error. It is returned, since raising it would fail the whole batch."""

    def __init__(self, status: HTTPStatus, cause: str, message: str) -> None:
        super().__init__(message)
        self.status, self.cause = status, cause


@dataclass(frozen=True)
class Body:
    data: bytes
    media_type: str
    charset: str | None


def bundle_folder(context: Context) -> Path:
    return Path(context.system_properties["model_dir"]) / BUNDLE_FOLDER


def placement(context: Context) -> Placement:
    device = Device(os.environ.get("BEFUND_DEVICE", Device.AUTO))
    return Placement(device, gpu_index=context.system_properties["gpu_id"] or 0)


def read_body(fields: Fields, context: Context, index: int) -> Body:
    """The request's body, or the one field of its form."""
    headers = {name.lower(): value for name, value in context.get_all_request_header(index).items()}
    declared = Message()
    declared["content-type"] = headers.get("content-type", "application/octet-stream")
    filled = {name: value for name, value in fields.items() if value}
    # curl's -d declares a form, which TorchServe drops or cuts up at each "=" and "&".
    is_mangled = declared.get_content_type() == _FORM and set(fields) not in ({"text"}, {"data"})
    if is_mangled or len(filled) > 1:
        raise Refusal(
            HTTPStatus.UNSUPPORTED_MEDIA_TYPE,
            "form",
            "The request is empty, or came as a form. Send one item as the body, with a "
            "Content-Type header such as text/plain or application/json.",
        )
    data = next(iter(filled.values()), b"")
    if not isinstance(data, bytes | bytearray):
        raise Refusal(
            HTTPStatus.INTERNAL_SERVER_ERROR,
            "configuration",
            "Start TorchServe with befund's config.properties (decode_input_request=false).",
        )
    return Body(bytes(data), declared.get_content_type(), declared.get_content_charset())


def respond(context: Context, index: int, answer: dict[str, Any] | Refusal) -> bytes:
    if isinstance(answer, Refusal):
        context.set_response_status(answer.status.value, answer.status.phrase, index)
        answer = {"code": answer.status.value, "type": answer.cause, "message": str(answer)}
    context.set_response_content_type(index, "application/json")
    return json.dumps(answer, allow_nan=False).encode() + b"\n"
