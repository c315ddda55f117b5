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


@pytest.fixture(scope="session")
def tiny_teacher(tmp_path_factory, tiny_encoder):
    """The bundle of a tiny BERT that has learned the tiny reports. gold.csv lies beside it."""
    from tests import tiny
    from tests.commands import befund_here

    folder = tmp_path_factory.mktemp("teacher")
    (folder / "recipe.toml").write_text(f"{tiny.RECIPE}encoder = '{tiny_encoder}'\n")
    tiny.write_reports(folder / "gold.csv", 400, gold=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        train = "train labeler --gold gold.csv --recipe recipe.toml --epochs 20 -o run"
        assert befund_here(*train.split()) == 0
        export = "export run --check-on gold.csv --bundles . --name teacher --version 1"
        assert befund_here(*export.split()) == 0
    return folder / "teacher-1"
