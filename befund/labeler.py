"""The one way from report text to labels, for the command, the Python API and the server."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from importlib.metadata import version
from itertools import islice
from pathlib import Path

from befund.bundle import SHIPPED_LABELER, open_bundle
from befund.cards import DEMO_NOTICE
from befund.errors import BefundError
from befund.labels import State
from befund.neural.labeler import NeuralLabeler
from befund.reports.report import Report
from befund.reports.screening import describes_chest, screen
from befund.reports.status import Status, check_text
from befund.results import LabelledReport
from befund.rules import RuleLabeler
from befund.runtime import Device, Placement

RULES = "rules"
CHUNK_SIZE = 1024


class Labeler:
    """Reads German chest X-ray reports into labels.

    `model` is a bundle folder, "rules", or None for the shipped labeler. `phrases` is a folder of
    phrase files that extend the rules.
    """

    is_demo = False
    _label_reports: Callable[[Sequence[Report]], list[LabelledReport]]

    def __init__(
        self,
        model: str | Path | None = None,
        *,
        device: str = Device.AUTO,
        gpu_index: int = 0,
        threads: int = 0,
        phrases: str | Path | None = None,
    ) -> None:
        placement = Placement(Device.named(device), gpu_index, threads)
        if model == RULES:
            if device == Device.CUDA:
                raise BefundError("CUDA was asked for, but the rules run on the CPU only.")
            self._use_rules(RuleLabeler(Path(phrases) if phrases else None))
        elif phrases:
            raise BefundError("Phrase files extend the rules only. Choose the model 'rules'.")
        else:
            self._use_bundle(SHIPPED_LABELER if model is None else Path(model), placement)

    def _use_rules(self, rules: RuleLabeler) -> None:
        self.name, self.version, self.device = RULES, version("befund"), Device.CPU
        self.label_set = rules.label_set
        self._label_reports = lambda reports: [
            LabelledReport(rules.label(report.findings)) for report in reports
        ]

    def _use_bundle(self, folder: Path, placement: Placement) -> None:
        manifest = open_bundle(folder)
        if manifest.card.kind != "labeler":
            raise BefundError(f"{folder} is an image classifier, not a labeler.")
        self.is_demo = manifest.card.demo
        neural = NeuralLabeler.from_bundle(folder, manifest.card, placement)
        self.name, self.version, self.device = manifest.name, manifest.version, neural.device
        self.label_set = neural.label_set
        self._label_reports = neural.label_reports

    def label(self, text: str) -> LabelledReport:
        return next(self.label_many([text]))

    def label_many(self, texts: Iterable[str]) -> Iterator[LabelledReport]:
        """One result a text, in order. Texts are taken in chunks, so any number will do."""
        if isinstance(texts, str):
            raise TypeError("label_many takes several texts. Use label for one.")
        results = self._label_in_chunks(iter(texts))
        return (replace(r, notice=DEMO_NOTICE) for r in results) if self.is_demo else results

    def _label_in_chunks(self, remaining: Iterator[str]) -> Iterator[LabelledReport]:
        while chunk := [Report(_as_text(text)) for text in islice(remaining, CHUNK_SIZE)]:
            statuses = [_status_of(report.text) for report in chunk]
            readable = [r for r, status in zip(chunk, statuses, strict=True) if status is Status.OK]
            results = iter(self._label_reports(readable))
            for report, status in zip(chunk, statuses, strict=True):
                if status is Status.OK:
                    yield self._without_false_reassurance(report, next(results))
                else:
                    yield self.unlabelled(status)

    def unlabelled(self, status: Status) -> LabelledReport:
        return LabelledReport(dict.fromkeys(self.label_set.classes, State.BLANK), status)

    def _without_false_reassurance(self, report: Report, result: LabelledReport) -> LabelledReport:
        normal = self.label_set.normal_class
        mentioned = any(s is not State.BLANK for name, s in result.labels.items() if name != normal)
        if not mentioned and not describes_chest(report.findings):
            return self.unlabelled(Status.NO_STATEMENT)
        if normal and result.labels[normal] is State.POSITIVE:
            # No single passage decides it: all of them do.
            result.evidence.pop(normal, None)
            if self.label_set.rules_out_normal(result.labels):
                result.labels[normal] = State.BLANK
                if result.probabilities:
                    result.probabilities[normal] = {State.BLANK: 1.0, State.POSITIVE: 0.0}
        return result


def _as_text(text: object) -> str:
    if isinstance(text, str):
        return text
    # None and NaN are how data frames hold an empty cell.
    if text is None or (isinstance(text, float) and text != text):
        return ""
    raise TypeError(f"A report must be a str, not {type(text).__name__}.")


def _status_of(text: str) -> Status:
    status = check_text(text)
    return screen(text) if status is Status.OK else status
