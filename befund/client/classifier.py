"""A served classifier, used like `Classifier`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from urllib3.util import Retry

from befund.bundle import CLASSIFIER_NAME
from befund.client.model import RemoteModel
from befund.client.server import Server
from befund.images.phantom import draw_phantom
from befund.images.status import MAX_IMAGE_BYTES, ImageStatus
from befund.results import FindingScore, ScoredImage

# A film can have 100 MiB, and keeps a worker busy for long.
_AT_ONCE = 4
_STATUS_OF_CAUSE = {
    **{status.value: status for status in ImageStatus},
    "crashes_worker": ImageStatus.UNREADABLE,
    "fault": ImageStatus.UNREADABLE,
}
_FATAL = ScoredImage({}, ImageStatus.UNREADABLE, "It makes the server's worker fail each time.")


class RemoteClassifier(RemoteModel):
    """`name` is the model's on the server."""

    def __init__(self, server: Server, name: str = CLASSIFIER_NAME) -> None:
        headers = {"Content-Type": "application/octet-stream"}
        super().__init__(server, name, draw_phantom(0), headers, "findings")
        self.thresholds: dict[str, float | None] = {
            finding: score["threshold"] for finding, score in self._first_answer.items()
        }
        self.findings = tuple(self.thresholds)

    def classify(self, image: str | Path | bytes, *, heatmap: bool = False) -> ScoredImage:
        """`image` is a file's path or content. A bad image gets a status, and raises nothing."""
        return next(self.classify_many([image], heatmap=heatmap))

    def classify_many(
        self, images: Iterable[str | Path | bytes], *, heatmap: bool = False
    ) -> Iterator[ScoredImage]:
        """One result an image, in order."""
        for result in self._each(partial(self._ask, heatmap=heatmap), images, _AT_ONCE):
            yield replace(result or _FATAL, notice=self._notice)

    def _ask(self, image: str | Path | bytes, retries: Retry, heatmap: bool) -> ScoredImage:
        try:
            size = len(image) if isinstance(image, bytes) else Path(image).stat().st_size
            if size > MAX_IMAGE_BYTES:
                cause = f"The file is over {MAX_IMAGE_BYTES >> 20} MiB."
                return ScoredImage({}, ImageStatus.TOO_LARGE, cause)
            data = image if isinstance(image, bytes) else Path(image).read_bytes()
        except OSError as error:
            return ScoredImage({}, ImageStatus.UNREADABLE, f"Cannot open it: {error.strerror}.")
        # The heat map names no version. It comes first, so that the scores' version covers it.
        drawn = self._post(data, retries, explain=True) if heatmap else None
        is_refused = drawn and not drawn.body.startswith(b"\x89PNG")
        reply = drawn if drawn and is_refused else self._post(data, retries)
        if status := _STATUS_OF_CAUSE.get(self._cause_in(reply) or ""):
            return ScoredImage({}, status, reply.fields["message"])
        findings = {
            name: FindingScore(
                own["probability"],
                own["threshold"],
                own["positive"],
                own["uncalibrated_probability"],
            )
            for name, own in self._result_in(reply).items()
        }
        return ScoredImage(findings, heatmap_png=drawn.body if drawn else None)
