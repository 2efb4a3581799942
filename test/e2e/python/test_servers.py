"""A job waits for no server, and hands nothing to another user's."""

import contextlib
import signal
import socket
import threading

import numpy as np
import pytest

import stepscope
from harness.jobs import Driver, address_of
from harness.server import until
from harness.users import foreign_socket
from stepscope.transport.channel import Channel
from stepscope.transport.sender import Sender


@contextlib.contextmanager
def frozen(server):
    server.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server.process.send_signal(signal.SIGCONT)


@pytest.fixture
def callers(monkeypatch):
    """The threads that have sent anything, or waited for the sender."""
    seen = set()
    for owner, method in ((Channel, "call"), (Sender, "connection")):
        original = getattr(owner, method)

        def spy(*args, original=original, **kwargs):
            seen.add(threading.get_ident())
            return original(*args, **kwargs)

        monkeypatch.setattr(owner, method, spy)
    return seen


def test_steps_go_on_while_the_server_is_frozen_and_none_is_lost(server, callers):
    with stepscope.Job("net", address=address_of(server)) as job:
        job.step(1.0)
        driver = Driver(server)
        with frozen(server):
            for step in range(2, 501):
                job.step(np.float32("nan" if step == 400 else 1))
    assert callers and threading.get_ident() not in callers
    assert driver.get("/recorder", width=1000)["steps"] == list(range(1, 501))
    assert [finding["step"] for finding in driver.findings()] == [400]


@pytest.mark.parametrize("when", ["before the job", "in the job"])
def test_a_job_ends_while_the_server_is_frozen(server, capsys, when):
    with contextlib.ExitStack() as freezing:
        if when == "before the job":
            freezing.enter_context(frozen(server))
        with stepscope.Job("net", address=address_of(server), on_hit="exit") as job:
            job.step(1.0)
            if when == "in the job":
                until(lambda: Driver(server).get()["step"])
                freezing.enter_context(frozen(server))
            with pytest.raises(stepscope.Terminated):
                job.step(float("nan"))
    printed = capsys.readouterr().err
    assert "(no answer)" in printed and "error[nan]" in printed


def test_jobs_of_one_name_do_not_replace_each_other(server):
    address = address_of(server)
    with stepscope.Job("net", address=address) as first, stepscope.Job("net", address=address) as second:
        first.step(1.0)
        Driver(server)
        second.step(1.0)
    sessions = server.get("/api/v1/sessions")["sessions"][1:]
    assert [(each["name"], each["ended"]["reason"]) for each in sessions] == [
        ("net", "done"),
        ("net (2)", "done"),
    ]


@pytest.mark.parametrize("is_named", [False, True])
def test_another_users_server_gets_nothing_unless_it_is_named(monkeypatch, capsys, is_named):
    with foreign_socket() as listener:
        listener.bind(("127.0.0.1", 0))
        listener.listen()
        monkeypatch.setenv("STEPSCOPE_ADDRESS", f"127.0.0.1:{listener.getsockname()[1]}")
        monkeypatch.setenv("STEPSCOPE_OWN_SERVER", str(int(not is_named)))
        monkeypatch.setenv("STEPSCOPE_SUPERVISED", "1")  # or it would start a server of its own
        with stepscope.Job("net", token="secret-" * 4) as job:
            job.step(1.0)
        with listener.accept()[0] as connection:
            received = connection.recv(4096, socket.MSG_DONTWAIT)
    assert bool(received) == is_named
    assert ("it is not yours" in capsys.readouterr().err) != is_named
