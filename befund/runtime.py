"""Open an ONNX graph on the right device."""

import ctypes
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from befund.binding import BoundRuns
from befund.errors import BefundError, GpuError
from befund.threads import map_in_order

_CUDA = "CUDAExecutionProvider"
_CPU = "CPUExecutionProvider"


class Device(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"

    @classmethod
    def named(cls, name: str) -> Device:
        if name not in set(cls):
            raise BefundError(f"The device must be auto, cpu or cuda, not {name!r}.")
        return cls(name)


@dataclass(frozen=True)
class Placement:
    device: Device = Device.AUTO
    gpu_index: int = 0
    # 0 leaves the number to ONNX Runtime, which takes every core.
    threads: int = 0


def load_where_it_works[Loaded](
    load: Callable[[Placement], Loaded], placement: Placement
) -> Loaded:
    """Settles `auto`. `load` must run the model too, since an unsupported GPU fails only then."""
    if placement.device is not Device.AUTO:
        return load(placement)
    with suppress(GpuError):
        return load(replace(placement, device=Device.CUDA))
    return load(replace(placement, device=Device.CPU))


class Graph:
    """A loaded graph, on CUDA if the placement says so and otherwise on the CPU."""

    def __init__(self, path: Path, placement: Placement) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = placement.threads
        # Otherwise the threads keep a core busy after a run, which a server needs for the next.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self.session, self.device = _open(path, options, placement)
        # Otherwise a CUDA fault during a run silently moves the session to the CPU.
        self.session.disable_fallback()
        is_on_gpu = self.device is Device.CUDA
        self._bound = BoundRuns(self.session, "cuda", placement.gpu_index) if is_on_gpu else None

    def run(self, inputs: Mapping[str, NDArray[Any]]) -> list[NDArray[np.float32]]:
        if not self._bound:
            return list(self.session.run(None, inputs))
        try:
            outputs = self._bound(inputs)
        except Exception as error:  # ONNX Runtime's errors share no narrower base class.
            raise GpuError(f"The GPU failed. Try --device cpu. ({error})") from None
        # Float16 can overflow, and NaN would be decoded as a finding that is absent.
        if not all(np.isfinite(output).all() for output in outputs):
            raise BefundError("On this GPU, the model's result is not a number. Use --device cpu.")
        return outputs


class SideBySide:
    """Runs many small inputs on a CPU, one on each thread. Sharing out each run gains far less."""

    def __init__(self, path: Path, threads: int) -> None:
        self._path, self._threads = path, threads

    def pays_for(self, runs: int) -> bool:
        return runs >= 4 * self._threads

    def run_each(
        self, inputs: Iterable[Mapping[str, NDArray[Any]]]
    ) -> Iterator[list[NDArray[np.float32]]]:
        return map_in_order(self._graph.run, inputs, self._threads)

    @cached_property
    def _graph(self) -> Graph:
        """A session's threads are fixed, so this is a second copy, loaded on first use."""
        return Graph(self._path, Placement(Device.CPU, threads=1))


def cuda_graph_of(path: Path) -> Path:
    """Where a bundle keeps the graph that CUDA runs in place of this one, if it has one."""
    return path.with_suffix(".cuda.onnx")


def usable_cores() -> int:
    return os.process_cpu_count() or 1


def _open(
    path: Path, options: onnxruntime.SessionOptions, placement: Placement
) -> tuple[onnxruntime.InferenceSession, Device]:
    if placement.device is Device.CUDA:
        own = cuda_graph_of(path) if cuda_graph_of(path).exists() else path
        return _open_on_cuda(own, options, placement.gpu_index), Device.CUDA
    # On a CPU, that fused operator takes six times as long as the two that it replaces.
    session = onnxruntime.InferenceSession(
        path, options, providers=[_CPU], disabled_optimizers=["SkipLayerNormFusion"]
    )
    return session, Device.CPU


def _open_on_cuda(
    path: Path, options: onnxruntime.SessionOptions, gpu_index: int
) -> onnxruntime.InferenceSession:
    missing = "CUDA was asked for, but"
    if _CUDA not in onnxruntime.get_available_providers():
        raise GpuError(f"{missing} this ONNX Runtime has no CUDA. Install onnxruntime-gpu.")
    if not _has_driver():
        raise GpuError(f"{missing} no NVIDIA driver is installed.")
    # It prints what is missing, and standard output may be the table of results.
    with redirect_stdout(sys.stderr):
        onnxruntime.preload_dlls()
    # TF32 would move the results away from those that export checked.
    provider = (_CUDA, {"device_id": gpu_index, "use_tf32": 0})
    try:
        session = onnxruntime.InferenceSession(path, options, [provider, _CPU], enable_fallback=0)
    except Exception as error:  # ONNX Runtime's errors share no narrower base class.
        raise GpuError(f"{missing} it did not start: {error}") from None
    if _CUDA not in session.get_providers():
        raise GpuError(f"{missing} its libraries did not load. Install CUDA 13 and cuDNN 9.")
    return session


def _has_driver() -> bool:
    """Asking first spares a machine without a GPU the seconds that CUDA's libraries take."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True
