"""TorchServe's side of a request and its answer."""

import json
import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass
from email.message import Message
from http import HTTPStatus
from pathlib import Path
from typing import Any, TypeVar, cast

from ts.context import Context

from befund import Classifier, Labeler
from befund.cards import DEMO_NOTICE
from befund.runtime import Device
from handlers import BUNDLE_FOLDER

Fields = Mapping[str, bytes | bytearray]
Model = TypeVar("Model", Labeler, Classifier)
# A worker serves one model.
_loaded: list[Labeler | Classifier] = []
_FORM = "application/x-www-form-urlencoded"


class Refusal(Exception):
    """One request's own error. It is returned, since raising it would fail the whole batch."""

    def __init__(self, status: HTTPStatus, cause: str, message: str) -> None:
        super().__init__(message)
        self.status, self.cause = status, cause


# A JSON object, a PNG file, or an error.
Answer = dict[str, Any] | bytes | Refusal


@dataclass(frozen=True)
class Body:
    data: bytes
    media_type: str
    charset: str | None


def load(kind: type[Model], context: Context) -> Model:
    """The archive's model, loaded on the first call."""
    if not _loaded:
        properties = context.system_properties
        model = kind(
            Path(properties["model_dir"]) / BUNDLE_FOLDER,
            device=os.environ.get("BEFUND_DEVICE", Device.AUTO),
            gpu_index=properties["gpu_id"] or 0,
        )
        logging.info("%s %s runs on %s", model.name, model.version, model.device)
        _loaded.append(model)
    return cast(Model, _loaded[0])


def describe(model: Labeler | Classifier) -> dict[str, Any]:
    described = {"name": model.name, "version": model.version, "device": model.device}
    return {**described, "demo": True, "notice": DEMO_NOTICE} if model.is_demo else described


def wants_explanation(context: Context, index: int) -> bool:
    """TorchServe sets this header for a request to /explanations."""
    return bool(context.get_request_header(index, "explain") == "True")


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
            "Content-Type header such as text/plain or application/dicom.",
        )
    data = next(iter(filled.values()), b"")
    if not isinstance(data, bytes | bytearray):
        raise Refusal(
            HTTPStatus.INTERNAL_SERVER_ERROR,
            "configuration",
            "Start TorchServe with befund's config.properties (decode_input_request=false).",
        )
    return Body(bytes(data), declared.get_content_type(), declared.get_content_charset())


def respond(context: Context, index: int, answer: Answer) -> bytes:
    if isinstance(answer, bytes):
        context.set_response_content_type(index, "image/png")
        return answer
    if isinstance(answer, Refusal):
        context.set_response_status(answer.status.value, answer.status.phrase, index)
        answer = {"code": answer.status.value, "type": answer.cause, "message": str(answer)}
    context.set_response_content_type(index, "application/json")
    return json.dumps(answer, allow_nan=False).encode() + b"\n"
