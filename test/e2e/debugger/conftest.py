import contextlib

import pytest

from harness.wire import Job, Session


@pytest.fixture
def connect(server):
    with contextlib.ExitStack() as jobs:
        yield lambda *arguments, to=server, **more: jobs.enter_context(Job(to, *arguments, **more))


@pytest.fixture
def session(server):
    return Session(server)


@pytest.fixture
def job(connect, session):
    """MindSpore, stopped at step 1. `job.waiting` is its parked call."""
    job = connect().attach()
    job.step = 1
    job.waiting = job.wait()
    session.reach("waiting", step=1)
    return job
