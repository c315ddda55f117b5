"""Add known, tilted collimation to real films, and measure how well it is found.

usage: collimator_crop.py IMAGE ...

Also lists the films that are cut as they are, which may have a real border.
"""

import sys
from pathlib import Path

import numpy as np

from befund.images.collimator import exposed_field
from befund.images.grey import Film, Mask
from befund.images.reading import read_radiograph

# The grey outside, how much of the anatomy shows through it, its noise, and the number of edges.
KINDS = {
    "dark": (0.0, 0.0, 0.0, 4),
    "dark, noisy, with scatter": (0.04, 0.08, 0.03, 4),
    "white": (1.0, 0.0, 0.0, 4),
    "white, noisy, with scatter": (0.96, 0.08, 0.03, 4),
    "dark, one edge": (0.02, 0.0, 0.01, 1),
    "dark, two edges": (0.02, 0.0, 0.01, 2),
    "white, three edges": (0.98, 0.0, 0.01, 3),
}
MOST_TILT_DEGREES = 12


def collimate(film: Film, kind: str, rng: np.random.Generator) -> tuple[Film, Mask]:
    """Each edge lies 5 to 18% into the film, and has a penumbra of up to 1% of its side."""
    grey, scatter, noise, edges = KINDS[kind]
    rows, columns = film.shape
    y, x = np.ogrid[-rows / 2 + 0.5 : rows / 2, -columns / 2 + 0.5 : columns / 2]
    tilt = np.radians(rng.uniform(-MOST_TILT_DEGREES, MOST_TILT_DEGREES))
    depth = np.full(film.shape, np.inf)
    for side in rng.permutation(4)[:edges]:
        angle = tilt + side * np.pi / 2
        distance = (0.5 - rng.uniform(0.05, 0.18)) * (rows if side % 2 else columns)
        depth = np.minimum(depth, distance - x * np.cos(angle) - y * np.sin(angle))
    exposure = (0.5 + depth / (rng.uniform(0.002, 0.01) * rows)).clip(0, 1)
    outside = grey + scatter * (film - grey) + rng.normal(0, noise, film.shape)
    return (outside + exposure * (film - outside)).clip(0, 1).astype(np.float32), depth > 0


def overlap(film: Film, field: Mask) -> tuple[float, float]:
    """The IoU of the found field with the true one, and the share of the true one that is lost."""
    found = exposed_field(film)
    found = np.ones_like(field) if found is None else found
    both = (found & field).sum()
    return both / (found | field).sum(), 1 - both / field.sum()


def main(paths: list[Path]) -> None:
    films = [read_radiograph(path) for path in paths]
    rng = np.random.default_rng(0)
    for kind in KINDS:
        ious, lost = np.array([overlap(*collimate(film, kind, rng)) for film in films]).T
        print(
            f"{kind}: mean IoU {ious.mean():.3f}, {(ious >= 0.95).mean():.1%} reach 0.95, "
            f"lowest {ious.min():.3f}, most of the field lost {lost.max():.1%}"
        )
    fields = zip(paths, map(exposed_field, films), strict=True)
    cut = {path.name: 1 - field.mean() for path, field in fields if field is not None}
    print(f"Cut as they are: {len(cut)} of {len(films)}.")
    print(", ".join(f"{name} {share:.0%}" for name, share in cut.items()))


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
