import contextlib

import pytest


@pytest.fixture
def sockets():
    with contextlib.ExitStack() as stack:
        yield stack
