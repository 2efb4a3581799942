"""What the checks of a job's first steps cost: seconds added to ten steps, and the growth of peak memory.

Plain and attached jobs take turns, each in a new process. A figure is the median of the rounds.
"""

import contextlib
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time

import torch

import stepscope
from harness import workloads
from harness.jobs import address_of
from harness.server import Server

STEPS, ROUNDS = 10, 5
MODELS = {"ResNet-18": workloads.resnet, "transformer": workloads.transformer, "tiny": workloads.tiny}


def peak_mib():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def job(name, address=None):
    torch.set_num_threads(1)
    with stepscope.attach(name, address=address) if address else contextlib.nullcontext():
        trainer = MODELS[name]()
        start = time.perf_counter()
        for _ in range(STEPS):
            trainer.step()
        print(json.dumps([time.perf_counter() - start, peak_mib()]))


def measure(*arguments):
    return json.loads(subprocess.check_output([sys.executable, __file__, *arguments]))


def main():
    print("              ten steps   added  goal  peak memory  ratio  goal")
    with (
        tempfile.TemporaryDirectory() as logs,
        tempfile.TemporaryDirectory() as state,
        Server(logs, state) as server,
    ):
        for name in MODELS:
            rows = []
            for _ in range(ROUNDS):
                (seconds, peak), watched = measure(name), measure(name, address_of(server))
                rows.append((seconds, watched[0] - seconds, peak, watched[1] / peak))
            seconds, added, peak, ratio = map(statistics.median, zip(*rows))
            print(
                f"{name:12} {seconds:8.2f} s {added:5.2f} s   1 s {peak:8.0f} MiB {ratio:6.2f}  1.10",
                flush=True,
            )


if __name__ == "__main__":
    job(*sys.argv[1:]) if sys.argv[1:] else main()
