"""What watching costs a PyTorch job, by the wall clock, beside a plain step and `detect_anomaly`.

The variants of a job are processes that take turns. A figure is the median of the rounds, which
come after the checks of the job's first steps. Two processes that do the same work can differ by 7% for as
long as they live, so several are started afresh.

Name rows to run only those. CLEANRL names a checkout of it.
"""

import contextlib
import io
import multiprocessing
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import torch

import stepscope
from harness import device, workloads
from harness.jobs import address_of
from harness.server import STEPSCOPE, Server

STARTS, ROUNDS, TURN_SECONDS, FIRST_STEPS, LONG_JOB = 5, 5, 0.3, 40, 1_000_000
STEPS = {
    "ResNet-18": (workloads.resnet, "1.03"),
    "transformer": (workloads.transformer, "1.03"),
    "tiny": (workloads.tiny, ""),
    "MLP": (workloads.mlp, "1.4"),
    "policy": (workloads.Policy, "1.2"),
    "5,000 tensors": (workloads.many_tensors, "1.08"),
    "291 tensors": (workloads.Llama, "0.5 ms"),
}
SHORT_JOB = """
import time, torch
model = torch.nn.Linear(2, 2)
optimizer = torch.optim.SGD(model.parameters(), 0.1)
model(torch.ones(2)).sum().backward()
optimizer.step()
print(time.monotonic())
"""
IN_ANOMALY_MODE = """
import runpy, sys, torch
del sys.argv[0]
with torch.autograd.detect_anomaly():
    runpy.run_path(sys.argv[0], run_name="__main__")
"""


def peak_mib():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def work(make, enter, pipe):
    with device.chosen(), enter() as attachment:
        job = make()
        while steps := pipe.recv():
            start = device.clock()
            for _ in range(steps):
                job.step()
            pipe.send(((device.clock() - start) / steps, peak_mib()))
        pipe.send([each.kind for each in getattr(attachment, "findings", ()) if each.level.name == "ERROR"])


@contextlib.contextmanager
def worker(make, enter):
    """Yields a function that runs some steps, and gives the seconds of one and the peak memory."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(
        target=work, args=(make, enter, theirs), daemon=True
    )
    process.start()
    theirs.close()
    yield lambda steps: ours.send(steps) or ours.recv()
    ours.send(0)
    assert ours.recv() == []
    process.join()


def take_turns(make, attach):
    """The seconds of a plain and a watched step in each round, and the added peak memory."""
    with worker(make, contextlib.nullcontext) as plain, worker(make, attach) as watched:
        plain(1)
        steps = max(1, round(TURN_SECONDS / plain(FIRST_STEPS // 8)[0]))
        watched(FIRST_STEPS)
        rounds = [(plain(steps), watched(steps), plain(steps)) for _ in range(ROUNDS)]
    pairs = [((before[0] + after[0]) / 2, during[0]) for before, during, after in rounds]
    return pairs, rounds[-1][1][1] - rounds[-1][0][1]


def step_row(name, attach):
    make, goal = STEPS[name]
    starts = [take_turns(make, attach) for _ in range(STARTS)]
    figures = [(a, b - a, b / a) for pairs, _ in starts for a, b in pairs]
    alone, added, ratio = map(statistics.median, zip(*figures))
    memory = statistics.median(each for _, each in starts)
    with (
        worker(make, contextlib.nullcontext) as plain,
        worker(make, torch.autograd.detect_anomaly) as anomaly,
    ):
        plain(1), anomaly(1)
        steps = max(1, round(TURN_SECONDS / alone))
        slowed = statistics.median(anomaly(-(-steps // 4))[0] / plain(steps)[0] for _ in range(3))
    times = f"{alone * 1e3:7.1f} ms {slowed:15.2f} {ratio:8.2f} {added * 1e3:6.1f} ms"
    print(f"{name:14} {times} {memory:5.0f} MiB {goal:>7}", flush=True)


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def ppo_row(*_):
    """By the steps per second that the script prints itself."""
    if "CLEANRL" not in os.environ:
        return print("PPO            is left out, since CLEANRL is not set")
    script = [Path(os.environ["CLEANRL"], "cleanrl", "ppo.py"), "--total-timesteps", "40960"]

    def seconds(*start):
        return 1 / float(output_of(*start, *script).rpartition("SPS: ")[2].split()[0])

    rounds = [(seconds(sys.executable), seconds(STEPSCOPE, "run", "--", sys.executable)) for _ in range(3)]
    alone, ratio = map(statistics.median, zip(*((a, b / a) for a, b in rounds)))
    slowed = seconds(sys.executable, "-c", IN_ANOMALY_MODE) / alone
    print(f"{'PPO':14} {alone * 1e3:7.2f} ms {slowed:15.2f} {ratio:8.2f} {'1.2':>27}", flush=True)


def start_row(*_):
    def times(*start):
        began = time.monotonic()
        stepped = float(output_of(*start, sys.executable, "-c", SHORT_JOB))
        return stepped - began, time.monotonic() - stepped

    rounds = [(times(), times(STEPSCOPE, "run", "--")) for _ in range(31)]
    start, end = (statistics.median(watched[at] - plain[at] for plain, watched in rounds) for at in (0, 1))
    print(f"`run` adds {start:.2f} s until the first update, and {end:.2f} s to the exit (goal: 0.15 s each)")


def failing_row(_, attach):
    """It has the replay, the blame, sending the graph and the finding, and saving the step."""

    def seconds(step):
        start = device.clock()
        step()
        return device.clock() - start

    def ratio(trainer):
        plain = statistics.median(seconds(trainer.step) for _ in range(4))
        with contextlib.redirect_stderr(io.StringIO()), attach() as attachment:
            trainer.step()
            failing = seconds(lambda: trainer.step(is_faulty=True))
            assert "backward of sqrt" in attachment.findings[0].headline
        return failing / plain

    for name in ("ResNet-18", "transformer", "tiny"):
        with device.chosen():
            steps = statistics.median(ratio(STEPS[name][0]()) for _ in range(5))
        print(f"the failing step of {name} takes as long as {steps:.0f} plain ones", flush=True)


def long_row(_, attach):
    with worker(workloads.mlp, attach) as watched:
        early, late = watched(LONG_JOB // 10)[1], watched(LONG_JOB - LONG_JOB // 10)[1]
    print(f"peak memory is {early:.1f} MiB after {LONG_JOB // 10:,} steps, and {late:.1f} after {LONG_JOB:,}")


ROWS = {**dict.fromkeys(STEPS, step_row), "PPO": ppo_row, "start": start_row, "failing": failing_row}


def main():
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    print("                    plain  detect_anomaly  watched     added    memory    goal")
    with (
        tempfile.TemporaryDirectory() as logs,
        tempfile.TemporaryDirectory() as state,
        Server(logs, state) as server,
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
    ):
        for name in sys.argv[1:] or ROWS:
            row = {**ROWS, "long": long_row}[name]  # that one takes 20 minutes, so it must be named
            row(name, lambda: stepscope.attach("bench", address=address_of(server), on_hit="continue"))


if __name__ == "__main__":
    main()
