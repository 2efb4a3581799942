"""Profiles that torch.profiler and MindSpore record here and now."""

import subprocess
import sys
from pathlib import Path

import pytest

from harness.profiles import advice_of
from harness.server import PATIENCE


@pytest.mark.client
def test_the_operator_table_is_the_one_that_torch_prints(server, logdir):
    import torch

    model = torch.nn.Sequential(
        torch.nn.Conv2d(1, 4, 3),
        torch.nn.BatchNorm2d(4),
        torch.nn.ReLU(),
        torch.nn.Flatten(),
        torch.nn.Linear(144, 3),
    )
    optimizer = torch.optim.Adam(model.parameters())
    samples = torch.utils.data.TensorDataset(torch.rand(48, 1, 8, 8), torch.randint(3, (48,)))
    with torch.profiler.profile(
        activities=[torch.profiler.ProfilerActivity.CPU],
        schedule=torch.profiler.schedule(wait=1, warmup=1, active=3, repeat=1),
        on_trace_ready=torch.profiler.tensorboard_trace_handler(str(logdir / "cnn"), use_gzip=True),
        profile_memory=True,
        record_shapes=True,
    ) as profiler:
        for inputs, labels in torch.utils.data.DataLoader(samples, batch_size=8):
            optimizer.zero_grad()
            with torch.profiler.record_function("forward, in one piece"):
                loss = torch.nn.functional.cross_entropy(model(inputs), labels)
            loss.backward()
            optimizer.step()
            profiler.step()

    theirs = {row.key: row for row in profiler.key_averages() if row.key != "[memory]"}
    ours = {
        name: rest for name, *rest in server.get("/api/v1/profile/operators", run="cnn", limit=1000)["rows"]
    }
    assert ours.keys() == theirs.keys()
    assert len(ours) > 40
    for name, row in theirs.items():
        calls, self_us, total_us, _, _, self_bytes, *_ = ours[name]
        assert (calls, self_bytes) == (row.count, row.self_cpu_memory_usage), name
        assert [self_us, total_us] == pytest.approx(
            [row.self_cpu_time_total, row.cpu_time_total], abs=0.01
        ), name

    steps = server.get("/api/v1/profile/steps", run="cnn")["steps"]
    assert [step["step"] for step in steps] == [2, 3, 4]
    for phase, prefix in (
        ("total", "ProfilerStep"),
        ("input", "enumerate(DataLoader)"),
        ("update", "Optimizer.step"),
    ):
        [us] = (row.cpu_time_total for name, row in theirs.items() if name.startswith(prefix))
        assert sum(step[f"{phase}_ms"] for step in steps) == pytest.approx(us / 1000, abs=0.001)


@pytest.mark.client
def test_the_rank_that_the_others_wait_for_is_named(server, logdir, tmp_path):
    script = Path(__file__).with_name("torch_rank.py")
    command = [sys.executable, script, logdir / "ddp", tmp_path / "rendezvous"]
    ranks = [subprocess.Popen([*command, str(rank)]) for rank in range(2)]
    try:
        assert [rank.wait(PATIENCE) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()

    profile = server.get("/api/v1/profile", run="ddp")
    assert [device["id"] for device in profile["devices"]] == ["0", "1"]
    assert profile["slowest"] == "1"
    assert profile["devices"][1]["input_ms"] >= 1000
    waiting = advice_of(server, "ddp", device="0")
    assert "straggler" in waiting and not waiting.keys() & {"communication", "unexplained_time"}
    assert profile["devices"][0]["communication_ms"] > profile["devices"][1]["communication_ms"]


@pytest.mark.client
def test_a_profile_that_mindspore_writes_on_the_cpu_opens(server, logdir, tmp_path, mindspore_python):
    script = Path(__file__).with_name("mindspore_job.py")
    subprocess.run([mindspore_python, script, logdir / "dense"], check=True, cwd=tmp_path)

    [device] = server.get("/api/v1/profile", run="dense")["devices"]
    [folder] = (logdir / "dense").iterdir()
    assert server.get("/v1/mindinsight/profile/devices", train_id="dense", profile=folder.name)[
        "device_list"
    ] == ["0"]
    [pool] = server.get("/api/v1/profile/memory", run="dense")["pools"]
    assert device["peak_bytes"] == pool["peak_bytes"] >= 64 * 256 * 4
    table = server.get("/api/v1/profile/operators", run="dense", search="relu")
    assert [row[:2] for row in table["rows"]] == [["ReLU", 5]]
    tracks = server.get("/api/v1/profile/timeline", run="dense", width=8192)["tracks"]
    assert any("ReLU" in name for track in tracks for lane in track["lanes"] for _, _, name, _ in lane)
