"""Decode PNG and JPEG files. Pillow alone would cut 16-bit colour to 8 bits."""

import struct
from contextlib import suppress

import imagecodecs
import numpy as np
from PIL import ExifTags, Image

from befund.images.grey import Film, Samples, luminance, white_level
from befund.images.jpeg import read_jpeg_header
from befund.images.status import ImageError, ImageStatus, check_size, cut_off

# For each EXIF orientation: whether to mirror left to right, then the quarter turns to the left.
_UPRIGHT = {2: (1, 0), 3: (0, 2), 4: (1, 2), 5: (1, 1), 6: (0, 3), 7: (1, 3), 8: (0, 1)}


def read_png(data: bytes) -> Film:
    if data.rfind(b"IEND") < 0:
        raise cut_off("PNG file")
    columns, rows = struct.unpack_from(">II", data, 16)
    check_size(rows, columns)
    if b"acTL" in data[: data.find(b"IDAT")]:
        raise ImageError(ImageStatus.MULTI_FRAME, "The PNG file is an animation.")
    return _as_film(imagecodecs.png_decode(data))


def read_jpeg(data: bytes) -> Film:
    header = read_jpeg_header(data)
    check_size(header.rows, header.columns)
    samples = imagecodecs.jpeg8_decode(data)
    if samples.shape[2:] == (4,):
        raise ImageError(ImageStatus.UNSUPPORTED, "The JPEG file is CMYK. Save it as grey or RGB.")
    exif = Image.Exif()
    # Viewers show a file with broken EXIF as it is stored.
    with suppress(SyntaxError, struct.error):
        exif.load(header.exif)
    mirror, turns = _UPRIGHT.get(exif.get(ExifTags.Base.Orientation, 1), (0, 0))
    return _as_film(np.rot90(samples[:, ::-1] if mirror else samples, turns))


def _as_film(samples: Samples) -> Film:
    channels = samples.shape[2] if samples.ndim == 3 else 1
    grey = luminance(samples) if channels >= 3 else samples.reshape(*samples.shape[:2], -1)[..., 0]
    if channels in (2, 4):
        # What is wholly transparent shows a viewer's black background.
        grey = np.where(samples[..., -1] == 0, 0, grey)
    return grey.astype(np.float32) / np.float32(white_level(grey))
