"""Time reading and scaling a full-size film in each format, against its codec alone.

usage: decode_speed.py IMAGE

IMAGE is a real radiograph. It is enlarged to 3,300 px a side and written in each format.
"""

import io
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom

from befund.images.crops import resize, scale
from befund.images.reading import read_radiograph
from training.classifier.cropping import preprocessing_of
from training.classifier.recipe import CLASSIFIER_RECIPE, ClassifierRecipe
from training.recipe import load_recipe

SIDE = 3300
REPEATS = 5
SETTINGS = preprocessing_of(load_recipe(ClassifierRecipe, CLASSIFIER_RECIPE, None))


def milliseconds(work: Callable[[bytes], object], data: bytes) -> float:
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        work(data)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def main(image: Path) -> None:
    film = resize(read_radiograph(image), SIDE, SIDE)
    noise = np.random.default_rng(0).normal(0, 0.003, film.shape)
    bits_12 = ((film + noise).clip(0, 1) * 4095).astype(np.uint16)
    bits_8 = (bits_12 >> 4).astype(np.uint8)
    dataset = pydicom.Dataset()
    dataset.Modality, dataset.SOPClassUID = "CR", pydicom.uid.ComputedRadiographyImageStorage
    dataset.set_pixel_data(bits_12, "MONOCHROME2", 12)
    dicom = io.BytesIO()
    dataset.save_as(dicom, enforce_file_format=True)
    png, jpeg = imagecodecs.png_decode, imagecodecs.jpeg8_decode
    files: dict[str, tuple[bytes | bytearray | memoryview, Callable[[bytes], object]]] = {
        "DICOM": (dicom.getvalue(), lambda data: pydicom.dcmread(io.BytesIO(data)).pixel_array),
        "PNG, 16 bits": (imagecodecs.png_encode(bits_12, level=1), png),
        "PNG, RGB": (imagecodecs.png_encode(np.dstack([bits_8] * 3), level=1), png),
        "JPEG": (imagecodecs.jpeg8_encode(bits_8, level=95), jpeg),
        "JPEG, RGB": (imagecodecs.jpeg8_encode(np.dstack([bits_8] * 3), level=95), jpeg),
    }
    for name, (data, codec) in files.items():
        ours = milliseconds(lambda file: scale(read_radiograph(file), SETTINGS), bytes(data))
        alone = milliseconds(codec, bytes(data))
        print(f"{name}, {len(data) / 1e6:.0f} MB: {ours:.0f} ms; the codec alone {alone:.0f} ms")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
