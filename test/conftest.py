import contextlib

import pytest

from harness.server import Server


@pytest.fixture
def logdir(tmp_path):
    (tmp_path / "runs").mkdir()
    return tmp_path / "runs"


@pytest.fixture
def start_server(logdir, tmp_path):
    """Starts servers with the given flags, on one log folder and workspace, and stops them afterwards."""
    with contextlib.ExitStack() as servers:
        yield lambda *flags, **more: servers.enter_context(Server(logdir, tmp_path / "state", *flags, **more))


@pytest.fixture
def server(start_server):
    return start_server()
