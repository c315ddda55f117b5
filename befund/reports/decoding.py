"""Turn bytes into text."""

import charset_normalizer

from befund.errors import BefundError


def encoding_of(data: bytes) -> str:
    match = charset_normalizer.from_bytes(
        data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0, preemptive_behaviour=False
    ).best()
    if match is None:
        raise BefundError("The text is not UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return match.encoding


def decode(data: bytes) -> str:
    return data.decode(encoding_of(data)).removeprefix("\ufeff")
