"""Find the images that a command was pointed at."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from befund.errors import BefundError
from befund.images.reading import SIGNATURE_BYTES, format_of

_IMAGE_SUFFIXES = {".dcm", ".dicom", ".ima", ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ""}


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


def _images_below(folder: Path) -> Iterator[Path]:
    """A patient CD also holds an index and a viewer. A damaged image stays in, to get its row."""
    for path in folder.iterdir():
        if path.name.startswith(".") or path.name.upper() in ("DICOMDIR", "README", "LICENSE"):
            continue
        if path.is_dir():
            # A link to a folder above would repeat it without end.
            if not folder.resolve().is_relative_to(path.resolve()):
                yield from _images_below(path)
        elif _could_be_image(path):
            yield path


def _could_be_image(path: Path) -> bool:
    # Files named by their UID end in a number.
    if path.suffix.lower() in _IMAGE_SUFFIXES or path.suffix[1:].isdigit():
        return path.is_file() or not path.exists()
    try:
        with path.open("rb") as file:
            return format_of(file.read(SIGNATURE_BYTES)) is not None
    except OSError:
        return True
