import pytest

from befund import Classifier
from benchmarks.traffic import TINY_CLASSIFIER, Mix
from tests.commands import serving
from tests.servers import proxying, write_faulty_store


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    write_faulty_store(folder)
    with serving(folder) as running:
        yield running


@pytest.fixture(scope="session")
def proxy(server):
    with proxying(server.state.parent, server.state, server.port) as running:
        yield running


@pytest.fixture(scope="session")
def mix(shipped):
    return Mix(shipped, Classifier(TINY_CLASSIFIER))
