"""A history of 10,000 short jobs and one of a million steps: its size, the time to list it, and memory."""

import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from harness.history import History, curve, numpy_job
from harness.server import Server
from stepscope.history.folder import Folder, Place

JOBS, STEPS = 10_000, 1_000_000


def milliseconds(work, rounds=7):
    def once():
        start = time.perf_counter()
        work()
        return 1000 * (time.perf_counter() - start)

    return statistics.median(once() for _ in range(rounds))


def add_long_job(history):
    """Through the library's own writer, with no model to wait for."""
    history.run(numpy_job(1))
    job = history.show()["id"]
    stem = next((history.folder / job).glob("*.norms.curves")).name.partition(".")[0]
    for path in (history.folder / job).glob("*.curves"):
        path.unlink()
    folder = Folder(Place(str(history.folder), 1 << 30, job), int(stem, 16), 1)
    norms = {f"grad_norm/layer{n}": 0.123456789 for n in range(100)}
    start = time.perf_counter()
    for step in range(1, STEPS + 1):
        row = {
            "grad_norm": 1 + 1 / step,
            "memory": 812.25,
            "step_time": 0.0123456,
            "loss": 1 / step,
            "learning_rate": 3e-4,
        }
        folder.add_row(step, row, norms)
    folder.flush()
    folder.close()
    return job, (time.perf_counter() - start) / STEPS


def main(root):
    history = History(root / "state")
    with Server(root, root / "empty") as empty:
        empty.get("/api/v1/jobs")
        idle = psutil.Process(empty.process.pid).memory_info().rss
    history.run(numpy_job(20, "a finding"))
    sample = history.folder / history.show()["id"]
    for number in range(1, JOBS):
        shutil.copytree(sample, history.folder / f"20200101-000000-{number:06d}")
    print(f"list {JOBS} jobs with no index: {milliseconds(history.jobs, 1):.0f} ms")
    job, seconds = add_long_job(history)
    print(f"writing a step with 100 parameters: {seconds * 1e6:.1f} µs")
    for name, arguments in {"jobs": [], "jobs --json": ["--json"]}.items():
        command = history.command("jobs", *arguments)
        took = milliseconds(
            lambda command=command: subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        )
        print(f"stepscope {name}: {took:.0f} ms")
    for name, each in {"this": history, "an empty": History(root / "bare")}.items():
        print(
            f"run -- true, with {name} history: {milliseconds(lambda each=each: each.run(['true'])):.0f} ms"
        )
    with Server(root, history.workspace) as server:
        print(f"GET /api/v1/jobs: {milliseconds(lambda: server.request('GET', '/api/v1/jobs')):.0f} ms")
        time.sleep(3)  # it gives memory back when it is idle
        grown = psutil.Process(server.process.pid).memory_info().rss - idle
        print(f"idle memory grew by {grown / 2**20:.2f} MiB")
        print(f"points kept of {STEPS}: {len(curve(server, job))}")
        print(f"longest callback: {1000 * server.metric('stepscope_loop_longest_callback_seconds'):.0f} ms")
    print(f"size: {history.bytes() / 2**20:.0f} MiB of 1024")
    for _ in range(3):  # each deletes for two seconds at most
        history.run(["true"], "--history-size", "100M")
    print(f"trimmed to 100 MiB: {history.bytes() / 2**20:.0f} MiB, {len(history.jobs())} jobs")


if __name__ == "__main__":
    os.environ.pop("STEPSCOPE_HISTORY_SIZE", None)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
