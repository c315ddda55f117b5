"""Decode films in a process of their own, to learn which of them crash or hang a codec."""

import faulthandler
import json
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from befund.errors import BefundError
from befund.images.reading import read_radiograph
from befund.images.status import ImageError

_MOST_SECONDS_A_FILM = 300


def crashing(paths: Sequence[str]) -> set[str]:
    found = set()
    while paths:
        # Its messages are dropped, since a dying codec can quote the file.
        child = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=json.dumps(list(paths)).encode(),
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        if child.returncode == 0:
            break
        begun = child.stdout.count(b"\0")
        if not begun:
            raise BefundError("The process that tries the films did not start.")
        found.add(paths[begun - 1])
        paths = paths[begun:]
    return found


def _decode_each(paths: Sequence[str]) -> None:
    for path in paths:
        print(end="\0", flush=True)
        faulthandler.dump_traceback_later(_MOST_SECONDS_A_FILM, exit=True)
        with suppress(ImageError):
            read_radiograph(Path(path))


if __name__ == "__main__":
    _decode_each(json.load(sys.stdin))
