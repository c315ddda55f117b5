"""The bundle: a folder that fully defines a model."""

import hashlib
import json
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from befund.errors import BefundError, describe_invalid
from befund.labels import LabelSet, State

FORMAT_VERSION = 1
MANIFEST_FILE = "bundle.json"
GRAPH_FILE = "model.onnx"
TOKENIZER_FILE = "tokenizer.json"
SHIPPED_LABELER = Path(__file__).parent / "shipped" / "report-labeler"
LABELER_NAME = "report-labeler"

# Names and versions become file names and parts of TorchServe's URLs.
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"
Name = Annotated[str, StringConstraints(pattern=NAME_PATTERN)]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Reading(Record):
    """How a report becomes the token windows that the encoder reads."""

    unit: Literal["report", "sentence"]
    max_tokens: int
    pad_id: int


class LabelerCard(Record):
    """What travels with a labeler's weights, from the checkpoint into the bundle."""

    kind: Literal["labeler"] = "labeler"
    label_set: LabelSet
    reading: Reading
    # What the heads read: the CLS state, or every token's.
    pooling: Literal["cls", "tokens"] = "cls"
    trained_on: str
    notice: str = "Validate this model on your own reports before you rely on it."
    # Scores by the data that they were measured on.
    quality: dict[str, dict[str, float]] = {}


class KnownAnswer(Record):
    """An invented report and the labels that this model gave it on export."""

    text: str
    labels: dict[str, State]


class Manifest(Record):
    format_version: int = FORMAT_VERSION
    name: Name
    version: Name
    card: LabelerCard
    known_answers: tuple[KnownAnswer, ...] = ()
    checksums: dict[str, str]


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def parse_manifest(data: bytes, source: Path) -> Manifest:
    try:
        fields = json.loads(data)
        if fields["format_version"] > FORMAT_VERSION:
            raise BefundError(
                f"{source} has bundle format {fields['format_version']}, and this befund reads "
                f"up to {FORMAT_VERSION}. Upgrade befund."
            )
        return Manifest.model_validate(fields)
    except ValidationError as error:
        raise BefundError(f"{source} is damaged: {describe_invalid(error)}") from None
    except (ValueError, KeyError, TypeError):
        raise BefundError(f"{source} is damaged: {MANIFEST_FILE} cannot be read.") from None


def open_bundle(folder: Path) -> Manifest:
    """Read a bundle's manifest, and check every file against it."""
    if not (folder / MANIFEST_FILE).is_file():
        raise BefundError(
            f"{folder} is not a bundle: it has no {MANIFEST_FILE}. "
            "`befund export` makes one from a training run."
        )
    manifest = parse_manifest((folder / MANIFEST_FILE).read_bytes(), folder)
    for name, expected in manifest.checksums.items():
        if not (folder / name).is_file() or checksum(folder / name) != expected:
            raise BefundError(f"{folder} is damaged: {name} is missing or fails its checksum.")
    return manifest


def write_manifest(folder: Path, manifest: Manifest) -> None:
    (folder / MANIFEST_FILE).write_text(manifest.model_dump_json(indent=2) + "\n", "utf-8")
