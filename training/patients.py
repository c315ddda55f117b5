"""Find out whose report or image a row is."""

import re
from collections.abc import Collection, Sequence

from befund.errors import BefundError
from befund.tables.columns import ColumnChoice, key
from befund.tables.sources import Row
from training.splits import patient_key

NO_PATIENT_COLUMN = "none"
# What databases, data frames and spreadsheets write for a missing value, as column keys.
_MISSING = frozenset({"", "na", "nan", "nv", "null", "none", "unbekannt", "unknown"})
_SPREADSHEET_ERROR = re.compile(r"#\D+0?[!?]")


def find_patient_column(
    header: Sequence[str], used_columns: Collection[int | None], choice: ColumnChoice
) -> int | None:
    """None if the table has no patient ids. An unknown column might hold them, so ask then."""
    if choice.patient == NO_PATIENT_COLUMN:
        return None
    column = choice.patient_column(header)
    unknown = [name for index, name in enumerate(header) if name and index not in used_columns]
    if column is None and unknown:
        raise BefundError(
            f"Splits must not share a patient, and it is unclear whether one of {unknown} holds "
            f"the patient. Name it with --patient-column, or give `--patient-column "
            f"{NO_PATIENT_COLUMN}` if every row is another patient."
        )
    return column


def names_a_patient(cell: str) -> bool:
    return key(cell) not in _MISSING and not _SPREADSHEET_ERROR.fullmatch(cell.strip())


def patient_in(row: Row, column: int) -> str:
    if not names_a_patient(row[column]):
        raise BefundError(f"Row {row.number} has no patient, and splits must not share one.")
    return patient_key(row[column])
