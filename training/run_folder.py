"""A run's folder belongs to one recipe and one set of data, so that resuming is safe."""

import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from befund.bundle import CHECKPOINT_FOLDER as CHECKPOINT_FOLDER
from befund.cards import Record
from befund.errors import BefundError
from befund.files import DRAFT_PREFIX, staged
from training import processes

CARD_FILE = "card.json"
WEIGHTS_FILE = "model.safetensors"
_LOCK_FILE = ".lock"
_RUN_FILE = "run.json"


def find_checkpoint(run: Path) -> Path:
    for folder in (run / CHECKPOINT_FOLDER, run):
        if (folder / CARD_FILE).is_file():
            return folder
    if (run / _RUN_FILE).is_file():
        raise BefundError(f"{run} has not finished training. Repeat its command to resume it.")
    raise BefundError(f"{run} is neither a training run nor a bundle.")


def fingerprint(items: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for item in items:
        digest.update(repr(item).encode())
    return digest.hexdigest()


@contextmanager
def claimed(folder: Path, recipe: Record, data_fingerprint: str) -> Iterator[None]:
    settings = recipe.model_dump(mode="json") | {"data": data_fingerprint}
    if any(own != settings for own in processes.gather(settings)):
        raise BefundError("The processes were given different recipes or data.")
    with ExitStack() as locks:
        _claim(folder, settings, locks)
        if not all(processes.gather((folder / _RUN_FILE).exists())):
            raise BefundError(f"{folder} must be on a file system that all processes share.")
        yield


@processes.by_leader
def _claim(folder: Path, settings: dict[str, object], locks: ExitStack) -> None:
    if (folder / _RUN_FILE).exists():
        earlier = json.loads((folder / _RUN_FILE).read_bytes())
        if changed := [name for name in settings if settings[name] != earlier.get(name)]:
            raise BefundError(
                f"{folder} holds a run with other {', '.join(changed)}. Repeat that run's command "
                "to resume it, or choose a new folder with --output."
            )
    elif folder.exists() and any(path.name != _LOCK_FILE for path in folder.iterdir()):
        raise BefundError(f"{folder} is not empty. Choose a new folder with --output.")
    else:
        # Weights can memorise what they were trained on.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with staged(folder / _RUN_FILE) as draft:
            draft.write_text(json.dumps(settings, indent=2) + "\n")
    try:
        locks.enter_context(FileLock(folder / _LOCK_FILE).acquire(timeout=0))
    except Timeout:
        raise BefundError(f"Another process is training in {folder}.") from None
    for leftover in list(folder.rglob(f"{DRAFT_PREFIX}*")):
        shutil.rmtree(leftover, ignore_errors=True)


@processes.by_leader
def release(folder: Path, *own_files: str) -> None:
    """Give up a claim, so that the folder can take another run."""
    for name in (*own_files, _RUN_FILE):
        (folder / name).unlink(missing_ok=True)
