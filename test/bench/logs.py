"""Loading and following scalars: beside TensorBoard with its Rust loader, and at ten times the size."""

import contextlib
import json
import subprocess
import sys
import tempfile
import time
import urllib.request
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from harness import peers
from harness.logs import Log, TensorBoardLog
from harness.server import STEPSCOPE, until

RUN_COUNT, TAG_COUNT, STEPS = 50, 10, 10_000
SPIKE = 1000


@dataclass
class Peer:
    command: list
    curve_path: str
    points_of: object

    def curve(self, port, run, tag):
        """By step; empty while the server does not have it."""
        url = f"http://127.0.0.1:{port}" + self.curve_path.format(run=run, tag=tag)
        with (
            contextlib.suppress(OSError),
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply,
        ):
            return self.points_of(json.load(reply))
        return {}


OURS = Peer(
    [STEPSCOPE, "serve", "--debugger-port", "0"],
    "/v1/mindinsight/datavisual/scalar/metadata?train_id=./{run}&tag={tag}/scalar",
    lambda reply: {point["step"]: point["value"] for point in reply["metadatas"]},
)
TENSORBOARD = Peer(
    [sys.executable, "-m", "tensorboard.main", "--load_fast=true"],
    "/data/plugin/scalars/scalars?run={run}&tag={tag}",
    lambda reply: {step: value for _, step, value in reply},
)


def write_runs(logdir, kind, steps):
    """Noisy losses, each with one spike."""
    random = np.random.default_rng(0)
    for run in range(RUN_COUNT):
        curves = 2 / np.log(np.arange(steps) + 3) + random.normal(0, 0.05, (TAG_COUNT, steps))
        curves[range(TAG_COUNT), random.integers(0, steps, TAG_COUNT)] = SPIKE
        log = kind(logdir / f"run{run}").curves(
            {f"train/loss{tag}": curve for tag, curve in enumerate(curves)}
        )
    return log


def read_cpu_seconds(logdir):
    began = time.process_time()
    for path in logdir.glob("*/*"):
        with path.open("rb", buffering=0) as file:
            while file.read(1 << 17):
                pass
    return time.process_time() - began


def measure(peer, logdir, last_log, steps):
    port = peers.free_port()
    command = [*peer.command, "--logdir", logdir, "--host", "127.0.0.1", "--port", str(port)]
    root = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    size, last_tag = last_log.path.stat().st_size, f"train/loss{TAG_COUNT - 1}"

    def await_step(run, step, pause):
        until(lambda: step in peer.curve(port, run, last_tag) or time.sleep(pause), f"step {step} of {run}")

    try:
        for run in range(RUN_COUNT):
            await_step(f"run{run}", steps, 0.2)
        processes = [root, *root.children(recursive=True)]
        cpu, peak = peers.cpu_seconds(processes), peers.peak_mib(processes)
        curves = (
            peer.curve(port, f"run{run}", f"train/loss{tag}")
            for run in range(RUN_COUNT)
            for tag in range(TAG_COUNT)
        )
        spikes, delays = sum(SPIKE in curve.values() for curve in curves), []
        for step in steps + 1, steps + 2:
            last_log.scalars(last_tag, {step: 0})
            began = time.monotonic()
            await_step(last_log.path.parent.name, step, 0)
            delays.append(time.monotonic() - began)
    finally:
        for process in [*root.children(recursive=True), root]:
            process.kill()
        root.wait()
        with last_log.path.open("r+b") as file:
            file.truncate(size)
    return {"CPU s": cpu, "peak MiB": peak, "append ms": 1000 * max(delays), "spikes kept": spikes}


def run_case(kind, steps, servers):
    with tempfile.TemporaryDirectory() as folder:
        last_log = write_runs(Path(folder), kind, steps)
        results = [measure(peer, Path(folder), last_log, steps) for peer in servers]
        assert results[0]["spikes kept"] == RUN_COUNT * TAG_COUNT, results
        return results, read_cpu_seconds(Path(folder))


def compare(title, first, second):
    print(title)
    for key in first:
        ratio = "" if key == "spikes kept" else f"{second[key] / first[key]:9.1f}×"
        print(f"  {key:<12}{first[key]:10.4g}{second[key]:10.4g}{ratio}")


def main():
    (ours, theirs), floor = run_case(TensorBoardLog, STEPS, [OURS, TENSORBOARD])
    compare("5 million points in TensorBoard's format: stepscope, TensorBoard", ours, theirs)
    print(f"  stepscope takes {ours['CPU s'] / floor:.1f}× the CPU of only reading the files")
    [small], _ = run_case(Log, STEPS, [OURS])
    [large], _ = run_case(Log, 10 * STEPS, [OURS])
    compare("MindSpore's format: 5 million points, 50 million", small, large)


if __name__ == "__main__":
    main()
