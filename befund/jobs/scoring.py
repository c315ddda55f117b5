"""Radiographs in, a score table and heat maps out."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from befund.classifier import Classifier
from befund.errors import BefundError
from befund.files import DRAFT_PREFIX, staged
from befund.images.status import CRASHES, ImageStatus
from befund.jobs.job import Outcome, Worker, identify
from befund.results import ScoredImage
from befund.runtime import Device
from befund.threads import map_in_order

if TYPE_CHECKING:
    from befund.client import RemoteClassifier, Server

HEATMAP_ENDING = ".heatmap.png"
# Films are read and decoded while the network runs on another. A GPU leaves the cores free for it.
_FILMS_AT_ONCE = {Device.CPU: 2, Device.CUDA: 8}
_CRASHED = ScoredImage({}, ImageStatus.UNREADABLE, CRASHES)


class ImageItem(NamedTuple):
    """Size and time stand for the content, which a rerun would take hours to read."""

    id: str
    path: str
    size_and_time: tuple[int, int] | None
    crashes: bool = False


@dataclass(frozen=True)
class Scoring:
    # The files and folders that the user named.
    sources: Sequence[Path]
    # A bundle's folder or, on a server, the model's name.
    model: str
    heatmaps: Path | None
    server: Server | None
    # The images found, as their ids. Relative ones start at `folder`.
    images: Sequence[str]
    folder: Path = field(default_factory=Path.cwd)

    @property
    def settings(self) -> dict[str, str]:
        return {
            "input": repr([str(self.folder / source) for source in self.sources]),
            "--heatmaps": str(self.heatmaps or ""),
            "--server": self.server.url if self.server else "",
        }

    @property
    def can_use_gpu(self) -> bool:
        return True

    @property
    def can_crash(self) -> bool:
        return not self.server

    def recover(self, items: Sequence[ImageItem]) -> Sequence[ImageItem]:
        from befund.images.crashes import crashing

        if self.heatmaps:
            _remove_drafts_of({self._heatmap_file(self.heatmaps, item) for item in items})
        paths = crashing([item.path for item in items]) if self.can_crash else set()
        return [item._replace(crashes=item.path in paths) for item in items]

    def without_input(self) -> Self:
        return replace(self, images=())

    def items(self) -> Iterator[ImageItem]:
        for image in self.images:
            path = self.folder / image
            yield ImageItem(image, str(path), _size_and_time(path))

    def check_shared(self, items: Sequence[ImageItem]) -> None:
        # Otherwise every film would get the status `unreadable`, and the job would seem done.
        if any(item.size_and_time and not _size_and_time(Path(item.path)) for item in items):
            raise BefundError("It does not see the images. All nodes need them at the same path.")
        if self.heatmaps and not self.heatmaps.is_dir():
            raise BefundError(f"It does not see {self.heatmaps}. All nodes must share it.")

    def load(self, device: Device, threads: int = 0) -> Worker[ImageItem]:
        classifier: Classifier | RemoteClassifier
        heatmap = self.heatmaps is not None
        if self.server:
            from befund import client

            classifier = client.RemoteClassifier(self.server, self.model)
            score = partial(classifier.classify_many, heatmap=heatmap)
        else:
            classifier = Classifier(self.model, device=device, threads=threads)
            classify = partial(classifier.classify, heatmap=heatmap)
            score = partial(map_in_order, classify, threads=_FILMS_AT_ONCE[classifier.device])

        def outcomes(items: Iterable[ImageItem]) -> Iterator[Outcome]:
            items, ahead = tee(items)
            results = score(item.path for item in ahead if not item.crashes)
            for item in items:
                result = _CRASHED if item.crashes else next(results)
                self._keep_heatmap(item, result)
                yield _outcome(classifier.findings, item, result)

        bundle = None if self.server else Path(self.model)
        return Worker(
            f"Scoring with {classifier.name} {classifier.version}",
            classifier.device,
            identify(classifier.name, classifier.version, bundle),
            {"id": str, **dict.fromkeys(classifier.findings, float), "status": str},
            classifier.is_demo,
            outcomes,
            remarks=[
                f"{name} counts as positive from {threshold:.6f}."
                for name, threshold in classifier.thresholds.items()
                if threshold is not None
            ],
        )

    def _keep_heatmap(self, item: ImageItem, result: ScoredImage) -> None:
        if self.heatmaps and result.heatmap_png:
            with staged(self._heatmap_file(self.heatmaps, item)) as draft:
                draft.write_bytes(result.heatmap_png)

    def _heatmap_file(self, heatmaps: Path, item: ImageItem) -> Path:
        """Mirrors the images' folders, since a PACS gives each patient's first image one name."""
        return heatmaps / f"{os.path.relpath(item.path, self._common_folder)}{HEATMAP_ENDING}"

    @cached_property
    def _common_folder(self) -> str:
        sources = [self.folder / source for source in self.sources]
        return os.path.commonpath(os.path.normpath(s if s.is_dir() else s.parent) for s in sources)


def _remove_drafts_of(files: set[Path]) -> None:
    """A killed worker leaves a hidden picture of a patient. Other drafts may be in use."""
    for folder in {file.parent for file in files}:
        for draft in folder.glob(f"{DRAFT_PREFIX}*"):
            if any((draft / file.name).exists() for file in files if file.parent == folder):
                shutil.rmtree(draft, ignore_errors=True)


def _size_and_time(path: Path) -> tuple[int, int] | None:
    """None for a file that cannot be read, so that a rerun tries it again once it can."""
    try:
        status = path.stat()
    except OSError:
        return None
    return (status.st_size, status.st_mtime_ns) if os.access(path, os.R_OK) else None


def _outcome(findings: Sequence[str], item: ImageItem, result: ScoredImage) -> Outcome:
    scores = [result.findings.get(name) for name in findings]
    cells = [round(score.probability, 6) if score else None for score in scores]
    fault = f"{result.status}: {result.error}" if result.error else None
    return Outcome([item.id, *cells, result.status.value], fault)
