"""Read a radiograph from DICOM, PNG or JPEG, whatever its file is called."""

import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np

from befund.images.grey import Film
from befund.images.raster import read_jpeg, read_png
from befund.images.status import MAX_IMAGE_BYTES, ImageError, ImageStatus

SIGNATURE_BYTES = 132
# An infant on a large plate fills about a tenth of it.
_MOST_OF_ONE_GREY = 0.97

# Their warnings quote tags, which can name the patient.
warnings.filterwarnings("ignore", module=r"pydicom\.|PIL\.")


def format_of(start: bytes) -> str | None:
    # A DICOM preamble may hold anything, so DICOM is looked for first.
    if start[128:132] == b"DICM":
        return "DICOM"
    if start.startswith(b"\x89PNG\r\n\x1a\n"):
        return "PNG"
    if start.startswith(b"\xff\xd8\xff"):
        return "JPEG"
    # Old exports have no preamble, and start with a tag of group 2 or 8.
    return "DICOM" if start.startswith((b"\x02\x00", b"\x08\x00")) else None


def read_radiograph(source: bytes | Path) -> Film:
    """Grey from 0 to 1, bones bright. Raises ImageError."""
    data = source if isinstance(source, bytes) else _read_file(source)
    if len(data) > MAX_IMAGE_BYTES:
        raise ImageError(ImageStatus.TOO_LARGE, f"The file is over {MAX_IMAGE_BYTES >> 20} MiB.")
    kind = format_of(data[:SIGNATURE_BYTES])
    if kind is None:
        cause = "The file is not DICOM, PNG or JPEG." if data else "The file is empty."
        raise ImageError(ImageStatus.UNREADABLE, cause)
    read = _reader_of(kind)
    try:
        film = read(data)
    except ImageError:
        raise
    except Exception as error:
        # Decoders raise all kinds on a damaged file, and their messages can quote its tags.
        cause = f"The {kind} file is damaged or cut off ({type(error).__name__})."
        raise ImageError(ImageStatus.UNREADABLE, cause) from None
    step = max(4, min(film.shape) // 256)
    if not np.isfinite(sample := film[::step, ::step]).all():
        raise ImageError(ImageStatus.UNREADABLE, "The window or rescale values are not numbers.")
    if (sample == np.median(sample)).mean() > _MOST_OF_ONE_GREY:
        raise ImageError(ImageStatus.CONSTANT, "Nearly every pixel shows the same grey.")
    return film


def _reader_of(kind: str) -> Callable[[bytes], Film]:
    if kind != "DICOM":
        return read_png if kind == "PNG" else read_jpeg
    # Imported here, as pydicom takes longer to import than a film takes to score.
    from befund.images.dicom import read_dicom

    return read_dicom


def _read_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(min(path.stat().st_size, MAX_IMAGE_BYTES) + 1)
    except OSError as error:
        raise ImageError(ImageStatus.UNREADABLE, f"Cannot open it: {error.strerror}.") from None
