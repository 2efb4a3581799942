"""What `--dump` writes, read back as files and through the tools."""

import csv
import json
import subprocess

import numpy as np
import pytest
import torch
from torch import nn

import stepscope
from harness.server import PATIENCE, STEPSCOPE
from harness.wire import Session
from training import nonfinite
from training.parts import FEATURES, mlp, train

pytestmark = pytest.mark.client


def rows_of(folder):
    with (folder / "statistic.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def tool(*arguments):
    done = subprocess.run([STEPSCOPE, *arguments, "--json"], capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode in (0, 3), done.stderr
    return json.loads(done.stdout)["findings"]


def test_the_failing_step_is_saved_and_check_reads_it(tmp_path, nowhere, seeded):
    job = nonfinite.fractional_power_of_zero
    with stepscope.attach(address=nowhere, dump=tmp_path) as attachment:
        seeded(job)
    (step,) = tmp_path.glob("rank_0/torch/0/*")
    assert step.name == "1"
    rows = rows_of(step)
    assert [row["Op Type"] for row in rows[:4]] == ["Parameter"] * 4
    for row in rows:
        (file,) = step.glob(
            f"{row['Op Type']}.{row['Op Name']}.0.0.{row['Timestamp']}.output.{row['Slot']}.*.npy"
        )
        values = np.load(file)
        assert (int(row["Count"]), int(row["NaN Count"])) == (values.size, np.isnan(values).sum())
    first = tool("check", tmp_path)[0]
    assert (first["kind"], first["step"], first["line"]) == ("inf", 2, job.truth.line)
    assert first["name"] == attachment.findings[0].name


def test_each_saved_step_has_the_curves_that_led_up_to_it(server, logdir, nowhere, monkeypatch):
    monkeypatch.setattr("stepscope.debugger.recorder._MOST_STEPS", 3)
    model, losses = nn.ModuleDict({"a,b": mlp()}), {}

    def loss_of(step, x, y):
        loss = model["a,b"](x).square().mean()
        losses[step] = loss.item()
        return loss

    with stepscope.attach(address=nowhere, dump=logdir / "dump", dump_steps="2,9"):
        train(model, loss_of, steps=10)
    recorded = Session.of_dump(server, "dump").status("/recorder")
    series = {each["name"]: each["max"] for each in recorded["series"]}
    assert recorded["steps"] == [1, 2, 7, 8, 9]
    assert np.array_equal(np.float32(series.pop("loss")), [losses[step] for step in recorded["steps"]])
    assert set(series) == {f"grad_norm/{name}" for name, _ in model.named_parameters()}


def test_diff_finds_where_two_runs_part(tmp_path, nowhere, seeded):
    for name, factor in (("a", 1.0), ("b", 1.5)):

        def job(factor=factor):
            model = mlp()
            return train(model, lambda step, x, y: (model(x) * (factor if step == 3 else 1)).square().mean())

        with stepscope.attach(address=nowhere, dump=tmp_path / name, dump_steps="1,3-4"):
            seeded(job)
    assert sorted(path.name for path in tmp_path.glob("a/rank_0/torch/0/*")) == ["0", "2", "3"]
    first = tool("diff", tmp_path / "a", tmp_path / "b")[0]
    assert (first["step"], first["name"].partition("-")[0]) == (3, "Default/mul")


def test_the_budget_goes_to_the_origin_first(tmp_path, nowhere, seeded, monkeypatch):
    monkeypatch.setenv("STEPSCOPE_DUMP_BYTES", "300")
    with stepscope.attach(address=nowhere, dump=tmp_path) as attachment:
        seeded(nonfinite.fractional_power_of_zero)
    (step,) = tmp_path.glob("rank_0/torch/0/*")
    files = list(step.glob("*.npy"))
    assert sum(np.load(file).nbytes for file in files) <= 300
    assert any(attachment.findings[0].name.replace("/", "_") in file.name for file in files)
    assert len(rows_of(step)) > len(files)


def test_long_and_odd_names(tmp_path, nowhere):
    model = nn.ModuleDict({"a/b,c\n" + "x" * 300: nn.Linear(FEATURES, 2).bfloat16()})
    (layer,) = model.values()
    with stepscope.attach(address=nowhere, dump=tmp_path, dump_steps="1"):
        before = layer.weight.detach().float().numpy().copy()
        train(model, lambda step, x, y: layer(x.bfloat16()).float().sum(), steps=1)
    step = tmp_path / "rank_0/torch/0/0"
    with (step / "mapping.csv").open(newline="") as file:
        (short,) = (
            short for short, name in csv.reader(file) if name.startswith("Parameter") and ".weight." in name
        )
    np.testing.assert_array_equal(np.load(step / short), before)
    assert rows_of(step)[0]["Data Type"] == "bfloat16"
    assert tool("check", tmp_path) == []


def test_a_healthy_job_writes_nothing_and_an_earlier_dump_is_kept(tmp_path, nowhere, seeded):
    with stepscope.attach(address=nowhere, dump=tmp_path / "d"):
        train(mlp())
    assert not (tmp_path / "d").exists()
    for steps in ("1", "2"):
        with stepscope.attach(address=nowhere, dump=tmp_path, dump_steps=steps):
            train(mlp(), steps=2)
    saved = sorted(str(path.relative_to(tmp_path)) for path in tmp_path.glob("**/torch/0/*"))
    assert saved == [".earlier-1/rank_0/torch/0/0", "rank_0/torch/0/1"]


def test_a_full_disk_costs_only_the_dump(tmp_path, nowhere, seeded, capsys, monkeypatch):
    def save(path, values, real=np.save):
        if "tanh" in path.name:
            raise OSError(28, "No space left on device")
        real(path, values)

    plain = seeded(lambda: train(mlp()))
    monkeypatch.setattr(np, "save", save)
    with stepscope.attach(address=nowhere, dump=tmp_path, dump_steps="1-5"):
        watched = seeded(lambda: train(mlp()))
    assert all(torch.equal(*pair) for pair in zip(plain, watched))
    assert capsys.readouterr().err.count("No space left") == 1
    assert list((tmp_path / "rank_0/torch/0").iterdir()) == []


def test_a_dump_is_for_its_owner_alone(tmp_path, nowhere):
    with stepscope.attach(address=nowhere, dump=tmp_path / "new/dump", dump_steps="1"):
        train(mlp(), steps=1)
    paths = list(tmp_path.rglob("*"))
    assert len(paths) > 10
    assert {path.stat().st_mode & 0o077 for path in paths} == {0}
