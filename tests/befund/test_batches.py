from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from befund import BefundError, Labeler
from befund.binding import BoundRuns
from befund.bundle import GRAPH_FILE, SHIPPED_LABELER, open_bundle
from befund.labeler import CHUNK_SIZE
from befund.neural.batches import FixedShapes, equal_lengths, little_padding, one_at_a_time, pad
from befund.runtime import Device, Graph, Placement, cuda_graph_of
from bench.workload import read_workload

WINDOWS = st.lists(st.integers(1, 300).map(lambda n: (7,) * n), max_size=300).map(
    lambda windows: sorted(windows, key=len)
)


@pytest.fixture(scope="module")
def reports():
    return read_workload(None, None, open_bundle(SHIPPED_LABELER).card).items[: 2 * CHUNK_SIZE + 9]


@pytest.mark.parametrize(
    "batching", [one_at_a_time, equal_lengths, little_padding, FixedShapes(300)]
)
@given(windows=WINDOWS)
def test_every_window_is_batched_once_and_fits(batching, windows):
    batches = list(batching(windows))
    assert [ids for batch in batches for ids in batch.windows] == windows
    for batch in batches:
        mask = pad(batch.windows, 0, batch.shape)["attention_mask"]
        assert mask.sum(axis=1).tolist()[: len(batch.windows)] == list(map(len, batch.windows))
        assert mask.any(axis=1).all()


@given(windows=WINDOWS)
def test_cuda_gets_only_the_shapes_that_were_warmed_up(windows):
    batching = FixedShapes(300)
    assert {batch.shape for batch in batching(windows)} <= set(batching.shapes)
    assert len(batching.shapes) <= 15


def test_in_int8_a_report_gets_the_same_bits_alone_and_among_others(reports):
    assert open_bundle(SHIPPED_LABELER).card.precision == "int8"
    labeler = Labeler(device="cpu", threads=2)
    together = list(labeler.label_many(reports))
    assert together[::7] == [labeler.label(text) for text in reports[::7]]


def test_the_cuda_path_gives_the_same_labels_when_it_runs_on_a_cpu(reports, monkeypatch):
    """All of it but CUDA itself: the float16 graph, bound buffers, fixed shapes and warm-up."""

    class OnCpu(Graph):
        def __init__(self, path, placement):
            super().__init__(cuda_graph_of(path), Placement(Device.CPU))
            self._bound, self.device = BoundRuns(self.session, "cpu", 0), Device.CUDA

    expected = [result.labels for result in Labeler(device="cpu").label_many(reports[:40])]
    monkeypatch.setattr("befund.neural.batches._MOST_GPU_TOKENS", 512)
    monkeypatch.setattr("befund.neural.labeler.Graph", OnCpu)
    assert [result.labels for result in Labeler().label_many(reports[:40])] == expected
    monkeypatch.setattr(OnCpu, "run", lambda *given: [-Graph.run(*given)[0]])
    with pytest.raises(BefundError, match="does not give its known answers"):
        Labeler()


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
