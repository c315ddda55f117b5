"""Reports in, a label table out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from befund.bundle import LABELER_NAME, SHIPPED_LABELER
from befund.errors import BefundError
from befund.jobs.job import Outcome, Worker, identify
from befund.labeler import RULES, Labeler
from befund.labels import LabelSet
from befund.reports.status import CAUSES, Status
from befund.results import LabelledReport
from befund.runtime import Device
from befund.tables.columns import ColumnChoice
from befund.tables.layouts import Format, Layout
from befund.tables.reports import ReportTable, errors_naming, read_reports

if TYPE_CHECKING:
    from befund.client import RemoteLabeler, Server


class ReportItem(NamedTuple):
    id: str
    text: str
    is_broken: bool


@dataclass(frozen=True)
class Labelling:
    # The input as the user named it, and the file that holds it. They differ for a pipe.
    source: Path
    path: Path
    columns: ColumnChoice
    # A bundle's folder, "rules", or None for the shipped labeler. On a server, the model's name.
    model: str | None
    label_set: LabelSet | None
    phrases: Path | None
    propagate: bool
    format: Format
    text: bool
    evidence: bool
    server: Server | None

    @property
    def settings(self) -> dict[str, str]:
        return {
            "input": "-" if str(self.source) == "-" else str(self.path),
            "--text-column": repr(list(self.columns.text)),
            "--id-column": repr(self.columns.id),
            "--label-set": self.label_set.model_dump_json() if self.label_set else "",
            "--propagate": repr(self.propagate),
            "--format": self.format.value,
            "--include-text": repr(self.text),
            "--evidence": repr(self.evidence),
            "--server": self.server.url if self.server else "",
        }

    @property
    def can_use_gpu(self) -> bool:
        return self.model != RULES

    @property
    def can_crash(self) -> bool:
        return False

    def open(self) -> ReportTable:
        with errors_naming(self.source):
            return read_reports(self.path, self.columns, is_table=self.format is not Format.BEFUND)

    def items_in(self, table: ReportTable) -> Iterator[ReportItem]:
        with errors_naming(self.source):
            yield from (ReportItem(row.id, row.text, row.row.broken) for row in table.rows)

    def items(self) -> Iterator[ReportItem]:
        return self.items_in(self.open())

    def recover(self, items: Sequence[ReportItem]) -> Sequence[ReportItem]:
        return items

    def without_input(self) -> Self:
        return self

    def check_shared(self, items: Sequence[ReportItem]) -> None:
        """A report travels in its item."""

    def load(self, device: Device, threads: int = 0) -> Worker[ReportItem]:
        labeler = self._served(self.server) if self.server else self._local(device, threads)
        layout = Layout(labeler.label_set, self.format, self.text, self.evidence)

        def outcomes(items: Iterable[ReportItem]) -> Iterator[Outcome]:
            items, ahead = tee(items)
            texts = ("" if item.is_broken else item.text for item in ahead)
            results = labeler.label_many(texts, evidence=self.evidence)
            return (_outcome(layout, *pair) for pair in zip(items, results, strict=True))

        has_bundle = not self.server and self.model != RULES
        bundle = Path(self.model or SHIPPED_LABELER) if has_bundle else None
        return Worker(
            f"Labelling with {labeler.name} {labeler.version}",
            labeler.device,
            identify(labeler.name, labeler.version, bundle, self.phrases),
            layout.schema,
            labeler.is_demo,
            outcomes,
            (layout.text_column, lambda item: item.text) if layout.text_column else None,
        )

    def _local(self, device: Device, threads: int) -> Labeler:
        return Labeler(
            self.model,
            label_set=self.label_set,
            device=device,
            threads=threads,
            phrases=self.phrases,
            propagate=self.propagate,
        )

    def _served(self, server: Server) -> RemoteLabeler:
        from befund.client import RemoteLabeler

        if self.model == RULES or self.phrases:
            raise BefundError("The rules and their phrases run on this machine. Drop --server.")
        return RemoteLabeler(
            server, self.model or LABELER_NAME, label_set=self.label_set, propagate=self.propagate
        )


def _outcome(layout: Layout, item: ReportItem, result: LabelledReport) -> Outcome:
    if item.is_broken:
        result = LabelledReport(result.labels, Status.BAD_ROW)
    fault = None if result.status is Status.OK else f"{result.status}: {CAUSES[result.status]}"
    return Outcome(layout.row(item.id, item.text, result), fault)
