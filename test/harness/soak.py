"""Wears a server out on loopback, and checks that it ends as it was after warming up.

usage: ./dev soak [MODE...], where a mode is plain, descriptors or memory
"""

import contextlib
import os
import random
import resource
import shutil
import signal
import socket
import struct
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from harness import graphs
from harness.bare_job import BareJob
from harness.dumps import Dump
from harness.logs import RUNS, TensorBoardLog, points_of
from harness.server import BUILD, Server, until
from harness.wire import Session

MODES = {
    "plain": {},
    "descriptors": {resource.RLIMIT_NOFILE: 96},
    "memory": {resource.RLIMIT_AS: 128 << 20},
}
STEPS_PER_ROUND, WARM_UP_ROUNDS = 5000, 10
SLACK_MIB = 2  # for pages of the heap that are partly in use
OPERATORS = graphs.chain(3000)
GRAPH, NAMES = graphs.graph(OPERATORS), list(OPERATORS)


def victim(port, metadata, megabytes):
    """Never returns: it sends graphs, tensors and hits until it is killed."""
    try:
        job = BareJob(port, metadata)
        while True:
            job.attach(GRAPH)
            for name in NAMES[:3]:
                job.send_floats(name, bytes(megabytes << 20))
            job.send_hits(1, NAMES)
            job.ask()
            job.call("SendHeartbeat", b"\x10\x05")
    finally:
        os._exit(1)


class Soak:
    def __init__(self, server, mode, steps_per_round):
        self.server, self.mode, self.steps_per_round = server, mode, steps_per_round
        self.random, self.process = random.Random(9), psutil.Process(server.process.pid)
        self.job = BareJob(server.debugger_port, {"stepscope-job": "long", "stepscope-start": "run"}).attach(
            GRAPH
        )
        self.job.ask()
        Dump(server.logdir / "dump").save(1, {graphs.RELU: np.ones(100_000, "f4")})

    def kill_a_job(self):
        metadata = self.random.choice([{}, {"stepscope-job": "victim"}])
        megabytes = self.random.choice([1, 4, 60 if self.mode == "memory" else 8])
        if not (child := os.fork()):
            victim(self.server.debugger_port, metadata, megabytes)
        time.sleep(self.random.uniform(0, 0.08))  # the random moment
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)

    def park_pollers(self, sockets):
        for _ in range(20):
            poller = sockets.enter_context(self.server.connect())
            path = self.random.choice(
                ["/v1/mindinsight/debugger/sessions/0/poll-data?pos=0", "/api/v1/sessions/1"]
            )
            poller.sendall(
                f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()[: self.random.choice([20, 200])]
            )
            poller.setsockopt(
                socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", self.random.randrange(2), 0)
            )

    @contextlib.contextmanager
    def without_descriptors(self):
        """The server cannot open or accept anything, and its job must go on."""
        limits = self.process.rlimit(resource.RLIMIT_NOFILE)
        self.process.rlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
        yield
        self.process.rlimit(resource.RLIMIT_NOFILE, limits)

    def has_read(self, run):
        is_listed = any(each["id"] == run for each in self.server.get(RUNS)["runs"])
        return is_listed and len(points_of(self.server, run, "more")) == 2000

    def grow_and_remove_a_run(self, number):
        log = TensorBoardLog(self.server.logdir / f"run{number}").curves({"loss": np.arange(2000.0)})
        with contextlib.ExitStack() as troubles:
            if self.mode == "descriptors":
                troubles.enter_context(self.without_descriptors())
            self.park_pollers(troubles)
            log.curves({"more": np.arange(2000.0)})
            self.job.run_steps(self.steps_per_round)
        until(lambda: self.has_read(f"./run{number}"), "the run to be read")
        shutil.rmtree(self.server.logdir / f"run{number}")

    def check_a_dump(self):
        session = Session.of_dump(self.server, "dump")
        assert session.status("/check")["tensors"] == 1
        self.server.request("DELETE", session.api)

    def play(self, rounds):
        for number in rounds:
            self.kill_a_job()
            self.grow_and_remove_a_run(number)
            self.check_a_dump()

    def come_to_rest(self):
        """A killed job's graph and tensors stay until the next one, so the same job comes last each time."""
        for metadata in ({}, {"stepscope-job": "victim"}):
            with contextlib.closing(BareJob(self.server.debugger_port, metadata)) as job:
                job.attach(GRAPH)
        until(
            lambda: (
                self.server.metric("stepscope_connections") == 2 and self.server.metric("stepscope_runs") == 1
            ),
            "rest",
        )

    def usage(self):
        return self.process.memory_info().rss / 2**20, self.process.num_fds()


def soak(folder, mode, rounds, steps_per_round=STEPS_PER_ROUND, warm_up_rounds=WARM_UP_ROUNDS):
    def limit():
        for kind, most in MODES[mode].items():
            resource.setrlimit(kind, (most, most))

    (folder / "runs").mkdir()
    with Server(
        folder / "runs", folder / "state", "--reload-interval", 1, "--log-level", "error", preexec_fn=limit
    ) as server:
        run = Soak(server, mode, steps_per_round)
        with contextlib.closing(run.job):
            run.play(range(warm_up_rounds))
            run.come_to_rest()
            time.sleep(0.5)  # freed memory goes back a moment later, and until then the bar would be too easy
            memory, descriptors = run.usage()
            run.play(range(warm_up_rounds, warm_up_rounds + rounds))
            run.come_to_rest()
            slack = (
                float("inf") if "sanitize" in BUILD.name else SLACK_MIB
            )  # ASan keeps what is freed, and finds leaks itself
            until(
                lambda: run.usage()[0] <= memory + slack and run.usage()[1] <= descriptors,
                f"{memory:.1f} MiB and {descriptors} descriptors",
            )
            then = "then {:.1f} and {}".format(*run.usage())
            return f"{run.job.step} steps: {memory:.1f} MiB and {descriptors} descriptors, {then}"


if __name__ == "__main__":
    for name in sys.argv[1:] or MODES:
        with tempfile.TemporaryDirectory() as scratch:
            print(f"{name}: {soak(Path(scratch), name, rounds=200)}", flush=True)
