"""Write one film in the many forms that a PACS or a viewer exports."""

import io

import imagecodecs
import numpy as np
from pydicom import Dataset, FileMetaDataset, encaps, uid

from befund.images.phantom import draw_phantom

ENCODERS = {
    uid.JPEGLosslessSV1: lambda a, bits: imagecodecs.jpeg8_encode(
        a, lossless=True, predictor=1, bitspersample=bits
    ),
    uid.JPEGLSLossless: lambda a, _: imagecodecs.jpegls_encode(a),
    uid.JPEG2000Lossless: lambda a, bits: imagecodecs.jpeg2k_encode(
        a, codecformat="j2k", reversible=True, bitspersample=bits
    ),
    uid.JPEGBaseline8Bit: lambda a, _: imagecodecs.jpeg8_encode(a, level=98),
    uid.JPEGExtended12Bit: lambda a, _: imagecodecs.jpeg8_encode(a, level=98, bitspersample=12),
}
FILM = np.ascontiguousarray(imagecodecs.png_decode(draw_phantom(0, pneumothorax=True))[:, :300])
FILM_12 = FILM.astype(np.uint16) * 16


def dicom(stored=FILM_12, syntax=uid.ExplicitVRLittleEndian, bits=12, **tags):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.SOPClassUID = uid.ComputedRadiographyImageStorage
    dataset.Modality, dataset.PatientName = "CR", "MARKER^NAME"
    colour = "RGB" if stored.ndim == 3 else "MONOCHROME2"
    dataset.set_pixel_data(stored, colour, min(bits, 8 * stored.itemsize))
    if syntax == uid.RLELossless:
        dataset.compress(syntax)
    elif syntax in ENCODERS:
        patterns = stored.view(f"u{stored.itemsize}") & (2**dataset.BitsStored - 1)
        frame = ENCODERS[syntax](patterns, dataset.BitsStored)
        dataset.PixelData = encaps.encapsulate([frame], fragments_per_frame=3)
        dataset["PixelData"].VR, dataset["PixelData"].is_undefined_length = "OB", True
    elif syntax == uid.ExplicitVRBigEndian:
        dataset.PixelData = stored.byteswap().tobytes()
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.update(tags)
    file = io.BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()


def lut(first, entries, bits):
    table = Dataset()
    table.add_new("LUTDescriptor", "US", [len(entries), first, bits])
    table.add_new("LUTData", "OW", np.array(entries, "<u2").tobytes())
    return [table]
