"""Turn bytes into text."""

from bs4.dammit import UnicodeDammit


def _read(data: bytes) -> UnicodeDammit:
    # A fixed order, after any byte order mark. Statistical detectors misread some short reports.
    return UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"])


def encoding_of(data: bytes) -> str:
    return _read(data).original_encoding or "utf-8"


def decode(data: bytes) -> str:
    return _read(data).unicode_markup or ""
