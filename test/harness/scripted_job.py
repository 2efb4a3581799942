"""A scripted job for the browser tests. It stops at step 0, and goes wrong at step 5 as FAULT says.

usage: scripted_job.py FAULT [RANK WORLD_SIZE]
    finding    one weight becomes NaN, and so do a column of the product and the loss
    side       one element becomes NaN in a branch that the loss never sees: a hit, but no finding
    unnamed    as side, in session 0, where MindSpore's jobs go
    wide       a matrix of more cells than a heat map has pixels holds one NaN and one -Inf
    none
"""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import stepscope
from stepscope.transport import sender

FAULT_STEP = 5
MARKUP = "b&amp;'x'"


def tensors(step, rank=0):
    """What the job computes, for the tests to compare with."""
    random = np.random.default_rng(7)
    return {
        "images": random.normal(size=(32, 3, 6, 5)).astype(np.float32) + np.float32(step + rank),
        "weight": (random.normal(size=(90, 120)) / 10 + step / 100).astype(np.float32),
    }


def run_step(job, step, fault, rank):
    images, weight = tensors(step, rank).values()
    if fault == "finding" and step >= FAULT_STEP:
        weight[3, 117] = np.nan
    job.parameter("fc1.weight", weight)
    job.tensor("data/images", images)
    job.tensor("data/ids", np.array([2**63 - 1, -(2**63), 7]))
    job.tensor("data/none", np.zeros((0, 4)))
    flat = job.tensor("net/flatten/Reshape", images.reshape(32, 90), images)
    product = job.tensor("net/fc1/MatMul", flat @ weight, flat, weight)
    x = job.tensor("net/fc1/ReLU", np.maximum(product, 0), product, op="relu")
    for block in range(8):
        x = job.tensor(f"net/block{block}/Scale", x / 2, x)
    probe = np.abs(product) + 1
    if fault in ("side", "unnamed") and step >= FAULT_STEP:
        probe[21, 117], probe[30, 2] = -1, 0
    job.tensor("probe/Shift", probe, product)
    logarithm = job.tensor("probe/Log", np.log(probe), probe)  # <img src=x onerror=alert(1)>
    job.tensor(f"probe/{MARKUP}", logarithm.sum(axis=0), logarithm)
    if fault == "wide":
        matrix = np.full((900, 1200), step, np.float32)
        matrix[451, 77], matrix[3, 1100] = np.nan, -np.inf
        job.tensor("data/matrix", matrix)
        job.tensor("data/tall", np.zeros((1_000_001, 2), np.int8))
    loss = job.tensor("loss/Mean", x.mean(), x)
    job.gradient(weight, flat.T @ x / 32, flat, x)
    job.step(loss)


def pose_as_mindspore():
    """MindSpore sends no name."""
    sender.Server.headers = lambda *_: []


def main(fault, rank=0, world_size=1):
    if fault == "unnamed":
        pose_as_mindspore()
    job = stepscope.Job("<b>net</b>", wait=True, on_hit="pause", rank=int(rank), world_size=int(world_size))
    with job, np.errstate(all="ignore"):
        for step in range(1, 1_000_000):
            run_step(job, step, fault, int(rank))


@contextlib.contextmanager
def running(server, *arguments):
    environment = {**os.environ, "STEPSCOPE_ADDRESS": f"127.0.0.1:{server.debugger_port}"}
    command = [sys.executable, __file__, *map(str, arguments)]
    with subprocess.Popen(command, cwd=Path(__file__).parent, env=environment) as job:
        try:
            yield job
        finally:
            job.kill()


if __name__ == "__main__":
    main(*sys.argv[1:])
