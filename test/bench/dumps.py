"""`stepscope check` on 2 GiB of float32 in the page cache, beside only reading it, and beside NumPy."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from harness import graphs, peers
from harness.dumps import Dump
from harness.server import STEPSCOPE, Server
from harness.wire import Session

STEPS, TENSOR_MIB, REPEATS = 4, 32, 5
OPERATORS = {
    name: [f"fc{number % 4}.weight", *inputs]
    for number, (name, inputs) in enumerate(graphs.chain(12).items())
}
NUMPY = """
import pathlib, sys, numpy as np
for path in sorted(pathlib.Path(sys.argv[1]).rglob("*.npy")):
    x = np.load(path, mmap_mode="r")
    figures = x.min(), x.max(), x.sum(dtype="f8"), np.count_nonzero(x)
    if not np.isfinite(x).all():
        print(path.name, np.isnan(x).sum(), np.isinf(x).sum())
"""


def write_dump(folder):
    dump, values = Dump(folder, OPERATORS), np.random.default_rng(0).standard_normal(TENSOR_MIB << 18, "f4")
    for step in range(1, STEPS + 1):
        dump.save(
            step,
            dict.fromkeys(
                [*list(OPERATORS)[:-1], *(f"fc{number}.weight" for number in range(4))], values + step
            ),
        )
        values[-1] = np.nan if step == STEPS else 0
        dump.save(step, {list(OPERATORS)[-1]: values})


def read_all(folder):
    room = bytearray(1 << 17)
    for path in folder.rglob("*.npy"):
        with path.open("rb", buffering=0) as file:
            while file.readinto(room):
                pass


def find_the_nan(*command):
    assert "Op11-op11" in subprocess.run(command, capture_output=True, text=True).stdout


def best_seconds(work):
    times = []
    for _ in range(REPEATS):
        began = time.monotonic()
        work()
        times.append(time.monotonic() - began)
    return min(times)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "dump")
        write_dump(folder)
        floor = best_seconds(lambda: read_all(folder))
        ours = best_seconds(lambda: find_the_nan(STEPSCOPE, "check", folder))
        numpy = best_seconds(lambda: find_the_nan(sys.executable, "-c", NUMPY, folder))
        with Server(scratch, Path(scratch, "state")) as server:
            assert Session.of_dump(server, "dump").status("/check")["bytes"] == 2 << 30
            peak = peers.peak_mib(peers.tree_of(server))
    print(f"only reading 2 GiB {floor:.2f} s")
    print(f"stepscope check    {ours:.2f} s: {ours / floor:.1f}× that, in {peak:.1f} MiB")
    print(f"NumPy              {numpy:.2f} s: {numpy / ours:.1f}× stepscope")


if __name__ == "__main__":
    main()
