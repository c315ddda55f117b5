"""The CUDA path, on ONNX Runtime's CPU provider. benchmarks/check_cuda.py runs it on a GPU."""

from unittest.mock import Mock

import numpy as np
import pytest

from befund import BefundError, Labeler
from befund.binding import BoundRuns
from befund.bundle import GRAPH_FILE, SHIPPED_LABELER, open_bundle
from befund.errors import GpuError
from befund.neural.batches import pad
from befund.runtime import Device, Graph, Placement, cuda_graph_of
from bench.workload import read_workload


@pytest.fixture
def stand_in(monkeypatch):
    """Takes the place of a GPU. A test may wrap `run` to spoil it."""
    gpu = Mock(run=BoundRuns.__call__)

    class OnCpu(Graph):
        def __init__(self, path, placement):
            is_on_gpu = placement.device is Device.CUDA
            super().__init__(cuda_graph_of(path) if is_on_gpu else path, Placement(Device.CPU))
            if is_on_gpu:
                bound = BoundRuns(self.session, "cpu", 0)
                self._bound, self.device = lambda inputs: gpu.run(bound, inputs), Device.CUDA

    monkeypatch.setattr("befund.neural.batches._MOST_GPU_TOKENS", 512)
    monkeypatch.setattr("befund.neural.labeler.Graph", OnCpu)
    return gpu


def test_the_cuda_path_gives_the_same_labels(stand_in):
    reports = read_workload(None, None, open_bundle(SHIPPED_LABELER).card).items[:40]
    on_gpu, on_cpu = Labeler(), Labeler(device="cpu")
    assert (on_gpu.device, on_cpu.device) == ("cuda", "cpu")
    found, expected = ([r.labels for r in own.label_many(reports)] for own in (on_gpu, on_cpu))
    assert found == expected


@pytest.mark.parametrize(
    ("run", "message"),
    [
        (lambda bound, inputs: [-bound(inputs)[0]], "does not give its known answers"),
        (Mock(side_effect=RuntimeError("no kernel image")), "GPU failed.*no kernel image"),
    ],
)
def test_a_gpu_that_opens_but_does_not_work_is_passed_over_unless_asked_for(stand_in, run, message):
    stand_in.run = run
    labeler = Labeler()
    assert labeler.device == "cpu"
    assert labeler.label("Pneumothorax links.").labels["Pneumothorax"] == "positive"
    with pytest.raises(GpuError, match=message):
        Labeler(device="cuda")


def test_a_bound_run_does_not_overwrite_an_earlier_result():
    session = Graph(SHIPPED_LABELER / GRAPH_FILE, Placement(Device.CPU)).session
    bound = BoundRuns(session, "cpu", 0)
    batches = [pad([(2, token, 3)] * rows, 0) for rows in (1, 2, 1) for token in (50, 900)]
    for inputs, (found,) in zip(batches, list(map(bound, batches)), strict=True):
        np.testing.assert_array_equal(found, session.run(None, inputs)[0])


def test_an_input_that_is_copied_on_binding_is_never_stale():
    """ONNX Runtime copies at that moment if the input's operators run on another device."""
    session = Graph(SHIPPED_LABELER / GRAPH_FILE, Placement(Device.CPU)).session
    binding = session.io_binding()
    binding.bind_ortvalue_input = lambda name, own: binding.bind_cpu_input(name, own.numpy().copy())
    session.io_binding = lambda: binding
    bound = BoundRuns(session, "cpu", 0)
    for inputs in (pad([(2, token, 3)], 0) for token in (50, 900)):
        np.testing.assert_array_equal(bound(inputs)[0], session.run(None, inputs)[0])


def test_an_overflow_on_a_gpu_is_an_error_and_no_label():
    graph = Graph(SHIPPED_LABELER / GRAPH_FILE, Placement(Device.CPU))
    graph._bound = lambda _: [np.array([[0, np.nan]], np.float32)]
    with pytest.raises(BefundError, match="not a number"):
        graph.run({})


def test_a_driver_without_cuda_writes_nothing_to_standard_output(monkeypatch, capsys):
    monkeypatch.setattr("befund.runtime._has_driver", lambda: True)
    monkeypatch.setattr("onnxruntime.get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr("onnxruntime.preload_dlls", lambda: print("Failed to load libcudnn"))
    monkeypatch.setattr("onnxruntime.InferenceSession", Mock(side_effect=RuntimeError))
    with pytest.raises(BefundError, match="did not start"):
        Labeler(device="cuda")
    assert capsys.readouterr().out == ""
