"""A server's private folder: its tokens, its logs, and what its proxy reads."""

import fcntl
import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from befund.errors import BefundError


@dataclass(frozen=True)
class StateFolder:
    path: Path

    @classmethod
    def at(cls, path: Path | None) -> Self:
        home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
        return cls((path or home / "befund").resolve())

    @classmethod
    def of_mark(cls, mark: Path) -> Self:
        return cls(mark.parents[1])

    @property
    def work(self) -> Path:
        """TorchServe's working directory. It is first on the class path, so it is made anew."""
        return self.path / "torchserve-work"

    @property
    def logs(self) -> Path:
        return self.path / "logs"

    @property
    def record(self) -> Path:
        """The running server's port and models."""
        return self.work / "server.json"

    @property
    def client_keys(self) -> Path:
        return self.path / "keys"

    @property
    def token_link(self) -> Path:
        """Leads to a folder named by the token. nginx follows it for each request."""
        return self.work / "token"

    def mark_for(self, store: Path) -> Path:
        """Named by the store, so that a link that a killed server left in another leads nowhere."""
        return self.work / f"store-{short_digest(store.resolve())}"

    def create(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        self.create()
        with (self.path / "lock").open("w") as lock:
            if not _try_lock(lock.fileno(), fcntl.LOCK_EX):
                raise BefundError(
                    f"A server already uses {self.path}. Stop it first, or give this one its own "
                    "--state-dir."
                )
            shutil.rmtree(self.work, ignore_errors=True)
            self.work.mkdir(mode=0o700)
            self.logs.mkdir(mode=0o700, exist_ok=True)
            try:
                yield
            finally:
                shutil.rmtree(self.work, ignore_errors=True)

    def is_in_use(self) -> bool:
        if not (self.path / "lock").exists():
            return False
        with (self.path / "lock").open() as lock:
            return not _try_lock(lock.fileno(), fcntl.LOCK_SH)

    def token(self, api: str = "inference") -> str | None:
        """None until TorchServe has written it."""
        try:
            return str(json.loads((self.work / "key_file.json").read_bytes())[api]["key"])
        except FileNotFoundError, ValueError:
            return None

    def offer_to_proxy(self, token: str) -> None:
        folder = Path("tokens", token)
        (self.work / folder).mkdir(parents=True, exist_ok=True)
        self.withdraw_from_proxy()
        self.token_link.symlink_to(folder)

    def withdraw_from_proxy(self) -> None:
        self.token_link.unlink(missing_ok=True)


def short_digest(path: Path) -> str:
    return hashlib.sha256(bytes(path)).hexdigest()[:16]


@contextmanager
def locked_folder(folder: Path) -> Iterator[bool]:
    """Yields False if another process has the lock."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield _try_lock(descriptor, fcntl.LOCK_EX)
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
