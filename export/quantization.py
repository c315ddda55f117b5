"""Make a labeler's graph compute in int8, and judge whether its labels hold."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean
from types import SimpleNamespace
from typing import Any

from onnxruntime.quantization import QuantType, quantize_dynamic, quantize_static

from befund.labels import LabelSet
from befund.neural.batches import Inputs
from export.graph import quiet_tools
from training.metrics import Labels, macro_f1

MOST_F1_LOST = 0.005
# Gold labels are noisy, so a broken graph could match them by luck.
LEAST_AGREEMENT = 0.995


def quantize(source: Path, target: Path, calibration: Iterable[Inputs] | None) -> None:
    """With batches to calibrate on, the scales are fixed. Without, each run finds its own."""
    # Weights of 7 bits, since 8 overflow on an x86 processor without VNNI.
    options: dict[str, Any] = {
        "op_types_to_quantize": ["MatMul"],
        "per_channel": True,
        "reduce_range": True,
    }
    extra = {"MatMulConstBOnly": True, "OpTypesToExcludeOutputQuantization": ["MatMul"]}
    with quiet_tools():
        if calibration is None:
            quantize_dynamic(source, target, extra_options=extra, **options)
        else:
            batches = iter(calibration)
            reader = SimpleNamespace(get_next=lambda: next(batches, None))
            quantize_static(
                source,
                target,
                reader,
                activation_type=QuantType.QUInt8,
                extra_options=extra,
                **options,
            )


def compare(
    exact: Sequence[Labels],
    quantized: Sequence[Labels],
    gold: Sequence[Labels] | None,
    label_set: LabelSet,
) -> dict[str, float]:
    """Without gold labels, those of the float32 graph stand in for them."""
    reference = gold or exact
    before, after = (
        fmean(macro_f1(reference, own, label_set).values() or [0]) for own in (exact, quantized)
    )
    same = fmean(a[name] is b[name] for a, b in zip(exact, quantized, strict=True) for name in a)
    return {"mean F1 lost": round(before - after, 4), "labels unchanged": round(same, 4)}


def quality_holds(comparison: dict[str, float]) -> bool:
    return (
        comparison["mean F1 lost"] <= MOST_F1_LOST
        and comparison["labels unchanged"] >= LEAST_AGREEMENT
    )
