"""Whether an image could be scored, and if not, why."""

from enum import StrEnum

from befund.errors import BefundError

# The largest detectors, 43 cm at 76 µm, have 32 million pixels.
MAX_PIXELS = 50_000_000
MAX_IMAGE_BYTES = 100 * 2**20
MIN_SIDE = 64

CRASHES = "The file crashes or hangs its decoder."


class ImageStatus(StrEnum):
    OK = "ok"
    UNREADABLE = "unreadable"
    UNSUPPORTED = "unsupported"
    TOO_LARGE = "too_large"
    TOO_SMALL = "too_small"
    NOT_RADIOGRAPH = "not_radiograph"
    NOT_CHEST = "not_chest"
    NOT_FRONTAL = "not_frontal"
    MULTI_FRAME = "multi_frame"
    CONSTANT = "constant"
    NO_LUNG_FIELDS = "no_lung_fields"


class ImageError(BefundError):
    """One image's own fault."""

    def __init__(self, status: ImageStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


def check_size(rows: int, columns: int) -> None:
    if rows * columns > MAX_PIXELS:
        raise ImageError(
            ImageStatus.TOO_LARGE,
            f"The image has {columns} x {rows} pixels, and the limit is {MAX_PIXELS:,}.",
        )
    if min(rows, columns) < MIN_SIDE or max(rows, columns) > 4 * min(rows, columns):
        raise ImageError(
            ImageStatus.TOO_SMALL,
            f"The image has {columns} x {rows} pixels. Each side needs at least {MIN_SIDE}, "
            "and a quarter of the other side.",
        )


def cut_off(kind: str) -> ImageError:
    return ImageError(ImageStatus.UNREADABLE, f"The {kind} is cut off. Export the image again.")
