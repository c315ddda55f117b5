"""Show stored values as a viewer would (DICOM PS3.3 C.11 and PS3.4 N.2).

In order: mask padding, modality LUT, VOI LUT or window, invert, blank padding and shutters.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from pydicom import Dataset

from befund.images.grey import Film, Mask, Samples, strips, white_level

Values = NDArray[np.float64]


def display(stored: Samples, dataset: Dataset) -> Film:
    hidden = [mask for mask in (_padding(stored, dataset), _shutters(dataset)) if mask is not None]
    outside = np.logical_or.reduce(hidden) if hidden else None
    shown = stored if outside is None else stored[~outside]
    if not shown.size:
        return np.zeros(stored.shape, dtype=np.float32)
    # Each possible value is transformed once, in the order of its 16-bit pattern.
    words = np.arange(2**16, dtype=np.uint16)
    values = apply_modality_lut(
        words.view(np.int16) if stored.dtype.kind == "i" else words, dataset
    )
    grey = apply_voi(values, dataset)
    if grey is None:
        grey = _scale_by_range(values, shown, dataset)
    if _is_inverted(dataset):
        grey = 1 - grey
    table, film = grey.astype(np.float32), np.empty(stored.shape, np.float32)
    for rows in strips(stored):
        table.take(stored[rows], out=film[rows], mode="wrap")
    if outside is not None:
        # As dark as the film's darkest, so that blanking does not change its contrast.
        film[outside] = film.min(where=~outside, initial=np.inf)
    return film


def apply_modality_lut(stored: Samples, dataset: Dataset) -> Values:
    if table := _first_table(dataset, "ModalityLUTSequence"):
        return _look_up(stored.astype(np.float64), table, stored.dtype.kind == "i")
    slope = _first(dataset.get("RescaleSlope")) or 1
    return stored.astype(np.float64) * slope + (_first(dataset.get("RescaleIntercept")) or 0)


def apply_voi(values: Values, dataset: Dataset) -> Values | None:
    """Grey from 0 to 1 by the first VOI LUT or window (C.11.2.1.2), or None without either."""
    if table := _first_table(dataset, "VOILUTSequence"):
        grey = _look_up(values, table, is_signed=bool(values.min() < 0))
        # By the entries, since the descriptor's bit depth is often wrong.
        return grey / white_level(grey.astype(np.int64))
    centre, width = _first(dataset.get("WindowCenter")), _first(dataset.get("WindowWidth"))
    if centre is None or width is None or width <= 0:
        return None
    function = dataset.get("VOILUTFunction")
    if function == "SIGMOID":
        sigmoid: Values = (1 + np.tanh(2 * (values - centre) / width)) / 2
        return sigmoid
    if function != "LINEAR_EXACT":
        centre, width = centre - 0.5, max(width - 1, 1e-6)
    return np.clip((values - centre) / width + 0.5, 0, 1)


def _scale_by_range(values: Values, shown: Samples, dataset: Dataset) -> Values:
    bits, is_signed = dataset.get("BitsStored", 16), shown.dtype.kind == "i"
    if bits == 16:
        # Often only the size of the container.
        is_signed = bool(shown.min() < 0)
        bits = white_level(np.array([-1 - int(shown.min()), shown.max()])).bit_length() + is_signed
    possible = np.arange(2**bits) - (2 ** (bits - 1) if is_signed else 0)
    ends = apply_modality_lut(possible, dataset)
    return np.clip((values - float(ends.min())) / (float(np.ptp(ends)) or 1), 0, 1)


def _first_table(dataset: Dataset, keyword: str) -> Dataset | None:
    return next((table for table in dataset.get(keyword) or () if "LUTData" in table), None)


def _look_up(values: Values, table: Dataset, is_signed: bool) -> Values:
    """Values outside the table take its first or last entry (C.11.1.1)."""
    count, first, _ = table.LUTDescriptor
    count = count % 2**16 or 2**16
    if is_signed:
        first = _signed(first)
    entries = table.LUTData
    if isinstance(entries, bytes):
        order = ">" if table.original_encoding[1] is False else "<"
        entries = np.frombuffer(entries, f"{order}u2" if len(entries) >= 2 * count else "u1")
    indices = np.clip(np.rint(values) - first, 0, count - 1).astype(np.intp)
    looked_up: Values = np.asarray(entries, dtype=np.float64)[indices]
    return looked_up


def _is_inverted(dataset: Dataset) -> bool:
    """MONOCHROME1 and INVERSE describe one inversion, not two (C.8.11.3.1.2)."""
    if shape := dataset.get("PresentationLUTShape"):
        return bool(shape == "INVERSE")
    return bool(dataset.PhotometricInterpretation == "MONOCHROME1")


def _padding(stored: Samples, dataset: Dataset) -> Mask | None:
    value = dataset.get("PixelPaddingValue")
    if value is None:
        return None
    limit = dataset.get("PixelPaddingRangeLimit")
    ends = [value, value if limit is None else limit]
    low, high = sorted(map(_signed, ends) if stored.dtype.kind == "i" else ends)
    padding: Mask = (stored >= low) & (stored <= high)
    return padding


def _shutters(dataset: Dataset) -> Mask | None:
    """What any display shutter covers (C.7.6.11). One with no opening was never filled in."""
    shapes = dataset.get("ShutterShape") or []
    covered = None
    for shape in set([shapes] if isinstance(shapes, str) else shapes):
        opening = _opening(shape, dataset)
        if opening.any():
            covered = ~opening if covered is None else covered | ~opening
    return covered


def _opening(shape: str, dataset: Dataset) -> Mask:
    # The coordinates count from 1.
    opening = Image.new("1", (dataset.Columns + 1, dataset.Rows + 1))
    draw = ImageDraw.Draw(opening)
    if shape == "RECTANGULAR":
        edges = ("LeftVertical", "UpperHorizontal", "RightVertical", "LowerHorizontal")
        left, top, right, bottom = (int(dataset.get(f"Shutter{edge}Edge") or 0) for edge in edges)
        if left <= right and top <= bottom:
            draw.rectangle([left, top, right, bottom], fill=1)
    elif shape == "CIRCULAR" and (centre := dataset.get("CenterOfCircularShutter")):
        radius = min(int(dataset.get("RadiusOfCircularShutter") or 0), 2**16)
        draw.circle((int(centre[1]), int(centre[0])), radius, fill=1)
    elif shape == "POLYGONAL" and (vertices := dataset.get("VerticesOfThePolygonalShutter")):
        points = list(map(int, vertices))
        draw.polygon(list(zip(points[1::2], points[::2], strict=True)), fill=1)
    return np.asarray(opening)[1:, 1:]


def _first(value: Any) -> float | None:
    if isinstance(value, Sequence) and not isinstance(value, str):
        value = value[0] if value else None
    # Software in a German locale sometimes writes a decimal comma.
    return None if value in (None, "") else float(str(value).replace(",", "."))


def _signed(word: int) -> int:
    """A value whose VR depends on Pixel Representation is often written as unsigned."""
    return word - 2**16 if word >= 2**15 else word
