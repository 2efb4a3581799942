import pytest

from harness.server import Server


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("runs"), tmp_path_factory.mktemp("state")) as server:
        yield server
