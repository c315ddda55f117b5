"""A model is ready when it has given a known answer. /ping says Healthy long before that."""

from pathlib import Path
from typing import Any, Self

from pydantic import ConfigDict

from befund.bundle import KNOWN_IMAGE_FILE, KnownAnswer, KnownScores
from befund.cards import Record
from befund.errors import BefundError
from export.archive import read_archive, read_from_archive


class Probe(Record):
    """The request whose answer an archive knows."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    name: str
    version: str
    body: bytes
    media_type: str
    known: KnownAnswer | KnownScores

    @classmethod
    def of(cls, archive: Path) -> Self:
        manifest = read_archive(archive)
        if not manifest.known_answers:
            raise BefundError(f"{archive} has no known answer. Export its training run again.")
        known = manifest.known_answers[0]
        if isinstance(known, KnownAnswer):
            body, media_type = known.text.encode(), "text/plain"
        else:
            body, media_type = read_from_archive(archive, KNOWN_IMAGE_FILE), "image/png"
        name, version = manifest.name, manifest.version
        return cls(name=name, version=version, body=body, media_type=media_type, known=known)

    def check(self, answer: dict[str, Any]) -> None:
        if "message" in answer:
            raise BefundError(f"{self.name} {self.version} does not work: {answer['message']}")
        if isinstance(self.known, KnownAnswer):
            states = {name: label["state"] for name, label in answer["labels"].items()}
            is_right = states == self.known.labels
        else:
            is_right = self.known.match(
                {name: own["probability"] for name, own in answer["findings"].items()}
            )
        if not is_right:
            raise BefundError(
                f"{self.name} {self.version} does not give the answer it gave on export."
            )
