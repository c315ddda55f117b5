"""Decode a DICOM image's stored values.

The compressed syntaxes go to imagecodecs: pydicom's plug-in for JPEG Lossless is under the GPL.
"""

import struct

import imagecodecs
import numpy as np
from pydicom import Dataset, encaps, pixels, uid

from befund.images.grey import Samples, luminance
from befund.images.jpeg import read_jpeg_header
from befund.images.status import ImageError, ImageStatus, cut_off

_JPEG_2000_START = b"\xff\x4f\xff\x51"


def stored_values(dataset: Dataset) -> Samples:
    if dataset.BitsAllocated not in (8, 16):
        raise ImageError(ImageStatus.UNSUPPORTED, "Bits Allocated (0028,0100) must be 8 or 16.")
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        raise ImageError(ImageStatus.UNSUPPORTED, "The image is PALETTE COLOR. Export it in grey.")
    samples = _decode(dataset, dataset.file_meta.TransferSyntaxUID)
    if samples.ndim == 3:
        return luminance(samples)
    # Keep the stored bits alone, and carry the sign of signed values (PS3.5 8.1.1).
    is_compressed = dataset.file_meta.TransferSyntaxUID.is_compressed
    high_bit = dataset.BitsStored - 1
    if not is_compressed:
        high_bit = max(high_bit, dataset.get("HighBit") or 0)
    words = samples.astype(np.int16 if dataset.PixelRepresentation else np.uint16)
    words <<= 15 - high_bit
    words >>= 16 - dataset.BitsStored
    return words


def _decode(dataset: Dataset, syntax: uid.UID) -> Samples:
    if syntax in uid.UncompressedTransferSyntaxes:
        expected = pixels.utils.get_expected_length(dataset)
        if len(dataset.PixelData) < expected:
            raise cut_off("pixel data")
        # Some writers pad, but a whole row too many shears the image or hides a frame.
        if len(dataset.PixelData) >= expected + dataset.Columns:
            raise ImageError(
                ImageStatus.UNREADABLE, "The pixel data is longer than Rows and Columns allow."
            )
    elif len(encaps.parse_basic_offsets(dataset.PixelData)) > 1:
        raise ImageError(ImageStatus.MULTI_FRAME, "The pixel data holds more than one image.")
    if syntax in (*uid.UncompressedTransferSyntaxes, uid.RLELossless):
        return pixels.utils.pixel_array(dataset, index=0, correct_unused_bits=False)
    frame = encaps.get_frame(dataset.PixelData, 0, number_of_frames=1)
    if syntax in uid.JPEG2000TransferSyntaxes:
        _check_stream_size(dataset, *_jpeg_2000_size(frame))
        return imagecodecs.jpeg2k_decode(frame, numthreads=0)
    if syntax in (*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes):
        header = read_jpeg_header(frame)
        _check_stream_size(dataset, header.rows, header.columns)
        is_ls = syntax in uid.JPEGLSTransferSyntaxes
        return imagecodecs.jpegls_decode(frame) if is_ls else imagecodecs.jpeg8_decode(frame)
    raise ImageError(
        ImageStatus.UNSUPPORTED,
        "The transfer syntax is none of uncompressed, JPEG, JPEG-LS, JPEG 2000 and RLE.",
    )


def _jpeg_2000_size(frame: bytes) -> tuple[int, int]:
    """From the SIZ segment (ITU-T T.800, A.5.1)."""
    start = frame.find(_JPEG_2000_START)
    if start < 0 or b"\xff\xd9" not in frame.rstrip(b"\0")[-16:]:
        raise cut_off("JPEG 2000 data")
    right, bottom, left, top = struct.unpack_from(">IIII", frame, start + 8)
    (components,) = struct.unpack_from(">H", frame, start + 40)
    if components > 3:
        raise ImageError(ImageStatus.MULTI_FRAME, "The JPEG 2000 data holds more than one image.")
    return bottom - top, right - left


def _check_stream_size(dataset: Dataset, rows: int, columns: int) -> None:
    """The pixel limit was checked on the tags, and the decoder goes by the stream."""
    if (rows, columns) != (dataset.Rows, dataset.Columns):
        raise ImageError(
            ImageStatus.UNREADABLE, "The compressed image's size differs from Rows and Columns."
        )
