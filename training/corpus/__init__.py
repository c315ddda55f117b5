"""The invented training sentences. README.md gives their format."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from befund.errors import BefundError
from befund.labels import CHEXPERT, State, strongest
from befund.rules.phrase_files import OTHER

CLASS_CODES = {
    "atelectasis": "Atelectasis",
    "heart": "Cardiomegaly",
    "consolidation": "Consolidation",
    "edema": "Edema",
    "mediastinum": "Enlarged Cardiomediastinum",
    "fracture": "Fracture",
    "lesion": "Lung Lesion",
    "opacity": "Lung Opacity",
    "effusion": "Pleural Effusion",
    "pleura": "Pleural Other",
    "pneumonia": "Pneumonia",
    "ptx": "Pneumothorax",
    "device": "Support Devices",
    "other": OTHER,
}
_STATE_CODES = {"+": State.POSITIVE, "-": State.NEGATIVE, "?": State.UNCERTAIN}
_CODES_WITHOUT_CLASS = ("none", "cvc:regular", "cvc:misplaced")


@dataclass(frozen=True, slots=True)
class Passage:
    text: str
    states: Mapping[str, State]
    is_context: bool = False


def read_corpus(folder: Path = Path(__file__).parent) -> list[Passage]:
    passages = []
    for path in sorted(folder.glob("*.txt")):
        kind = "[findings]"
        for number, line in enumerate(path.read_text("utf-8").splitlines(), 1):
            if line in ("[findings]", "[context]"):
                kind = line
            elif line.strip() and not line.startswith("#"):
                try:
                    text, codes = line.rsplit(" | ", 1)
                    passages.append(Passage(text, _states(codes.split()), kind == "[context]"))
                except ValueError, KeyError:
                    raise BefundError(f"{path.name}, line {number}: not `text | codes`.") from None
    return passages


def _states(codes: Iterable[str]) -> dict[str, State]:
    marked = ("other+" if c == "other" else c for c in codes if c not in _CODES_WITHOUT_CLASS)
    return {CLASS_CODES[code[:-1]]: _STATE_CODES[code[-1]] for code in marked}


def joined(passages: Iterable[Passage], separator: str) -> Passage:
    parts = list(passages)
    names = {name: None for part in parts for name in part.states}
    states = {n: strongest(part.states.get(n, State.BLANK) for part in parts) for n in names}
    return Passage(separator.join(part.text for part in parts), states)


def labels_of(passage: Passage) -> dict[str, State]:
    """All 14 classes. No Finding is positive where nothing in the passage rules it out."""
    labels = {name: passage.states.get(name, State.BLANK) for name in CHEXPERT.classes}
    has_other = passage.states.get(OTHER) in (State.POSITIVE, State.UNCERTAIN)
    if not has_other and not CHEXPERT.rules_out_normal(labels):
        labels["No Finding"] = State.POSITIVE
    return labels
