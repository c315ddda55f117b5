"""The columns of a label table: befund's own, or those of the tools that it replaces."""

import json
from dataclasses import dataclass
from enum import StrEnum

from befund.errors import BefundError
from befund.labels import CHEXPERT, CHEXPERT_VALUES, LabelSet
from befund.results import LabelledReport
from befund.tables.writing import Cell, Schema


class Format(StrEnum):
    BEFUND = "befund"
    CHEXPERT = "chexpert"
    CHEXBERT = "chexbert"


_TEXT_COLUMNS = {Format.CHEXPERT: "Reports", Format.CHEXBERT: "Report Impression"}
_CHEXBERT_CLASSES = (
    "Enlarged Cardiomediastinum",
    "Cardiomegaly",
    "Lung Opacity",
    "Lung Lesion",
    "Edema",
    "Consolidation",
    "Pneumonia",
    "Atelectasis",
    "Pneumothorax",
    "Pleural Effusion",
    "Pleural Other",
    "Fracture",
    "Support Devices",
    "No Finding",
)


@dataclass(frozen=True)
class Layout:
    label_set: LabelSet
    format: Format = Format.BEFUND
    text: bool = False
    evidence: bool = False

    def __post_init__(self) -> None:
        if self.format is not Format.BEFUND and self.label_set.classes != CHEXPERT.classes:
            raise BefundError(f"The {self.format} format needs a labeler with CheXpert's classes.")
        if self.format is not Format.BEFUND and self.evidence:
            raise BefundError(f"The {self.format} format has no column for evidence.")

    @property
    def classes(self) -> tuple[str, ...]:
        return _CHEXBERT_CLASSES if self.format is Format.CHEXBERT else self.label_set.classes

    @property
    def text_column(self) -> str | None:
        return _TEXT_COLUMNS.get(self.format, "text" if self.text else None)

    @property
    def schema(self) -> Schema:
        classes = dict.fromkeys(self.classes, float)
        if self.format is not Format.BEFUND:
            return {_TEXT_COLUMNS[self.format]: str, **classes}
        extras = ["text"] * self.text + ["evidence"] * self.evidence
        return {"id": str, **classes, "status": str, **dict.fromkeys(extras, str)}

    def row(self, report_id: str, text: str, result: LabelledReport) -> list[Cell]:
        values = [CHEXPERT_VALUES[result.labels[name]] for name in self.classes]
        if self.format is not Format.BEFUND:
            return [text, *values]
        row: list[Cell] = [report_id, *values, result.status.value]
        if self.text:
            row.append(text)
        if self.evidence:
            spans = {name: [span.start, span.end] for name, span in result.evidence.items()}
            row.append(json.dumps(spans))
        return row
