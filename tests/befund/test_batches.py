import pytest
from hypothesis import given
from hypothesis import strategies as st

from befund import Labeler
from befund.bundle import SHIPPED_LABELER, open_bundle
from befund.labeler import CHUNK_SIZE
from befund.neural.batches import FixedShapes, equal_lengths, little_padding, one_at_a_time, pad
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
