"""Draw ROC curves, calibration and scores over amounts of gold."""

import base64
import io
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from itertools import cycle

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image
from sklearn.metrics import roc_curve

from befund.images.grey import Film
from training.evaluation.document import Picture
from training.evaluation.scoring import Estimate
from training.evaluation.statistics import Flags, calibration_bins
from training.metrics import Floats

# Okabe and Ito's colours stay apart for the colour-blind, and the dashes do in print.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_DASHES = ("-", "--", "-.", ":")
_THUMBNAIL = (224, 224)


def roc_figure(caption: str, truth: Flags, scores: Mapping[str, Floats]) -> Picture:
    with _plain_text():
        axes = _unit_square("1 - specificity", "Sensitivity")
        for (name, own), (colour, dash) in zip(scores.items(), _styles(), strict=False):
            false_rate, true_rate, _ = roc_curve(truth, own)
            axes.plot(false_rate, true_rate, dash, color=colour, label=name)
        return _picture(caption, axes)


def calibration_figure(caption: str, truth: Flags, scores: Mapping[str, Floats]) -> Picture:
    """A dot's area grows with the share of the images in its bin."""
    with _plain_text():
        axes = _unit_square("Predicted probability", "Share of positives")
        for (name, own), (colour, dash) in zip(scores.items(), _styles(), strict=False):
            _, bins, sizes = np.unique(
                calibration_bins(own), return_inverse=True, return_counts=True
            )
            predicted, observed = np.bincount(bins, own) / sizes, np.bincount(bins, truth) / sizes
            axes.plot(predicted, observed, dash, color=colour, label=name)
            axes.scatter(predicted, observed, 8 + 200 * sizes / len(own), colour)
        return _picture(caption, axes)


def amounts_figure(caption: str, unit: str, lines: Mapping[str, Mapping[int, Estimate]]) -> Picture:
    """Each line with its interval as a band."""
    with _plain_text():
        axes = _axes(unit, "")
        axes.set_xscale("log")
        for (name, points), (colour, dash) in zip(lines.items(), _styles(), strict=False):
            values, low, high = np.array([(e.value, e.low, e.high) for e in points.values()]).T
            axes.plot(list(points), values, dash, marker="o", color=colour, label=name)
            axes.fill_between(list(points), low, high, color=colour, alpha=0.12, linewidth=0)
        amounts = sorted({amount for points in lines.values() for amount in points})
        axes.set_xticks(amounts, [f"{amount:,}" for amount in amounts])
        axes.set_xticks([], minor=True)
        return _picture(caption, axes)


def thumbnail(film: Film) -> Picture:
    image = Image.fromarray((film.clip(0, 1) * 255).astype(np.uint8))
    image.thumbnail(_THUMBNAIL)
    file = io.BytesIO()
    image.save(file, "JPEG", quality=85)
    return Picture("The radiograph", _data_uri("image/jpeg", file))


def _plain_text() -> AbstractContextManager[None]:
    """Users name the models, and a dollar sign in a name is no formula."""
    return matplotlib.rc_context({"text.parse_math": False, "font.size": 9, "svg.hashsalt": "-"})


def _styles() -> Iterator[tuple[str, str]]:
    return zip(cycle(_COLOURS), cycle(_DASHES))


def _axes(across: str, up: str) -> Axes:
    axes = Figure((3.6, 3.3)).add_subplot(xlabel=across, ylabel=up)
    axes.grid(color="#e3e8ee")
    return axes


def _unit_square(across: str, up: str) -> Axes:
    axes = _axes(across, up)
    axes.plot([0, 1], [0, 1], color="#aab3c0", linewidth=0.8)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return axes


def _picture(caption: str, axes: Axes) -> Picture:
    axes.legend(loc="upper left", bbox_to_anchor=(-0.15, -0.16), frameon=False)
    file = io.BytesIO()
    figure = axes.get_figure(root=True)
    assert figure
    figure.savefig(file, format="svg", bbox_inches="tight", metadata={"Date": None})
    return Picture(caption, _data_uri("image/svg+xml", file))


def _data_uri(kind: str, file: io.BytesIO) -> str:
    return f"data:{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
