"""doccano's files for a text classification project, as version 1.8.4 reads and writes them."""

import json
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from befund.errors import BefundError, describe_invalid
from befund.labels import LabelSet, State
from befund.reports.decoding import decode
from training.annotation.folder import Item, token_of

# An export does not say whether anyone has seen a report, so the annotator says it with a label.
CHECKED = "Checked"
DATASET_FILE = "dataset.jsonl"
LABELS_FILE = "labels.json"
_LONGEST_LABEL = 100
_LARGEST_EXPORT = 500_000_000
_COLOURS = {State.POSITIVE: "#b71c1c", State.UNCERTAIN: "#8d6e00", State.NEGATIVE: "#0d47a1"}
_HOW_TO_EXPORT = "Export the dataset from doccano as JSONL, and give the zip or its .jsonl files."


def label_texts(label_set: LabelSet) -> dict[str, tuple[str, State]]:
    """Each label that an annotator can give, with its class and state."""
    labels: dict[str, tuple[str, State]] = {}
    for name in label_set.classes:
        states = [s for s in reversed(label_set.states_of(name)) if s is not label_set.unmentioned]
        labels |= {name if len(states) == 1 else f"{name}: {s}": (name, s) for s in states}
    for text, (name, _) in labels.items():
        # doccano trims a label's blanks.
        if text == CHECKED or len(text) > _LONGEST_LABEL or text != text.strip():
            raise BefundError(
                f"Rename the class {name!r}. A doccano label has at most {_LONGEST_LABEL} "
                f"characters and no blanks around it, and befund uses {CHECKED!r} itself."
            )
    return labels


def write_project(folder: Path, items: Sequence[Item], label_set: LabelSet) -> None:
    """Both files are ASCII, since doccano guesses the encoding."""
    labels = label_texts(label_set)
    definitions = [{"text": CHECKED, "suffix_key": "c", "background_color": "#1b5e20"}]
    definitions += [{"text": t, "background_color": _COLOURS[s]} for t, (_, s) in labels.items()]
    (folder / LABELS_FILE).write_text(json.dumps(definitions, indent=2))
    text_of = {label: text for text, label in labels.items()}
    with (folder / DATASET_FILE).open("w") as file:
        # A text that the test sample holds several times is annotated once.
        for token, item in {token_of(item.text): item for item in items}.items():
            given = [text_of[label] for label in item.pre_labels.items()]
            record = {"text": item.text, "label": given, "report": token, "reason": item.reason}
            file.write(json.dumps(record) + "\n")


class _Record(BaseModel):
    id: int | str = "?"
    report: str
    label: list[str]


class Answer(NamedTuple):
    """What one annotator's file holds of one report."""

    annotator: str
    doccano_id: str
    token: str
    labels: frozenset[str]


def read_export(path: Path) -> Iterator[Answer]:
    for name, content in _files(path):
        for number, line in enumerate(decode(content).split("\n"), 1):
            if not line.strip():
                continue
            try:
                record = _Record.model_validate_json(line)
            except ValidationError as error:
                raise BefundError(
                    f"{name}, line {number}, is no report of `befund annotate choose` in a text "
                    f"classification project ({describe_invalid(error)}). {_HOW_TO_EXPORT}"
                ) from None
            annotator = PurePosixPath(name).stem
            yield Answer(annotator, str(record.id), record.report, frozenset(record.label))


def _files(path: Path) -> Iterator[tuple[str, bytes]]:
    """The zip holds all.jsonl, or one file named after each member of the project."""
    if not path.is_file():
        raise BefundError(f"There is no such file. {_HOW_TO_EXPORT}")
    if path.suffix.lower() != ".zip":
        _check_size(path.stat().st_size)
        yield path.name, path.read_bytes()
        return
    try:
        with zipfile.ZipFile(path) as archive:
            members = [
                member
                for member in archive.infolist()
                if member.filename.endswith(".jsonl") and not member.filename.startswith("__MACOSX")
            ]
            if not members:
                raise BefundError(f"The zip holds no .jsonl file. {_HOW_TO_EXPORT}")
            _check_size(sum(member.file_size for member in members))
            for member in members:
                yield member.filename, archive.read(member)
    except zipfile.BadZipFile, zlib.error, RuntimeError:
        raise BefundError("The zip is cut off, damaged or encrypted. Download it again.") from None


def _check_size(size: int) -> None:
    if size > _LARGEST_EXPORT:
        raise BefundError(f"It holds more than {_LARGEST_EXPORT // 10**6} MB of text.")
