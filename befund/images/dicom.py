"""Read a DICOM file."""

import io
import logging

import pydicom
from pydicom import uid

from befund.images.dicom_checks import check_tags
from befund.images.dicom_display import display
from befund.images.dicom_pixels import stored_values
from befund.images.grey import Film
from befund.images.status import ImageError, ImageStatus

# pydicom logs the values of tags that it finds fault with.
logging.getLogger("pydicom").propagate = False


def read_dicom(data: bytes) -> Film:
    # pydicom would inflate the whole file before any limit could be checked.
    if uid.DeflatedExplicitVRLittleEndian.encode() in data[:4096]:
        raise ImageError(ImageStatus.UNSUPPORTED, "The file is deflated. Export it uncompressed.")
    dataset = pydicom.dcmread(io.BytesIO(data), force=True)
    if "TransferSyntaxUID" not in dataset.file_meta:
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    if not dataset:
        raise ImageError(ImageStatus.UNREADABLE, "The DICOM file is cut off or holds no image.")
    check_tags(dataset)
    return display(stored_values(dataset), dataset)
