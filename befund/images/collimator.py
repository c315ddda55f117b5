"""Find the field that a rectangular collimator left exposed (Nowak et al. 2024, supplement S1).

Each edge is sought as the left edge of the film, turned accordingly. Lengths are in pixels of a
reduced film, and greys are shares of its range.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image

from befund.images.grey import Film, Mask

Numbers = NDArray[np.floating]
_SIDE = 256
_SCAN_LINES = 64
# Each scan line's distance from the middle of the edge.
_ALONG = (np.arange(_SCAN_LINES) + 0.5) * _SIDE / _SCAN_LINES - _SIDE / 2
_DEEPEST = 112
_SLOPES = np.arange(-24, 25) / 64
_NEAR, _FAR = 2, 8
_HUBER_LIMIT = 0.3
_ON_THE_LINE = 0.7
_LEAST_STEP = 0.025
_LEAST_POINTS = 12
_LEAST_SHARPNESS = 0.45
_CERTAIN_POINTS = 20
_CERTAIN_SHARE = 0.7
_CERTAIN_AREA = 0.02
_LONGEST_FLUID_LEVEL = 0.6
_SQUARE = 0.04
_SAME_GREY = 0.1
_LEAST_PLAIN_SHARE = 0.85
_FURTHEST_FROM_BLACK_OR_WHITE = 0.2


class _Line(NamedTuple):
    depth: float
    slope: float

    def depth_at(self, along: Numbers) -> Numbers:
        return self.depth + self.slope * along

    def exposed(self, shape: tuple[int, ...]) -> Mask:
        rows, columns = shape
        along = ((np.arange(rows) + 0.5) / rows - 0.5) * _SIDE
        first = (self.depth_at(along) * columns / _SIDE).round().astype(np.int32)
        return np.arange(columns, dtype=np.int32) >= first[:, None]


class _Edge(NamedTuple):
    line: _Line
    turns: int
    is_certain: bool

    def tilt(self, shape: tuple[int, ...]) -> float:
        """The slope before the film was squeezed, which all edges of a rectangle share."""
        rows, columns = shape[::-1] if self.turns % 2 else shape
        return self.line.slope * columns / rows


def exposed_field(film: Film) -> Mask | None:
    """None if no edge of a collimator shows."""
    stride = max(1, min(film.shape) // (2 * _SIDE))
    sparse = Image.fromarray(film[::stride, ::stride])
    small = np.asarray(sparse.resize((_SIDE, _SIDE), Image.Resampling.BOX))
    darkest, brightest = np.quantile(small[::2, ::2], [0.005, 0.995]).tolist()
    small = (small - darkest) / ((brightest - darkest) or 1)
    edges = [edge for turns in range(4) for edge in _edges(small, turns)]
    tilts = [edge.tilt(film.shape) for edge in edges if edge.is_certain]
    if not tilts:
        return None
    field = np.ones(film.shape, np.bool_)
    for edge in edges:
        # A faint edge counts only if it is square with a certain one.
        if min(abs(edge.tilt(film.shape) - tilt) for tilt in tilts) < _SQUARE:
            turned = np.rot90(field, edge.turns)
            turned &= edge.line.exposed(turned.shape)
    return field


def _edges(film: Film, turns: int) -> Iterator[_Edge]:
    """The outside is dark, or white where the few rays that reach it are shown as bone is."""
    lines = np.rot90(film, turns).reshape(_SCAN_LINES, -1, _SIDE).mean(axis=1)
    steps, far_steps = _steps(lines, _NEAR), _steps(lines, _FAR)
    votes = _votes(lines, steps)
    for sign, unexposed_grey in ((1, 0), (-1, 1)):
        slope, depth = np.unravel_index((sign * votes).argmax(), votes.shape)
        rows, depths = _edge_points(sign * steps, _Line(float(depth), _SLOPES[slope]))
        if len(rows) < _LEAST_POINTS:
            continue
        line = _Line(*huber_line(_ALONG[rows], depths))
        on_line = np.abs(line.depth_at(_ALONG[rows]) - depths) < _ON_THE_LINE
        outside = lines[~line.exposed(lines.shape)]
        if on_line.sum() >= _LEAST_POINTS and _is_plain(outside, unexposed_grey):
            points = rows[on_line], depths[on_line].round().astype(np.intp)
            # The body's outline can be straight too, but its grey goes on rising further in.
            is_sharp = abs(steps[points].sum()) >= _LEAST_SHARPNESS * abs(far_steps[points].sum())
            is_straight = on_line.sum() >= max(_CERTAIN_POINTS, _CERTAIN_SHARE * len(rows))
            is_wide = outside.size >= _CERTAIN_AREA * lines.size
            # A fluid level is sharp, straight and white below, but ends at the body's wall.
            is_long = sign > 0 or np.ptp(points[0]) >= _LONGEST_FLUID_LEVEL * _SCAN_LINES
            yield _Edge(line, turns, bool(is_sharp and is_straight and is_wide and is_long))


def _steps(lines: Film, reach: int) -> Film:
    """[line, depth]: the mean grey in front of each point, less the mean behind it."""
    padded = np.pad(lines, ((0, 0), (reach, 0)), "edge")[:, : _DEEPEST + 2 * reach]
    means: Film = sliding_window_view(padded, reach, axis=1).mean(axis=2)
    return means[:, reach:] - means[:, :-reach]


def _votes(lines: Film, steps: Film) -> Film:
    """[slope, depth]: how many steps with plain grey behind them lie on each line, by their sign.

    The points are sought near the winner. Else they would follow the ribs where an edge is in air.
    """
    behind = np.pad(lines, ((0, 0), (_NEAR + 1, 0)), "edge")[:, : _DEEPEST + 1]
    count = np.arange(1, _DEEPEST + 2)
    variance = np.cumsum(behind**2, axis=1) / count - (np.cumsum(behind, axis=1) / count) ** 2
    spread = np.sqrt(variance.clip(min=0))
    votes = steps / (np.abs(steps) + 2 * _LEAST_STEP + 8 * spread)
    shifts = np.rint(np.outer(_SLOPES, _ALONG)).astype(np.intp)
    room = int(shifts.max())
    shifted = sliding_window_view(np.pad(votes, ((0, 0), (room, room))), _DEEPEST + 1, axis=1)
    totals: Film = shifted[np.arange(_SCAN_LINES), shifts + room].sum(axis=1)
    return totals


def _edge_points(steps: Film, guess: _Line) -> tuple[NDArray[np.intp], Numbers]:
    """The scan lines that show a step near the guess, and the depth of its peak on each."""
    distances = np.abs(np.arange(_DEEPEST + 1) - guess.depth_at(_ALONG)[:, None])
    nearby = np.where(distances <= 2 * _NEAR, steps, 0)
    rows = np.flatnonzero(nearby.max(axis=1) >= _LEAST_STEP)
    # The centre of the peak's upper half places it to a fraction of a pixel.
    peaks = (nearby[rows] - nearby[rows].max(axis=1, keepdims=True) / 2).clip(min=0)
    return rows, peaks @ np.arange(_DEEPEST + 1) / peaks.sum(axis=1)


def huber_line(x: Numbers, y: Numbers) -> tuple[float, float]:
    """Intercept and slope under Huber's loss, by iteratively reweighted least squares."""
    weights = np.ones(len(x))
    for _ in range(20):
        mean_x, mean_y = weights @ x / weights.sum(), weights @ y / weights.sum()
        slope = (weights * (x - mean_x)) @ y / ((weights * (x - mean_x)) @ x)
        intercept = mean_y - slope * mean_x
        weights = _HUBER_LIMIT / np.abs(y - intercept - slope * x).clip(min=_HUBER_LIMIT)
    return float(intercept), float(slope)


def _is_plain(outside: Film, unexposed_grey: int) -> bool:
    """Nearly all one grey, and that near black or white. So no anatomy is cut off."""
    if not outside.size:
        return False
    grey = np.median(outside)
    is_even = (np.abs(outside - grey) < _SAME_GREY).mean() >= _LEAST_PLAIN_SHARE
    return bool(is_even and abs(grey - unexposed_grey) < _FURTHEST_FROM_BLACK_OR_WHITE)
