import os
from pathlib import Path

import pytest
from hypothesis import settings

from befund import Labeler

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("BEFUND_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("BEFUND_TEST_DATA does not name the reference data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def shipped():
    return Labeler()


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    from tests.tiny import write_tiny_encoder

    return write_tiny_encoder(tmp_path_factory.mktemp("encoder"))
