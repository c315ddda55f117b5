"""The one way from report text to labels, for the command, the Python API and the server."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from itertools import batched, chain, islice
from pathlib import Path
from typing import Self

from befund.bundle import SHIPPED_LABELER, KnownAnswer, Manifest, open_bundle
from befund.cards import DEMO_NOTICE
from befund.consistency import (
    add_evidence_of_normal,
    drop_false_reassurance,
    pass_up_to_parents,
    states_something,
    unlabelled,
)
from befund.errors import BefundError, GpuError
from befund.intensive_care import IntensiveCare
from befund.labels import CHEXPERT, ICU, LabelSet, load_label_set
from befund.neural.labeler import NeuralLabeler
from befund.reports.report import Report
from befund.reports.screening import screen
from befund.reports.status import Status, check_text
from befund.results import LabelledReport
from befund.rules import RuleLabeler
from befund.runtime import Device, Placement, load_where_it_works
from befund.threads import map_in_order

RULES = "rules"
CHUNK_SIZE = 512
_SMALLEST_CHUNK = 32


class Labeler:
    """Reads German chest X-ray reports into labels.

    `model` is a bundle folder, "rules", or None for the shipped labeler. With `label_set="icu"`, a
    CheXpert labeler gives the six intensive-care findings. `phrases` is a folder of phrase files
    that extend the rules. With `propagate`, a positive or uncertain label passes up to its parent
    classes.
    """

    _reader: RuleLabeler | NeuralLabeler
    _intensive_care: IntensiveCare | None = None
    _is_german = True
    _propagate = False
    is_demo = False

    def __init__(
        self,
        model: str | Path | None = None,
        *,
        label_set: LabelSet | str | Path | None = None,
        device: str = Device.AUTO,
        gpu_index: int = 0,
        threads: int = 0,
        phrases: str | Path | None = None,
        propagate: bool = False,
    ) -> None:
        placement = Placement(Device.named(device), gpu_index, threads)
        if model == RULES:
            if device == Device.CUDA:
                raise BefundError("CUDA was asked for, but the rules run on the CPU only.")
            self._reader = RuleLabeler(Path(phrases) if phrases else None)
            self.name, self.version, self.device = RULES, version("befund"), Device.CPU
            self.label_set = self._reader.label_set
        elif phrases:
            raise BefundError("Phrase files extend the rules only. Choose the model 'rules'.")
        else:
            self._use_bundle(SHIPPED_LABELER if model is None else Path(model), placement)
        wanted = load_label_set(label_set) if isinstance(label_set, str | Path) else label_set
        if wanted == ICU and self.label_set == CHEXPERT and self._is_german:
            self._intensive_care = IntensiveCare(Path(phrases) if phrases else None)
            self.label_set = ICU
        elif wanted and wanted != self.label_set:
            raise BefundError(
                f"{self.name} gives the label set {self.label_set.name!r}, not {wanted.name!r}. "
                "Train one with `befund train labeler --gold TABLE --label-set ...`."
            )
        self._propagate = propagate

    def _use_bundle(self, folder: Path, placement: Placement) -> None:
        manifest = open_bundle(folder)
        card = manifest.card
        if card.kind != "labeler":
            raise BefundError(f"{folder} is a {card.kind}, not a labeler.")
        self.name, self.version = manifest.name, manifest.version
        self.label_set = card.label_set
        self._is_german = card.reading.language == "de"
        self.is_demo = card.demo

        def load(place: Placement) -> Device:
            self._reader = NeuralLabeler.from_bundle(folder, card, place)
            if place.device is Device.CUDA:
                self._check_known_answers(manifest)
            return place.device

        self.device = load_where_it_works(load, placement)

    @classmethod
    def around(cls, reader: NeuralLabeler, name: str) -> Self:
        """For studies and benchmarks: the same screening and checks, with another engine."""
        labeler = cls.__new__(cls)
        labeler._reader, labeler.name, labeler.label_set = reader, name, reader.label_set
        labeler._is_german = reader.cutter.reading.language == "de"
        return labeler

    def _check_known_answers(self, manifest: Manifest) -> None:
        """The graph for CUDA may have been exported on a machine with no GPU to try it on."""
        for known in manifest.known_answers:
            assert isinstance(known, KnownAnswer)
            if self.label(known.text).labels != known.labels:
                raise GpuError(
                    f"On this GPU, {self.name} does not give its known answers. Use --device cpu."
                )

    def label(self, text: str, *, evidence: bool = False) -> LabelledReport:
        return next(self.label_many([text], evidence=evidence))

    def label_many(
        self, texts: Iterable[str], *, evidence: bool = False
    ) -> Iterator[LabelledReport]:
        """One result a text, in order. Texts are taken in chunks, so any number will do."""
        if isinstance(texts, str):
            raise TypeError("label_many takes several texts. Use label for one.")
        results = chain.from_iterable(self._label_in_chunks(map(_as_text, texts), evidence))
        return (replace(r, notice=DEMO_NOTICE) for r in results) if self.is_demo else results

    def _label_in_chunks(
        self, texts: Iterator[str], evidence: bool
    ) -> Iterator[list[LabelledReport]]:
        streams = self._reader.streams
        first = list(islice(texts, CHUNK_SIZE * streams))
        label = partial(self._label_chunk, evidence=evidence)
        size = max(math.ceil(len(first) / streams), _SMALLEST_CHUNK)
        chunks = batched(chain(first, texts), size, strict=False)
        if streams == 1 or len(first) <= size:
            yield from map(label, chunks)
        else:
            # One thread's Python runs while another's network does.
            yield from map_in_order(label, chunks, streams)

    def _label_chunk(self, texts: Sequence[str], evidence: bool) -> list[LabelledReport]:
        reports = list(map(Report, texts))
        statuses = list(map(self._status_of, reports))
        readable = [r for r, status in zip(reports, statuses, strict=True) if status is Status.OK]
        results = iter(self._reader.label_reports(readable, evidence))
        return [
            self._finish(next(results), report, evidence)
            if status is Status.OK
            else unlabelled(self.label_set, status)
            for report, status in zip(reports, statuses, strict=True)
        ]

    def _status_of(self, report: Report) -> Status:
        status = check_text(report.text)
        return screen(report) if status is Status.OK and self._is_german else status

    def _finish(self, result: LabelledReport, report: Report, evidence: bool) -> LabelledReport:
        own = self._reader.label_set
        if self._is_german and not states_something(result, report, own):
            return unlabelled(self.label_set, Status.NO_STATEMENT)
        drop_false_reassurance(result, own)
        if evidence:
            add_evidence_of_normal(result, report, own)
        if self._intensive_care:
            result = self._intensive_care.label(report, result, evidence)
        if self._propagate:
            pass_up_to_parents(result, self.label_set)
        return result


def _as_text(text: object) -> str:
    if isinstance(text, str):
        return text
    # None and NaN are how data frames hold an empty cell.
    if text is None or (isinstance(text, float) and text != text):
        return ""
    raise TypeError(f"A report must be a str, not {type(text).__name__}.")
