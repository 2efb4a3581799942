"""What a watchpoint costs a PyTorch job: a step under one that is never hit, as a multiple of a plain step.

A figure is the median of the rounds' ratios, in the job's CPU time. Each round has a job of its own.
"""

import contextlib
import io
import statistics
import sys
import tempfile
import time
import warnings

import torch

import stepscope
from harness import workloads
from harness.jobs import address_of, beside
from harness.server import Server

ROUNDS, WARM_STEPS, TIMED_STEPS = 5, 14, 10
MODELS = {"ResNet-18": workloads.resnet, "transformer": workloads.transformer}
MODULES = {"ResNet-18": "Default/layer2/0/conv1", "transformer": "Default/0/layers/1/linear1"}
GOALS = {"none": None, "a module": 1.25, "all gradients": 1.25, "all operators": 2, "until NaN/Inf": 2}


def watch(driver, subject, model):
    if subject == "a module":
        driver.watch("tensor_too_large", [MODULES[model]], max_gt=1e9)
    elif subject == "all gradients":
        driver.watch("gradient_too_large", max_gt=1e9)
    elif subject == "all operators":
        driver.watch("tensor_too_large", max_gt=1e9)
    elif subject == "until NaN/Inf":
        driver.watch("tensor_overflow_unmasked")


def seconds(trainer):
    def one():
        start = time.process_time()
        trainer.step()
        return time.process_time() - start

    return statistics.median(one() for _ in range(TIMED_STEPS))


def ratio(trainer, subject, model):
    with (
        tempfile.TemporaryDirectory() as logs,
        tempfile.TemporaryDirectory() as state,
        Server(logs, state) as server,
    ):

        def job():
            with stepscope.attach(address=address_of(server), wait=True, on_hit="exit"):
                for _ in range(WARM_STEPS):
                    trainer.step()
                watched = seconds(trainer)
            return watched, seconds(trainer)

        before = seconds(trainer)
        with contextlib.redirect_stderr(io.StringIO()), beside(server, job) as (driver, future):
            driver.stopped()
            watch(driver, subject, model)
            driver.go()
            watched, after = future.result()
    return 2 * watched / (before + after)


def main():
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    print(" " * 12 + "".join(f"{subject:>15}" for subject in GOALS))
    print(f"{'goal':12}" + "".join(f"{goal or '':>15}" for goal in GOALS.values()))
    for model in sys.argv[1:] or MODULES:
        trainer = MODELS[model]()
        ratios = (statistics.median(ratio(trainer, each, model) for _ in range(ROUNDS)) for each in GOALS)
        print(f"{model:12}" + "".join(f"{each:15.2f}" for each in ratios), flush=True)


if __name__ == "__main__":
    main()
