"""A model is ready when it has given a known answer. /ping says Healthy long before that."""

import json
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException

from befund.bundle import Manifest
from befund.errors import BefundError

_SECONDS_PER_TRY = 2


def known_answer_device(manifest: Manifest, port: int, token: str) -> str | None:
    """The device that the model answers on, or None as yet. A wrong answer is an error."""
    known = manifest.known_answers[0]
    # Not urllib, which would hand the token to a proxy named in the environment.
    connection = HTTPConnection("127.0.0.1", port, timeout=_SECONDS_PER_TRY)
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "text/plain; charset=utf-8"}
    try:
        connection.request("POST", f"/predictions/{manifest.name}", known.text.encode(), headers)
        response = connection.getresponse()
        if response.status != HTTPStatus.OK:
            return None
        answer = json.load(response)
    except (OSError, HTTPException):
        return None
    finally:
        connection.close()
    if {name: label["state"] for name, label in answer["labels"].items()} != known.labels:
        raise BefundError(f"{manifest.name} does not give the answer that it gave on export.")
    return str(answer["model"]["device"])
