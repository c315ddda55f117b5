"""Decode each image once, into a file that every epoch reads."""

import math
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from rich.progress import track

from befund.cards import Preprocessing
from befund.cli.options import messages
from befund.errors import BefundError
from befund.files import staged
from befund.images.crashes import crashing
from befund.images.crops import scale
from befund.images.framing import Framing
from befund.images.grey import Film
from befund.images.reading import read_radiograph
from befund.images.status import CRASHES, ImageError, ImageStatus
from befund.runtime import usable_cores
from befund.threads import map_in_order
from training.processes import by_leader

_WHITE = 2**16 - 1
# A full-size film takes about 100 MB while it is decoded.
_MOST_THREADS = 16


class FilmCache:
    """Cropped and scaled films in 16 bits. An image that could not be used is all zeros."""

    def __init__(
        self,
        paths: Sequence[Path],
        settings: Preprocessing,
        file: Path,
        segmenter: Path | None = None,
    ) -> None:
        self.row_of = {path: row for row, path in enumerate(dict.fromkeys(paths))}
        _decode_once(list(self.row_of), settings, segmenter, file)
        self.films = np.load(file, mmap_mode="r")

    def __contains__(self, path: Path) -> bool:
        return bool(self.films[self.row_of[path]].any())

    def __getitem__(self, path: Path) -> Film:
        film: Film = self.films[self.row_of[path]].astype(np.float32) / np.float32(_WHITE)
        return film


@by_leader
def _decode_once(
    paths: Sequence[Path], settings: Preprocessing, segmenter: Path | None, file: Path
) -> None:
    if not file.exists():
        with staged(file) as draft, _suspects(paths, file.with_suffix(".open")) as is_open:
            _decode_all(paths, settings, Framing(settings, segmenter), draft, is_open)


@contextmanager
def _suspects(paths: Sequence[Path], file: Path) -> Iterator[NDArray[np.bool_]]:
    """A mark for each film while it is decoded, which only a crash or a kill leaves behind.

    The marks of such a run are tried apart, and stay set for the films that crash a codec.
    """
    if not file.exists():
        with staged(file) as draft:
            draft.write_bytes(bytes(len(paths)))
    is_open = np.memmap(file, np.bool_)
    rows = np.flatnonzero(is_open).tolist()
    guilty = crashing([str(paths[row]) for row in rows])
    is_open[rows] = [str(paths[row]) in guilty for row in rows]
    try:
        yield is_open
    finally:
        file.unlink()


def _decode_all(
    paths: Sequence[Path],
    settings: Preprocessing,
    framing: Framing,
    file: Path,
    is_open: NDArray[np.bool_],
) -> None:
    shape = (len(paths), settings.size, settings.size)
    # A mapped file that outgrows its disk kills the process without a word.
    needed = math.prod(shape) * np.dtype(np.uint16).itemsize
    if needed > (free := shutil.disk_usage(file.parent).free):
        raise BefundError(
            f"The decoded images need {needed >> 20:,} MiB, and the disk has {free >> 20:,} MiB "
            "free. Choose another disk with --output."
        )
    # Patients' pixels are for this user alone.
    file.touch(0o600)
    films = np.lib.format.open_memmap(file, "w+", np.uint16, shape)

    def decode(row: int) -> str | None:
        if is_open[row]:
            return f"{ImageStatus.UNREADABLE}: {CRASHES}"
        is_open[row] = True
        try:
            frame = framing(read_radiograph(paths[row]))
            films[row] = np.rint(scale(frame.pixels, settings).clip(0, 1) * _WHITE)
        except ImageError as error:
            return f"{error.status}: {error}"
        finally:
            is_open[row] = False
        return None

    messages.print(f"Decoding {len(paths):,} images.")
    results = map_in_order(decode, range(len(paths)), min(usable_cores(), _MOST_THREADS))
    shown = track(results, "", len(paths), console=messages, disable=not messages.is_terminal)
    errors = Counter(filter(None, shown))
    films.flush()
    for error, count in errors.most_common():
        messages.print(f"Left out {count:,} {error}")
    if errors.total() == len(paths):
        raise BefundError("No image could be used.")
