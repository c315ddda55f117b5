"""Whether a text could be labelled, and if not, why."""

import re
from enum import StrEnum

MAX_REPORT_CHARACTERS = 100_000


class Status(StrEnum):
    OK = "ok"
    EMPTY = "empty"
    TOO_LONG = "too_long"
    UNREADABLE = "unreadable"
    NOT_GERMAN = "not_german"
    NOT_CHEST = "not_chest"
    NO_STATEMENT = "no_statement"
    BAD_ROW = "bad_row"


CAUSES = {
    Status.EMPTY: "The report is empty.",
    Status.TOO_LONG: f"The report is longer than {MAX_REPORT_CHARACTERS:,} characters.",
    Status.UNREADABLE: "The report holds binary data, RTF or wrongly decoded characters.",
    Status.NOT_GERMAN: "The report is not in German.",
    Status.NOT_CHEST: "The report describes another part of the body.",
    Status.NO_STATEMENT: "The text states nothing about a chest examination.",
    Status.BAD_ROW: "The row does not fit the table's columns.",
}

_GARBLED = re.compile(
    "|".join(
        [
            r"[\x00-\x08\x0e-\x19\x1b\x80-\x84\x86-\x9f\ufffd\ud800-\udfff]|\{\\rtf",
            # Umlauts read in the wrong code page, or lost as question marks.
            r"Ã[¤¶¼Ÿ„–œ]|[a-z][ÃŸ]|gr[š”]|gro[§á]|[mM][Š„][§á]|auff[Š„]",
            r"(?i:gr\?\?|erg\?+ss|auff\?+ll|bel\?+ft|m\?\?ig|\?dem\w*\.|gro\?[.,])",
            # Unicode normalisation takes quadratic time on a run of combining marks.
            r"[^\x00-\u02ff\u2000-\u20cf\u2100-\u2bff]{200}",
        ]
    )
)


def check_text(text: str) -> Status:
    """The checks that hold in any language."""
    if len(text) > MAX_REPORT_CHARACTERS:
        return Status.TOO_LONG
    if _GARBLED.search(text):
        return Status.UNREADABLE
    return Status.OK if any(character.isalnum() for character in text) else Status.EMPTY
