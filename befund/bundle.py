"""The bundle: a folder that fully defines a model."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from pydantic import Field, StringConstraints, ValidationError

from befund.cards import Card, Record
from befund.errors import BefundError, describe_invalid
from befund.labels import State

FORMAT_VERSION = 1
MANIFEST_FILE = "bundle.json"
GRAPH_FILE = "model.onnx"
# The PyTorch weights, for benchmarks and another export. Archives leave them out.
CHECKPOINT_FOLDER = "checkpoint"
TOKENIZER_FILE = "tokenizer.json"
KNOWN_IMAGE_FILE = "known.png"
SHIPPED_LABELER = Path(__file__).parent / "shipped" / "report-labeler"
LABELER_NAME = "report-labeler"
CLASSIFIER_NAME = "cxr-classifier"

# Names and versions become file names and parts of TorchServe's URLs.
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"
Name = Annotated[str, StringConstraints(pattern=NAME_PATTERN)]


class KnownAnswer(Record):
    """An invented report and the labels that this model gave it on export."""

    text: str
    labels: dict[str, State]


class KnownScores(Record):
    """The probabilities that this model gave the bundle's drawn film on export."""

    probabilities: dict[str, float]

    def match(self, found: Mapping[str, float]) -> bool:
        # Another processor rounds differently, and a GPU computes in float16.
        return all(abs(found[name] - known) <= 0.01 for name, known in self.probabilities.items())


class Manifest(Record):
    format_version: int = FORMAT_VERSION
    name: Name
    version: Name
    card: Card
    known_answers: tuple[KnownAnswer | KnownScores, ...] = ()
    checksums: dict[str, str]
    checkpoint_checksums: dict[str, str] = Field(default_factory=dict)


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
    except ValueError, KeyError, TypeError, RecursionError:
        raise BefundError(f"{source} is damaged: {MANIFEST_FILE} cannot be read.") from None


def open_bundle(folder: Path) -> Manifest:
    """Read a bundle's manifest, and check every file against it."""
    if not (folder / MANIFEST_FILE).is_file():
        raise BefundError(
            f"{folder} is not a bundle: it has no {MANIFEST_FILE}. "
            "`befund export` makes one from a training run."
        )
    manifest = parse_manifest((folder / MANIFEST_FILE).read_bytes(), folder)
    _check_files(folder, manifest.checksums)
    return manifest


def checkpoint_of(folder: Path) -> Path:
    """The bundle's PyTorch checkpoint, checked."""
    checksums = open_bundle(folder).checkpoint_checksums
    if not checksums or not (folder / CHECKPOINT_FOLDER).is_dir():
        raise BefundError(f"{folder} has no {CHECKPOINT_FOLDER} folder with its PyTorch weights.")
    _check_files(folder / CHECKPOINT_FOLDER, checksums)
    return folder / CHECKPOINT_FOLDER


def _check_files(folder: Path, checksums: dict[str, str]) -> None:
    for name, expected in checksums.items():
        if not (folder / name).is_file() or checksum(folder / name) != expected:
            raise BefundError(f"{folder} is damaged: {name} is missing or fails its checksum.")


def write_manifest(folder: Path, manifest: Manifest) -> None:
    (folder / MANIFEST_FILE).write_text(manifest.model_dump_json(indent=2) + "\n", "utf-8")


def seal(folder: Path, name: str, version: str, card: Card) -> Manifest:
    """Write the manifest for the files that the folder holds."""
    manifest = Manifest(
        name=name,
        version=version,
        card=card,
        checksums=_checksums_in(folder),
        checkpoint_checksums=_checksums_in(folder / CHECKPOINT_FOLDER),
    )
    write_manifest(folder, manifest)
    return manifest


def _checksums_in(folder: Path) -> dict[str, str]:
    return {path.name: checksum(path) for path in sorted(folder.glob("*")) if path.is_file()}
