"""Find the images that a command was pointed at."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from befund.errors import BefundError
from befund.images.reading import SIGNATURE_BYTES, format_of

_IMAGE_SUFFIXES = {".dcm", ".dicom", ".ima", ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ""}
# A patient CD's index and notes, and what a disk's root holds besides the archive.
_PASSED_OVER = {
    *("dicomdir", "readme", "license"),
    *("lost+found", "system volume information", "$recycle.bin"),
}


def find_images(sources: Sequence[Path]) -> list[Path]:
    """Files as given, and the images below folders, in the order of their names."""
    found: list[Path] = []
    for source in sources:
        if not source.exists():
            raise BefundError(f"{source}: There is no such file or folder.")
        found += sorted(_images_below(source)) if source.is_dir() else [source]
    if not found:
        raise BefundError("There is no DICOM, PNG or JPEG file to score.")
    return found


def _images_below(folder: Path, way: Sequence[Path] = ()) -> Iterator[Path]:
    """A damaged image stays in, to get its row. `way` has the real folders that led here."""
    way = [*way, folder.resolve()]
    for path in folder.iterdir():
        if path.name.startswith(".") or path.name.lower() in _PASSED_OVER:
            continue
        if path.is_dir():
            # A link back to one of those, or above it, would repeat it without end.
            target = path.resolve()
            if not any(passed.is_relative_to(target) for passed in way):
                yield from _images_below(path, way)
        elif _could_be_image(path):
            yield path


def _could_be_image(path: Path) -> bool:
    # Opening a pipe would wait for ever.
    if not path.is_file() and path.exists():
        return False
    # Files named by their UID end in a number.
    if path.suffix.lower() in _IMAGE_SUFFIXES or path.suffix[1:].isdigit():
        return True
    try:
        with path.open("rb") as file:
            return format_of(file.read(SIGNATURE_BYTES)) is not None
    except OSError:
        return True
