"""Draw a crude chest film, for checks and demonstrations that must need no patient."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

_SIDE = 320


def draw_phantom(seed: int, *, pneumothorax: bool = False) -> bytes:
    """A PNG file. The pneumothorax is a black crescent around one collapsed lung."""
    rng = np.random.default_rng(seed)
    film = Image.new("L", (_SIDE, _SIDE), 15)
    draw = ImageDraw.Draw(film)

    def oval(x: float, y: float, across: float, down: float, grey: int) -> None:
        x, y = (value + rng.normal(0, 0.008) for value in (x, y))
        draw.ellipse([_SIDE * v for v in (x - across, y - down, x + across, y + down)], grey)

    oval(0.5, 0.6, 0.47, 0.6, int(rng.integers(150, 190)))
    collapsed = rng.choice([-1, 1]) if pneumothorax else 0
    lung = int(rng.integers(75, 105))
    for side in (-1, 1):
        oval(0.5 + 0.2 * side, 0.47, 0.15, 0.32, 20 if side == collapsed else lung)
        if side == collapsed:
            oval(
                0.5 + 0.15 * side, 0.54, rng.uniform(0.07, 0.1), rng.uniform(0.17, 0.23), lung + 20
            )
    oval(0.54, 0.66, rng.uniform(0.11, 0.16), 0.12, 205)
    grey = np.asarray(film.filter(ImageFilter.GaussianBlur(2)), dtype=np.float64)
    y, x = np.mgrid[0 : 1 : _SIDE * 1j, -0.5 : 0.5 : _SIDE * 1j]
    ribs = 18 * (np.sin(55 * (y - 0.7 * x**2) + rng.uniform(0, 6)) > 0.5)
    grey += ribs * (np.abs(x) < 0.38) + rng.normal(0, 3, grey.shape)
    png = io.BytesIO()
    Image.fromarray(grey.clip(0, 255).astype(np.uint8)).save(png, "PNG")
    return png.getvalue()
