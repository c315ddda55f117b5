"""The annotation folder: its label set, and the reports of every round so far."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from befund.errors import BefundError
from befund.files import staged
from befund.labels import LabelSet, State, load_label_set
from befund.tables.writing import Rows, Schema, write_table

_LABEL_SET_FILE = "label-set.json"
_REPORTS_FILE = "reports.json"


@dataclass(frozen=True, slots=True)
class Item:
    """A report. `patient` is None if its table names no patients."""

    id: str
    patient: str | None
    text: str
    is_test: bool = False
    reason: str = ""
    pre_labels: dict[str, State] = field(default_factory=dict)


_ITEMS = TypeAdapter(list[Item])


def token_of(text: str) -> str:
    """What doccano knows a report by, so that it needs neither its id nor its patient."""
    return "r" + hashlib.sha256(text.encode()).hexdigest()[:16]


class AnnotationFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        names = (folder.name.removeprefix("round-") for folder in path.glob("round-*"))
        numbers = sorted(int(name) for name in names if name.isdecimal())
        self.rounds = [path / f"round-{number}" for number in numbers]
        self.next_round = path / f"round-{max(numbers, default=0) + 1}"
        self.items = [item for folder in self.rounds for item in _read_round(folder)]

    def check_started(self) -> None:
        if not self.rounds:
            raise BefundError(
                f"{self.path} holds no round of `befund annotate choose`. Name its folder with "
                "--folder."
            )

    @property
    def label_set(self) -> LabelSet:
        self.check_started()
        return load_label_set(self.rounds[0] / _LABEL_SET_FILE)

    @contextmanager
    def adding_round(self, items: Sequence[Item], label_set: LabelSet) -> Iterator[Path]:
        """Yield the round's folder, for further files."""
        with staged(self.next_round) as draft:
            draft.mkdir(mode=0o700)
            (draft / _LABEL_SET_FILE).write_text(label_set.model_dump_json(indent=2), "utf-8")
            (draft / _REPORTS_FILE).write_bytes(_ITEMS.dump_json(list(items), indent=2))
            yield draft
            for file in draft.iterdir():
                file.chmod(0o600)


def _read_round(folder: Path) -> list[Item]:
    try:
        return _ITEMS.validate_json((folder / _REPORTS_FILE).read_bytes())
    except FileNotFoundError, ValidationError:
        raise BefundError(
            f"{folder / _REPORTS_FILE} is missing or damaged. Restore it: it tells test reports "
            "from training reports."
        ) from None


def report_schema(has_patients: bool) -> Schema:
    return dict.fromkeys(["id", *["patient"] * has_patients, "text"], str)


def report_cells(item: Item) -> list[str]:
    return [cell for cell in (item.id, item.patient, item.text) if cell is not None]


def write_private_table(path: Path, schema: Schema, rows: Rows) -> None:
    with staged(path) as draft:
        write_table(draft, schema, rows)
        draft.chmod(0o600)
