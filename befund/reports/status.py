"""Whether a text could be labelled, and if not, why."""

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


CAUSES = {
    Status.EMPTY: "The report is empty.",
    Status.TOO_LONG: f"The report is longer than {MAX_REPORT_CHARACTERS:,} characters.",
    Status.UNREADABLE: "The report holds binary data or wrongly decoded characters.",
    Status.NOT_GERMAN: "The report is not in German.",
    Status.NOT_CHEST: "The report describes another part of the body.",
    Status.NO_STATEMENT: "The text states nothing about a chest examination.",
}
