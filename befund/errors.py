"""The error that users are meant to read."""

from pydantic import ValidationError


class BefundError(Exception):
    """A fault in the input or the set-up. The message names the cause and holds no patient data."""


class GpuError(BefundError):
    """The GPU is missing or has failed. The input is not the cause."""


def describe_invalid(error: ValidationError) -> str:
    """Name each invalid field, without pydantic's echo of the input."""
    return "; ".join(
        ": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"]]))
        for fault in error.errors()
    )
