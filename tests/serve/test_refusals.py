import pytest

from befund.errors import GpuError
from handlers.base import _refusal_for


@pytest.mark.parametrize(
    ("error", "status"), [(MemoryError(), 503), (GpuError(), 503), (KeyError(), 422)]
)
def test_a_client_is_told_to_retry_unless_its_input_is_the_cause(error, status):
    assert _refusal_for(error).status == status
