"""Remember the files on which a worker died, so that retries cannot keep a model down."""

import os
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path

import psutil

from handlers.protocol import Refusal

# Once may be chance: the worker was killed while it held a harmless file.
_DEATHS_UNTIL_REFUSED = 2


class CrashNotes:
    """Each worker notes the length and CRC of its file, and erases the note if it survives."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        left = [note for note in folder.iterdir() if not psutil.pid_exists(int(note.name))]
        self._deaths = Counter(note.read_bytes() for note in left)
        self._note = (folder / str(os.getpid())).open("ab", buffering=0)

    @contextmanager
    def holding(self, data: bytes) -> Iterator[None]:
        mark = f"{len(data)} {zlib.crc32(data)}".encode()
        if self._deaths[mark] >= _DEATHS_UNTIL_REFUSED:
            raise Refusal(
                HTTPStatus.UNPROCESSABLE_ENTITY,
                "crashes_worker",
                "This file has stopped the worker twice, so it is not tried again. "
                "Export it in another format.",
            )
        self._note.write(mark)
        try:
            yield
        finally:
            self._note.truncate(0)
