"""Find the text, id, patient and image columns by their usual German and English names."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from befund.errors import BefundError
from befund.reports.spelling import fold

# Within a role, an earlier group wins over a later one; two names from one group are ambiguous.
_TEXT = (
    "text report reports reporttext befund befunde befundtext befundbericht bericht berichtstext "
    "freitext volltext findings finding roentgenbefund thoraxbefund befundbeschreibung",
    "beschreibung befundung inhalt dokument content",
)
_IMPRESSION = (
    "beurteilung beurteilungstext ergebnis impression "
    "reportimpression zusammenfassung fazit conclusion",
)
_ID = (
    "id",
    "reportid befundid befundnr befundnummer berichtid berichtsnr berichtsnummer dokumentid",
    "accession accessionnumber accessionno accessionnr studyid examid untersuchungsid "
    "untersuchungsnr untersuchungsnummer auftragsnr auftragsnummer auftragsid",
    "uid nr nummer lfdnr",
)
_PATIENT = (
    "patientid patientenid patid pid patientnr patientennr patientennummer patnr patientnumber "
    "subjectid mrn pseudonym",
    "patient subject",
)
_IMAGE = (
    "image images imagepath imagefile imageindex path filepath file filename bild bildpfad "
    "bilddatei pfad datei dateiname dateipfad dicom dicompath",
)
_NO_NAME = re.compile(r"^\d{1,4}[./-]\d{1,2}[./-]\d{1,4}")


def key(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", fold(name))


@dataclass(frozen=True)
class ColumnChoice:
    """The columns that the user named. The others are found by their usual names."""

    text: Sequence[str] = ()
    id: str | None = None
    patient: str | None = None
    image: str | None = None

    def is_header(self, cells: Sequence[str]) -> bool:
        return _holds_any(cells, list(map(key, self.text)) or _TEXT + _IMPRESSION)

    def is_image_header(self, cells: Sequence[str]) -> bool:
        return _holds_any(cells, [key(self.image)] if self.image else _IMAGE)

    def image_column(self, header: Sequence[str]) -> int | None:
        return _find(header, self.image, _IMAGE, "--image-column")

    def text_columns(self, header: Sequence[str]) -> list[int]:
        """Findings and impression both count, so both are read where they stand apart."""
        option = "--text-column"
        if self.text:
            found = [_find(header, name, (), option) for name in self.text]
        else:
            found = [_find(header, None, usual, option) for usual in (_TEXT, _IMPRESSION)]
        return [index for index in found if index is not None]

    def id_column(self, header: Sequence[str]) -> int | None:
        return _find(header, self.id, _ID, "--id-column")

    def patient_column(self, header: Sequence[str]) -> int | None:
        return _find(header, self.patient, _PATIENT, "--patient-column")


def _holds_any(cells: Sequence[str], groups: Sequence[str]) -> bool:
    names = {name for group in groups for name in group.split()}
    # A row with a date, or with a number in its first cell, is a title or data.
    if (
        any(len(cell) > 200 or _NO_NAME.search(cell) for cell in cells)
        or "".join(cells[:1]).isdigit()
    ):
        return False
    return any(key(cell) in names for cell in cells)


def _find(
    header: Sequence[str], named: str | None, usual: Sequence[str], option: str
) -> int | None:
    groups: list[Collection[str]] = [[key(named)]] if named else [g.split() for g in usual]
    for group in groups:
        found = [index for index, name in enumerate(header) if key(name) in group]
        if len(found) > 1:
            names = " and ".join(repr(header[index]) for index in found)
            raise BefundError(f"The columns {names} both fit. Choose one with {option}.")
        if found:
            return found[0]
    if named:
        raise BefundError(f"There is no column {named!r} ({option}). There are: {list(header)}.")
    return None
