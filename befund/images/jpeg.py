"""Read a JPEG or JPEG-LS header, so that its size is known before it is decoded (ITU-T T.81, B)."""

import struct
from dataclasses import dataclass

from befund.images.status import cut_off

_FRAME_MARKERS = {*range(0xC0, 0xD0), 0xF7} - {0xC4, 0xC8, 0xCC}
_EXIF, _START_OF_SCAN = 0xE1, 0xDA
_END_OF_IMAGE = b"\xff\xd9"
_MAX_SEGMENTS = 10_000


@dataclass(frozen=True)
class JpegHeader:
    rows: int
    columns: int
    exif: bytes


def read_jpeg_header(data: bytes) -> JpegHeader:
    """Also refuses a stream with no end, whose missing rows the decoder would paint grey."""
    position, size, exif = 2, None, b""
    for _ in range(_MAX_SEGMENTS):
        if position + 9 > len(data) or data[position] != 0xFF:
            break
        marker, length = struct.unpack_from(">BH", data, position + 1)
        if marker == _START_OF_SCAN:
            if size and data.rfind(_END_OF_IMAGE) > position:
                return JpegHeader(size[0], size[1], exif)
            break
        if marker in _FRAME_MARKERS:
            size = size or struct.unpack_from(">HH", data, position + 5)
        elif marker == _EXIF and data.startswith(b"Exif", position + 4):
            exif = data[position + 4 : position + 2 + length]
        # 0xFF as a marker is a fill byte.
        position += 1 if marker == 0xFF else 2 + length
    raise cut_off("JPEG data")
