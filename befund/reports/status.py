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

# Apart, since a pattern that starts with one character or class is searched many times as fast.
_GARBLED = re.compile(r"[\x00-\x08\x0e-\x19\x1b\x80-\x84\x86-\x9f\ufffd\ud800-\udfff]")
_RTF = "{\\rtf"
# Umlauts read in the wrong code page.
_WRONG_CODE_PAGE = re.compile(r"Ã[¤¶¼Ÿ„–œ]|[a-z][ÃŸ]|gr[š”]|gro[§á]|[mM][Š„][§á]|auff[Š„]")
_LOST_UMLAUT = re.compile(r"(?i)gr\?\?|erg\?+ss|auff\?+ll|bel\?+ft|m\?\?ig|\?dem\w*\.|gro\?[.,]")
# Unicode normalisation takes quadratic time on a run of combining marks.
_RUN_OF_MARKS = re.compile(r"[^\x00-\u02ff\u2000-\u20cf\u2100-\u2bff]{200}")


def check_text(text: str) -> Status:
    """The checks that hold in any language."""
    if len(text) > MAX_REPORT_CHARACTERS:
        return Status.TOO_LONG
    if _is_garbled(text):
        return Status.UNREADABLE
    return Status.OK if any(character.isalnum() for character in text) else Status.EMPTY


def _is_garbled(text: str) -> bool:
    return bool(
        _GARBLED.search(text)
        or _RTF in text
        or ("?" in text and _LOST_UMLAUT.search(text))
        or (any(sign in text for sign in "ÃŸš”§áŠ„") and _WRONG_CODE_PAGE.search(text))
        or _RUN_OF_MARKS.search(text)
    )
