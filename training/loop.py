"""The training loop: seeded, resumable, and keeping the best weights."""

import math
import random
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Protocol

import torch

from befund.errors import BefundError
from befund.files import staged
from training import processes
from training.hardware import Hardware
from training.progress import TrainingProgress
from training.recipe import Schedule
from training.sharing import shared_loss
from training.storage import load_weights, save_weights

_BEST_FILE = "best.safetensors"
_STATE_FILE = "state.pt"
_DONE_FILE = "done"
SECONDS_BETWEEN_SAVES = 120.0


class Task[Item](Protocol):
    """What the loop needs to know about a model and its data."""

    metric: str
    higher_is_better: bool

    @property
    def model(self) -> torch.nn.Module: ...

    def batches(self, batch_size: int, rng: random.Random) -> Sequence[Sequence[Item]]:
        """One epoch. Every epoch has the same number of batches."""

    def loss(self, batch: Sequence[Item]) -> torch.Tensor:
        """The mean over the batch."""

    def validate(self) -> float:
        """The same in every process."""


@dataclass
class _Position:
    step: int = 0
    best: float | None = None
    best_step: int = 0


def fit[Item](task: Task[Item], schedule: Schedule, hardware: Hardware, folder: Path) -> float:
    """Train, or go on where the folder's run stopped.

    Leaves the model with its best weights, and returns their validation score.
    """
    task.model.to(hardware.device)
    if not (folder / _DONE_FILE).exists():
        _mark_done(folder, _Trainer(task, schedule, hardware, folder).run(task))
    processes.by_leader((folder / _STATE_FILE).unlink)(missing_ok=True)
    load_weights(task.model, folder / _BEST_FILE)
    task.model.eval()
    return float((folder / _DONE_FILE).read_text())


@processes.by_leader
def _mark_done(folder: Path, best: float | None) -> None:
    with staged(folder / _DONE_FILE) as draft:
        draft.write_text(str(best))


class _Trainer[Item]:
    def __init__(
        self, task: Task[Item], schedule: Schedule, hardware: Hardware, folder: Path
    ) -> None:
        self.model = task.model
        self.loss = shared_loss(task.model, task.loss)
        self.schedule = schedule
        self.hardware = hardware
        self.folder = folder
        self.optimizer = torch.optim.AdamW(
            self.model.parameters(), weight_decay=schedule.weight_decay, fused=True
        )
        self.scaler = torch.amp.GradScaler(
            hardware.device.type, enabled=hardware.dtype == torch.float16
        )
        self.position = self._restore()
        self.saved_at = time.monotonic()

    def run(self, task: Task[Item]) -> float | None:
        schedule, position = self.schedule, self.position
        per_epoch = len(self._batches(task, 0))
        total = per_epoch * schedule.epochs
        checks = schedule.validations_per_epoch
        validate_after = {math.ceil(per_epoch * (n + 1) / checks) for n in range(checks)}
        with TrainingProgress(self.folder.name, position.step, total) as progress:
            for epoch in range(position.step // per_epoch, schedule.epochs):
                waited = epoch - math.ceil(position.best_step / per_epoch)
                if schedule.patience and waited >= schedule.patience:
                    progress.note_early_stop(waited)
                    break
                batches = self._batches(task, epoch)
                for index in range(position.step % per_epoch, per_epoch):
                    progress.advance(self._step(batches[index], total))
                    if index + 1 in validate_after:
                        progress.note_validation(epoch + 1, task.metric, *self._validate(task))
                    elif time.monotonic() - self.saved_at > SECONDS_BETWEEN_SAVES:
                        self._save()
        return position.best

    def _batches(self, task: Task[Item], epoch: int) -> Sequence[Sequence[Item]]:
        rng = random.Random(f"{self.schedule.seed} {epoch}")
        return task.batches(self.schedule.batch_size, rng)

    def _step(self, batch: Sequence[Item], total: int) -> float:
        # Seeding each step makes a resumed run draw the same dropout as an unbroken one.
        step_seed = self.schedule.seed * 1_000_003 + self.position.step
        torch.manual_seed(step_seed * processes.count() + processes.rank())
        for group in self.optimizer.param_groups:
            group["lr"] = learning_rate_at(self.schedule, self.position.step, total)
        if not self.model.training:
            self.model.train()
        with self.hardware.autocast():
            loss = self.loss(batch)
        if not math.isfinite(value := loss.item()):
            raise BefundError("The training loss is no longer finite. Lower the learning rate.")
        self.scaler.scale(loss).backward()
        if self.schedule.max_gradient_norm:
            self.scaler.unscale_(self.optimizer)
            torch.nn.utils.clip_grad_norm_(
                self.model.parameters(), self.schedule.max_gradient_norm, foreach=True
            )
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()
        self.position.step += 1
        return value

    def _validate(self, task: Task[Item]) -> tuple[float, bool]:
        self.model.eval()
        with torch.no_grad(), self.hardware.autocast():
            score = task.validate()
        best = self.position.best
        is_best = best is None or (score > best if task.higher_is_better else score < best)
        if is_best:
            self.position.best, self.position.best_step = score, self.position.step
        if is_best and processes.rank() == 0:
            with staged(self.folder / _BEST_FILE) as draft:
                save_weights(self.model, draft)
        self._save()
        return score, is_best

    def _save(self) -> None:
        # The others do not wait for it, since their clocks would not agree on when to.
        if processes.rank() > 0:
            return
        state = {
            "model": self.model.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "scaler": self.scaler.state_dict(),
            "position": asdict(self.position),
        }
        with staged(self.folder / _STATE_FILE) as draft:
            torch.save(state, draft)
        self.saved_at = time.monotonic()

    def _restore(self) -> _Position:
        if not (self.folder / _STATE_FILE).exists():
            return _Position()
        state = torch.load(self.folder / _STATE_FILE, map_location="cpu", weights_only=True)
        self.model.load_state_dict(state["model"])
        self.optimizer.load_state_dict(state["optimizer"])
        if state["scaler"]:
            self.scaler.load_state_dict(state["scaler"])
        return _Position(**state["position"])


def learning_rate_at(schedule: Schedule, step: int, total: int) -> float:
    warmup = schedule.warmup_fraction * total
    if step < warmup:
        return schedule.learning_rate * min(1.0, (step + 1) / warmup)
    if schedule.decay == "linear":
        return schedule.learning_rate * (total - step) / (total - warmup)
    return schedule.learning_rate
