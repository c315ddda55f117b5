"""A model is ready when it has given a known answer. /ping says Healthy long before that."""

import json
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any, Self

from befund.bundle import KNOWN_IMAGE_FILE, KnownAnswer, Manifest
from befund.errors import BefundError
from export.archive import read_archive, read_from_archive

_SECONDS_PER_TRY = 5
# Another processor or a GPU rounds differently.
_TOLERANCE = 0.005


@dataclass(frozen=True)
class Probe:
    """The request whose answer an archive knows."""

    manifest: Manifest
    body: bytes
    media_type: str

    @classmethod
    def of(cls, archive: Path) -> Self:
        manifest = read_archive(archive)
        known = manifest.known_answers[0]
        if isinstance(known, KnownAnswer):
            return cls(manifest, known.text.encode(), "text/plain")
        return cls(manifest, read_from_archive(archive, KNOWN_IMAGE_FILE), "image/png")

    def answering_device(self, port: int, token: str) -> str | None:
        """None while the model does not answer. A wrong answer is an error."""
        # Not urllib, which would hand the token to a proxy named in the environment.
        connection = HTTPConnection("127.0.0.1", port, timeout=_SECONDS_PER_TRY)
        headers = {"Authorization": f"Bearer {token}", "Content-Type": self.media_type}
        try:
            connection.request("POST", f"/predictions/{self.manifest.name}", self.body, headers)
            response = connection.getresponse()
            if response.status != HTTPStatus.OK:
                return None
            answer = json.load(response)
        except (OSError, HTTPException):
            return None
        finally:
            connection.close()
        if not self._is_right(answer):
            raise BefundError(f"{self.manifest.name} does not give the answer it gave on export.")
        return str(answer["model"]["device"])

    def _is_right(self, answer: dict[str, Any]) -> bool:
        known = self.manifest.known_answers[0]
        if isinstance(known, KnownAnswer):
            return {
                name: label["state"] for name, label in answer["labels"].items()
            } == known.labels
        return all(
            abs(answer["findings"][name]["probability"] - expected) <= _TOLERANCE
            for name, expected in known.probabilities.items()
        )
