"""What real frameworks write reads back value for value, while they are still running."""

import io
import json
import subprocess
import sys
import wave
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from harness.logs import DASHBOARD, MINDINSIGHT, RUNS, await_points, await_values, loaded_runs, rows_of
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


def test_sounds_pr_curves_and_hparams_of_a_summary_writer(server, logdir):
    import torch
    from torch.utils.tensorboard import SummaryWriter

    with SummaryWriter(logdir / "fit") as writer:
        writer.add_audio("beep", torch.linspace(-1, 1, 800), 3, sample_rate=8000)
        writer.add_pr_curve(
            "cat", np.array([0, 1, 1, 0]), np.array([0.1, 0.4, 0.9, 0.6]), 5, num_thresholds=3
        )
        writer.add_histogram("few", np.array([5000.0, 5001.0]), 0)
        writer.add_hparams({"lr": 0.1}, {"accuracy": 0.75})
    run = loaded_runs(
        server,
        lambda runs: (
            list(runs) == ["./fit"] and runs["./fit"]["scalars"] and runs["./fit"]["tags"]["histogram"]
        ),
    )["./fit"]
    assert (run["hparams"], run["skipped"], run["damage"]) == ({"lr": 0.1}, [], [])
    reply = server.request("GET", RUNS + "/audio", run="./fit", tag="beep", step=3)
    with wave.open(io.BytesIO(reply.body)) as sound:
        assert (sound.getframerate(), sound.getnframes(), reply.headers["Content-Type"]) == (
            8000,
            800,
            "audio/wav",
        )
    curve = server.get(RUNS + "/pr-curve", run="./fit", tag="cat")
    assert [curve[key] for key in ("step", "tp", "fp", "recall")] == [5, [2, 1, 0], [2, 1, 0], [1, 0.5, 0]]
    [few] = server.get(RUNS + "/histograms", run="./fit", tag="few")["histograms"]
    assert few["buckets"] == [[5000, 1, 2]]


def test_ranks_under_torchrun_share_a_folder(start_server, logdir):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    script = Path(__file__).with_name("rank_writer.py")
    subprocess.run([*torchrun, "--nproc-per-node=2", script, logdir], check=True, capture_output=True)
    summary = loaded_runs(server := start_server())["./"]["scalars"]["loss"]
    assert [summary[key] for key in ("count", "strands", "superseded", "first_nonfinite")] == [40, 2, 0, 15]
    assert (
        len({(value, strand) for step, value, strand, _ in rows_of(server, "./", "loss") if step < 15}) == 2
    )


def test_lightning_fits_and_then_validates(server, logdir):
    import lightning
    import torch
    from lightning.pytorch.loggers import CSVLogger, TensorBoardLogger

    class Model(lightning.LightningModule):
        def __init__(self, rate, amp):
            super().__init__()
            self.save_hyperparameters({"rate": rate, "amp": amp})
            self.weight = torch.nn.Parameter(torch.zeros(()))

        def training_step(self, _):
            self.log("train_loss", float(self.global_step))
            if self.global_step == 3:  # the table has been rewritten for the column of val_loss
                await_values(server, "./csv/version_0", "train_loss", [(0, 0), (1, 1), (2, 2)])
            return self.weight**2

        def validation_step(self, _):
            self.log("val_loss", float(self.global_step), batch_size=1)

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), self.hparams.rate)

    def trainer(*loggers):
        quiet = dict.fromkeys(["enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False)
        return lightning.Trainer(
            accelerator="cpu",
            logger=loggers,
            max_epochs=3,
            log_every_n_steps=1,
            num_sanity_val_steps=0,
            **quiet,
        )

    model, data = Model(1e-05, True), torch.utils.data.DataLoader([0.0, 0.0])
    table = CSVLogger(logdir, "csv", flush_logs_every_n_steps=1)
    trainer(table, TensorBoardLogger(logdir, "events", 0)).fit(model, data, data)
    trainer(TensorBoardLogger(logdir, "events", 0)).validate(model, data, verbose=False)
    fitted = [(1, 2), (3, 4), (5, 6)]
    await_values(server, "./csv/version_0", "val_loss", fitted)
    await_values(server, "./events/version_0", "val_loss", [(0, 0), *fitted])
    for run in loaded_runs(server).values():
        assert json.dumps(run["hparams"], sort_keys=True) == '{"amp": true, "rate": 1e-05}'
        assert (run["scalars"]["val_loss"]["superseded"], run["damage"], run["skipped"]) == (0, [], [])


def test_trainer_with_checkpoints_and_events(server, logdir):
    import torch
    import transformers

    class Model(torch.nn.Linear):
        def forward(self, x, labels):
            return {"loss": (super().forward(x).squeeze(1) - labels).square().mean()}

    data = [{"x": torch.full((2,), at / 8), "labels": 1.0} for at in range(8)]
    every = {
        "logging_steps": 1,
        "eval_strategy": "steps",
        "eval_steps": 2,
        "save_steps": 2,
        "save_total_limit": 2,
    }
    arguments = transformers.TrainingArguments(
        str(logdir / "trial"),
        max_steps=6,
        learning_rate=0.25,
        report_to="tensorboard",
        use_cpu=True,
        disable_tqdm=True,
        **every,
    )
    trainer = transformers.Trainer(Model(2, 1), arguments, train_dataset=data, eval_dataset=data)
    trainer.train()
    trainer.save_state()
    for tag in "loss", "eval_loss", "train_runtime":
        logged = [(entry["step"], entry[tag]) for entry in trainer.state.log_history if tag in entry]
        await_values(server, "./trial", tag, logged)
    runs = loaded_runs(
        server, lambda runs: list(runs) == ["./trial"] and "train/train_loss" in runs["./trial"]["scalars"]
    )
    [run] = runs.values()
    assert [run["scalars"][tag]["count"] for tag in ("loss", "train/loss", "eval_loss")] == [6, 6, 3]
    assert (run["hparams"]["learning_rate"], run["hparams"]["max_steps"], run["damage"]) == (0.25, 6, [])


def test_mlflows_file_store(server, logdir, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    import mlflow

    client = mlflow.MlflowClient((logdir / "mlruns").as_uri())
    experiment = client.create_experiment("sweep")
    run_id = client.create_run(experiment, run_name="calm owl").info.run_id
    name = f"./mlruns/{experiment}/{run_id}"
    hparams = {"lr": 0.01, "amp": True, "net/depth": 3, "optimizer": "adam", "layers": "[1, 2]", "id": "007"}
    for key, value in hparams.items():
        client.log_param(run_id, key, value)
    for count in range(1, 4):
        client.log_metric(run_id, "train/loss", 1 / count, step=count)
        client.log_metric(run_id, "no step", count)
        await_values(server, name, "train/loss", [(step, 1 / step) for step in range(1, count + 1)])
    client.log_metric(run_id, "no step", float("inf"))
    await_values(server, name, "no step", [(0, 1), (0, 2), (0, 3), (0, float("inf"))])
    client.set_terminated(run_id)
    [run] = loaded_runs(
        server, lambda runs: runs[name]["title"] and runs[name]["hparams"] == hparams
    ).values()
    assert (run["title"], run["damage"]) == ("calm owl", [])
    assert (
        run["scalars"]["no step"]["time"] == client.get_metric_history(run_id, "no step")[-1].timestamp / 1000
    )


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
