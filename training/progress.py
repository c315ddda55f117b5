"""Show training progress: a bar on a terminal, and plain lines in a log."""

import time
from statistics import fmean
from typing import Self

from rich.progress import MofNCompleteColumn, Progress

from befund.cli.options import messages

_SECONDS_BETWEEN_LINES = 60


class TrainingProgress:
    def __init__(self, stage: str, step: int, total: int) -> None:
        self.stage, self.step, self.total = stage, step, total
        self.losses: list[float] = []
        self.printed_at = time.monotonic()
        self.bar = Progress(
            *Progress.get_default_columns(),
            MofNCompleteColumn(),
            console=messages,
            disable=messages.quiet or not messages.is_terminal,
        )
        self.bar_task = self.bar.add_task(stage, total=total, completed=step)

    def __enter__(self) -> Self:
        if self.step:
            self._print("resuming")
        self.bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.bar.stop()

    def advance(self, loss: float) -> None:
        self.step += 1
        self.losses.append(loss)
        self.bar.advance(self.bar_task)
        if self.bar.disable and time.monotonic() - self.printed_at > _SECONDS_BETWEEN_LINES:
            self._print(f"training loss {fmean(self.losses):.3f}")

    def note_validation(self, epoch: int, metric: str, score: float, is_best: bool) -> None:
        self._print(
            f"epoch {epoch}, training loss {fmean(self.losses):.3f}, "
            f"validation {metric} {score:.3f}{' (best)' if is_best else ''}"
        )
        self.losses.clear()

    def note_early_stop(self, epochs: int) -> None:
        self._print(f"stopping early, as {epochs} epochs brought no improvement")

    def _print(self, text: str) -> None:
        messages.print(f"{self.stage}: step {self.step}/{self.total}, {text}")
        self.printed_at = time.monotonic()
