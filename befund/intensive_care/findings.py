"""Turn a report and its CheXpert labels into the intensive-care findings."""

from pathlib import Path

from befund.reports.report import Report
from befund.results import LabelledReport


class IntensiveCare:
    def __init__(self, extra_phrases: Path | None = None) -> None:
        raise NotImplementedError

    def label(self, report: Report, chexpert: LabelledReport, evidence: bool) -> LabelledReport:
        raise NotImplementedError
