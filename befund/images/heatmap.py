"""Draw class-activation maps over the film, one panel a finding."""

import io
import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from befund.cards import Preprocessing
from befund.images.crops import Box, crops_of, resize, stretch, whole
from befund.images.grey import Film

_PANEL_SIDE = 512
_CAPTION_HEIGHT = 28
_PANELS_PER_ROW = 4
_GLOW = np.array([1.0, 0.3, 0.0], dtype=np.float32)
_MOST_OPACITY = 0.6
_OUTLINE = (0.2, 0.7, 1.0)
# In logits. Without a floor, the noise on a normal film would glow like a finding.
_LEAST_PEAK = 4.0
# Pillow's own font has no umlauts.
_DIGRAPHS = str.maketrans(
    {"ä": "ae", "ö": "oe", "ü": "ue", "Ä": "Ae", "Ö": "Oe", "Ü": "Ue", "ß": "ss"}
)


def merge_maps(maps: Film, shape: tuple[int, ...], settings: Preprocessing) -> Film:
    """One finding's map of each crop, put back in its place on the scaled film and averaged."""
    total, weight = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    for crop, activation in zip(crops_of(shape, settings), maps, strict=True):
        # Fading each crop towards its rim hides the seams.
        fade = np.hanning(crop.size + 2)[1:-1]
        upright = activation[:, ::-1] if crop.mirrored else activation
        total[crop.area] += resize(upright, crop.size, crop.size) * np.outer(fade, fade)
        weight[crop.area] += np.outer(fade, fade)
    return np.divide(total, weight, out=total, where=weight > 0)


def draw_heatmaps(film: Film, seen: Box, maps: Sequence[Film], captions: Sequence[str]) -> bytes:
    """Each map shows where, and its caption how likely. The maps cover `seen`."""
    rows, columns = (_PANEL_SIDE * length // max(film.shape) for length in film.shape)
    background = stretch(resize(film, rows, columns), film)[..., None].repeat(3, axis=2)
    place = tuple(
        slice(span.start * shown // length, math.ceil(span.stop * shown / length))
        for span, shown, length in zip(seen, (rows, columns), film.shape, strict=True)
    )
    if seen != whole(film):
        background[place][[0, -1]] = background[place][:, [0, -1]] = _OUTLINE
    across = min(len(maps), _PANELS_PER_ROW)
    height = rows + _CAPTION_HEIGHT
    sheet = Image.new("RGB", (across * columns, math.ceil(len(maps) / across) * height))
    font = ImageFont.load_default(size=18)
    for index, (activation, caption) in enumerate(zip(maps, captions, strict=True)):
        heat = np.zeros((rows, columns, 1), np.float32)
        heat[place] = resize(activation.clip(min=0), *heat[place].shape[:2])[..., None]
        opacity = _MOST_OPACITY * heat / max(float(heat.max()), _LEAST_PEAK)
        panel = background * (1 - opacity) + _GLOW * opacity
        left, top = index % across * columns, index // across * height
        pixels = np.rint(255 * panel.clip(0, 1)).astype(np.uint8)
        sheet.paste(Image.fromarray(pixels), (left, top + _CAPTION_HEIGHT))
        ImageDraw.Draw(sheet).text((left + 6, top + 3), caption.translate(_DIGRAPHS), font=font)
    png = io.BytesIO()
    sheet.save(png, "PNG", compress_level=3)
    return png.getvalue()
