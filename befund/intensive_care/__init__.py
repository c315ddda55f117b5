"""The six intensive-care findings, from any CheXpert labeler."""

from befund.intensive_care.findings import IntensiveCare

__all__ = ["IntensiveCare"]
