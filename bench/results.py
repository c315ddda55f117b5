"""What a benchmark measured. As JSON, it holds no input."""

import platform
import re
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Self

import numpy as np
import onnxruntime

from befund.cards import Record
from befund.runtime import Device, Placement, usable_cores


class Timing(Record):
    """The percentiles are of a whole batch, or of one request."""

    samples: int
    p50_ms: float
    p95_ms: float
    p99_ms: float
    items_per_second: float

    @classmethod
    def of(cls, seconds: Sequence[float], items_per_second: float) -> Self:
        p50, p95, p99 = (1000 * np.percentile(seconds, [50, 95, 99])).round(3).tolist()
        rate = round(items_per_second, 3)
        return cls(samples=len(seconds), p50_ms=p50, p95_ms=p95, p99_ms=p99, items_per_second=rate)


class InProcess(Record):
    contender: str
    batch_size: int
    length: str
    # In characters of a report, or bytes of an image.
    median_size: int
    timing: Timing
    peak_mib: float | None
    # How many times as fast befund is.
    befund_ratio: float


class Served(Record):
    clients: int
    timing: Timing
    failed: int
    # Of Java and the workers together.
    peak_mib: float
    share_of_in_process: float
    # With the answers in process.
    agreement: dict[str, float]


class Results(Record):
    model: str
    stock_model: str
    inputs: str
    machine: dict[str, str]
    in_process: list[InProcess]
    # By contender: agreement with the first, and accuracy where the inputs have gold labels.
    quality: dict[str, dict[str, float]]
    gpu_mib: dict[str, float]
    served: list[Served]
    # By contender, the cause.
    left_out: dict[str, str]


def describe_machine(placement: Placement) -> dict[str, str]:
    import torch

    cpuinfo = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    on_gpu = placement.device is Device.CUDA
    return {
        "processor": named[1] if named else platform.processor(),
        "cores": str(usable_cores()),
        "threads": str(placement.threads),
        "device": torch.cuda.get_device_name() if on_gpu else "cpu",
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
        "onnxruntime": onnxruntime.__version__,
        **{name: version(name) for name in ("befund", "torch", "transformers", "tokenizers")},
    }
