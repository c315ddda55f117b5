"""Run a graph on buffers that stay on its device."""

import threading
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

# Each holds its buffers. Callers keep to a few shapes, so this is only a bound.
_MOST_SHAPES = 32


class BoundRuns:
    """One IO binding for each shape, so that a run allocates neither inputs nor outputs."""

    def __init__(self, session: onnxruntime.InferenceSession, device: str, index: int) -> None:
        self._session, self._place = session, (device, index)
        self._by_shape: dict[object, tuple[Any, dict[str, Any]]] = {}
        self._lock = threading.Lock()

    def __call__(self, inputs: Mapping[str, NDArray[Any]]) -> list[NDArray[np.float32]]:
        arrays = {name: np.ascontiguousarray(array) for name, array in inputs.items()}
        shapes = tuple((name, array.shape) for name, array in arrays.items())
        with self._lock:
            binding, buffers = (
                self._by_shape.pop(shapes) if shapes in self._by_shape else self._bind(arrays)
            )
            for name, array in arrays.items():
                buffers[name].update_inplace(array)
                # Binding copies an input that the graph wants on another device, so it comes last.
                binding.bind_ortvalue_input(name, buffers[name])
            binding.synchronize_inputs()
            self._session.run_with_iobinding(binding)
            binding.synchronize_outputs()
            self._by_shape[shapes] = binding, buffers
            if len(self._by_shape) > _MOST_SHAPES:
                del self._by_shape[next(iter(self._by_shape))]
            # On a CPU these are views of buffers that the next run writes again.
            return [output.copy() for output in binding.copy_outputs_to_cpu()]

    def _bind(self, arrays: Mapping[str, NDArray[Any]]) -> tuple[Any, dict[str, Any]]:
        binding = self._session.io_binding()
        buffers = {
            name: onnxruntime.OrtValue.ortvalue_from_shape_and_type(a.shape, a.dtype, *self._place)
            for name, a in arrays.items()
        }
        for output in self._session.get_outputs():
            binding.bind_output(output.name, *self._place)
        return binding, buffers
