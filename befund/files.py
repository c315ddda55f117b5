"""Write files and folders so that they appear whole or not at all, even after a power cut."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DRAFT_PREFIX = ".partial-"
_SECONDS_UNTIL_ABANDONED = 24 * 3600


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yield a path to write; it takes the target's place if the block ends without an error."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=target.parent) as folder:
        draft = Path(folder) / target.name
        yield draft
        # Otherwise the new name can reach the disk before the content does.
        for path in Path(folder).rglob("*"):
            _flush(path)
        draft.replace(target)
    _flush(target.parent)


@contextmanager
def staged_for_all(target: Path) -> Iterator[Path]:
    """For a file that a server must read, whoever writes it. Its folder says who can reach it."""
    with staged(target) as draft:
        yield draft
        draft.chmod(0o644)


def remove_abandoned_drafts(folder: Path) -> None:
    """A killed process leaves its hidden draft. A recent one may still be in use."""
    for draft in folder.glob(f"{DRAFT_PREFIX}*"):
        if time.time() - draft.stat().st_mtime > _SECONDS_UNTIL_ABANDONED:
            shutil.rmtree(draft, ignore_errors=True)


def _flush(path: Path) -> None:
    # Windows cannot open a folder, and flushes only a file that is open for writing.
    if os.name == "nt" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
