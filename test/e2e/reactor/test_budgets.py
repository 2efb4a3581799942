"""What peers can make the server hold is bounded, and it serves on at the bound."""

import queue
import resource
import signal
from pathlib import Path

import psutil
import pytest

from harness import graphs
from harness.logs import SummaryLog, await_points, loaded_runs
from harness.server import BUILD, until
from harness.wire import FAILED, OK, Job, message

MIB = 1 << 20
without_sanitizers = pytest.mark.skipif("sanitize" in BUILD.name, reason="ASan takes memory of its own")


@without_sanitizers
def test_open_calls_count_until_they_end(server):
    content, gate = message("Metadata", cur_node="x" * 60 * MIB).SerializeToString(), queue.SimpleQueue()
    process = psutil.Process(server.process.pid)

    def held_open():
        yield content
        sent.put(None)
        gate.get()

    with Job(server) as job:
        sent = queue.SimpleQueue()
        calls = [job.begin("SendMetadata", held_open()) for _ in range(14)]
        for _ in calls:
            sent.get()
        assert job.hello().version_matched
        peak = process.memory_info().rss
        for _ in calls:
            gate.put(None)
        assert {call.result().status for call in calls} == {FAILED}
    assert 300 * MIB < peak < 560 * MIB


@without_sanitizers
def test_graphs_are_refused_before_memory_runs_out(start_server):
    server = start_server(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (200 * MIB,) * 2))
    operators = graphs.chain(20_000)
    with Job(server, "many") as job:
        job.hello()
        sent = (
            job.send_graph(graphs.graph(operators, f"kernel_graph_{number}")).status for number in range(200)
        )
        assert next(sent) == OK and FAILED in sent
        assert "graphs would take over 40 MiB" in server.log
    (session,) = (each for each in server.get("/api/v1/sessions")["sessions"] if each["name"])
    server.request("DELETE", f"/api/v1/sessions/{session['id']}")
    with Job(server, "next") as job:
        assert job.attach(graphs.graph(operators))


def test_logs_are_scanned_at_once_when_the_kernel_drops_events(logdir, start_server):
    log = SummaryLog(logdir / "a")
    log.scalars("loss", [(1, 1.0)])
    for number in range(500):  # a large tree, whose scans get a rest in between
        (logdir / f"empty{number}").mkdir()
    loaded_runs(server := start_server("--reload-interval", "3600"))
    room = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    for step in (2, 3):
        server.process.send_signal(signal.SIGSTOP)
        until(lambda: psutil.Process(server.process.pid).status() == psutil.STATUS_STOPPED)
        for _ in range(room // 2 + 1):
            (logdir / "a/noise").touch()
            (logdir / "a/noise").unlink()
        log.scalars("loss", [(step, 1.0)])
        server.process.send_signal(signal.SIGCONT)
        await_points(server, "./a", "loss", [(each, 1.0) for each in range(1, step + 1)])
