"""What real frameworks write reads back value for value, while they are still running."""

import io
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from harness.logs import DASHBOARD, MINDINSIGHT, RUNS, await_points, loaded_runs
from harness.server import until

pytestmark = pytest.mark.client


def await_reply(server, route, **query):
    def attempt():
        reply = server.request("GET", DASHBOARD + route, **query)
        return reply.status == 200 and reply

    return until(attempt, route)


def pixels_of(server, run, tag, step):
    reply = await_reply(server, "image/single-image", train_id=run, tag=f"{tag}/image", step=step)
    return np.array(Image.open(io.BytesIO(reply.body)))


def check_histogram(server, run, tag, values):
    """Of one step. Each bin's count is rounded up."""
    [sample] = await_reply(server, "histograms", train_id=run, tag=f"{tag}/histogram").json["histograms"]
    lefts, widths, counts = np.transpose(sample["buckets"])
    assert (lefts[0], lefts[-1] + widths[-1]) == pytest.approx((np.min(values), np.max(values)))
    assert np.size(values) <= counts.sum() <= np.size(values) + len(counts)


def test_torch_summary_writer(server, logdir):
    from torch.utils.tensorboard import SummaryWriter

    random, losses, precise = np.random.default_rng(0), {}, {}
    with SummaryWriter(logdir / "fit") as writer:
        for steps in range(150), range(150, 300):
            for step in steps:
                losses[step], precise[step] = float(np.float32(random.normal())), random.normal()
                writer.add_scalar("train/loss", losses[step], step)
                writer.add_scalar("precise", precise[step], step, new_style=True, double_precision=True)
            pixels = random.integers(0, 256, (5, 6, 3), "u1")
            writer.add_image("input", pixels, step, dataformats="HWC")
            writer.flush()
            await_points(server, "./fit", "train/loss", losses)
            await_points(server, "./fit", "precise", precise)
            np.testing.assert_array_equal(pixels_of(server, "./fit", "input", step), pixels)

        weights = random.normal(size=1000)
        writer.add_text("notes", "# Hello, 世界", 7)
        writer.add_histogram("weights", weights, 1)
        writer.add_hparams({"lr": 0.1, "model": "wide", "amp": True}, {"accuracy": 0.75}, run_name="trial")
        writer.flush()
        check_histogram(server, "./fit", "weights", weights)
        assert server.get(RUNS + "/texts", run="./fit", tag="notes")["texts"][0]["strings"] == [
            "# Hello, 世界"
        ]
        await_points(server, "./fit/trial", "accuracy", {0: 0.75})
        runs = loaded_runs(server)
        assert runs["./fit/trial"]["hparams"] == {"lr": 0.1, "model": "wide", "amp": True}
        assert not any(run["damage"] for run in runs.values())


def stages_of(writer):
    for line in writer.stdout:
        if line.startswith("LOGGED"):
            yield json.loads(line.removeprefix("LOGGED"))
            print(file=writer.stdin, flush=True)


def check_summary_record(server, stages):
    losses = {}
    for _, logged in zip(range(3), stages):
        step = logged["step"]
        losses[step] = logged["loss"]
        await_points(server, "./record", "loss", losses)
        query = {
            "train_id": "./record",
            "tag": "weight/tensor",
            "detail": "data",
            "step": step,
            "dims": "[:,:]",
        }
        assert (
            await_reply(server, "tensors", **query).json["tensors"][0]["values"][0]["value"]["data"]
            == logged["weight"]
        )
        np.testing.assert_array_equal(pixels_of(server, "./record", "input", step), logged["pixels"])
        if step == 1:
            check_histogram(server, "./record", "spread", logged["weight"])
    assert len(losses) == 3


def check_summary_collector(server, logged):
    await_points(server, "./collector", "loss/auto", logged["losses"])
    run = loaded_runs(server, lambda runs: runs["./collector"]["metrics"])["./collector"]
    assert (run["metrics"], run["damage"]) == ({"mae": logged["mae"]}, [])
    expected = {"optimizer": "SGD", "learning_rate": 0.05, "epoch": 2, "batch_size": 8, "width": 8}
    assert {key: run["hparams"][key] for key in expected} == expected
    assert (
        server.get(MINDINSIGHT + "datasets/dataset_graph", train_id="./collector")["dataset_graph"]["op_type"]
        == "Batch"
    )
    leaves = server.get(DASHBOARD + "graphs/nodes/all", train_id="./collector")["all_nodes_detail"]
    assert "ReLU" in {leaf["type"] for leaf in leaves}


def test_mindspore_summary_record_and_collector(server, logdir, mindspore_python):
    command = [mindspore_python, Path(__file__).with_name("mindspore_writer.py"), logdir]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=logdir.parent, **pipes) as writer:
        stages = stages_of(writer)
        check_summary_record(server, stages)
        check_summary_collector(server, next(stages))
        assert writer.poll() is None
