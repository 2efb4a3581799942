"""Files that appear, grow, break and go, under a running server."""

import os
import shutil
import struct
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from harness.logs import (
    DASHBOARD,
    EPOCH,
    RUNS,
    Log,
    TensorBoardLog,
    await_points,
    loaded_runs,
    points_of,
    record,
)
from harness.server import until

both_formats = pytest.mark.parametrize("kind", [Log, TensorBoardLog])
NEVER_RESCAN = "--reload-interval", "3600"


def ramp(first, last, offset=0):
    return {step: float(step + offset) for step in range(first, last + 1)}


def damage_of(server, run="./a"):
    return [fault["reason"] for fault in loaded_runs(server, lambda runs: run in runs)[run]["damage"]]


@both_formats
def test_inotify_alone_finds_new_runs_and_points(start_server, logdir, kind):
    server = start_server(*NEVER_RESCAN)
    assert loaded_runs(server) == {}
    log = kind(logdir / "a").scalars("loss", ramp(1, 3))
    await_points(server, "./a", "loss", ramp(1, 3))
    log.scalars("loss", ramp(4, 300))
    await_points(server, "./a", "loss", ramp(1, 300))
    shutil.rmtree(logdir / "a")
    loaded_runs(server, lambda runs: not runs)


def test_the_rescan_finds_what_inotify_misses(start_server, logdir, tmp_path):
    """A write through a hard link elsewhere is as silent as one by another machine."""
    log = Log(tmp_path / "elsewhere").scalars("loss", ramp(1, 2))
    os.link(log.path, logdir / log.path.name)
    server = start_server("--reload-interval", "1")
    await_points(server, "./", "loss", ramp(1, 2))
    log.scalars("loss", ramp(3, 4))
    await_points(server, "./", "loss", ramp(1, 4))


def test_a_parked_request_wakes_with_the_run_that_grew(start_server, logdir):
    grown = Log(logdir / "a").scalars("loss", ramp(1, 2))
    Log(logdir / "b").scalars("loss", ramp(1, 2))
    server = start_server(*NEVER_RESCAN)
    edition = loaded_runs(server)["./a"]["scalars"]["loss"]["edition"]
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(server.get, RUNS, after=server.get(RUNS)["revision"])
        grown.scalars("loss", {3: float("nan")})
        assert [run["id"] for run in waiting.result()["runs"]] == ["./a"]
        assert waiting.result()["ids"] == ["./a", "./b"]
    loss = loaded_runs(server)["./a"]["scalars"]["loss"]
    expected = {
        "count": 3,
        "step": 3,
        "time": EPOCH + 3,
        "value": "NaN",
        "nonfinite": 1,
        "first_nonfinite": 3,
    }
    assert loss.items() >= {**expected, "edition": edition}.items()

    grown.scalars("loss", {3: 3})
    loss = loaded_runs(server, lambda runs: runs["./a"]["scalars"]["loss"]["value"] == 3)["./a"]["scalars"][
        "loss"
    ]
    assert (loss["count"], loss["nonfinite"]) == (4, 1)
    assert loss["edition"] != edition


@both_formats
def test_a_cut_record_is_damage_until_it_is_whole(server, logdir, kind):
    log = kind(logdir / "a").scalars("loss", ramp(1, 5))
    sixth = log.scalar_record("loss", 6, 6)
    log.append(sixth[:20])
    until(lambda: damage_of(server) == ["the file ends inside a record"])
    assert points_of(server, "./a", "loss") == ramp(1, 5)
    assert not server.get(DASHBOARD + "train-jobs")["train_jobs"][0]["is_integrity"]
    log.append(sixth[20:])
    await_points(server, "./a", "loss", ramp(1, 6))
    assert damage_of(server) == []


@both_formats
@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda good: good[:-6] + b"\xff" + good[-5:], "a record's checksum is wrong"),
        (lambda good: struct.pack("<Q", 1 << 60) + good[8:], "a record's length is damaged"),
        (lambda good: bytes(300_000), "a record's length is damaged"),
        (lambda good: record(b"\x2a\x7fshort"), "a record does not decode"),
    ],
)
def test_damage_costs_only_its_record(start_server, logdir, kind, spoil, reason):
    log = kind(logdir / "a").scalars("loss", ramp(1, 3))
    offset = log.path.stat().st_size
    log.append(spoil(log.scalar_record("loss", 4, 4))).scalars("loss", ramp(5, 7))
    server = start_server()
    assert loaded_runs(server)["./a"]["damage"] == [
        {"file": log.path.name, "offset": offset, "reason": reason}
    ]
    assert points_of(server, "./a", "loss") == ramp(1, 3) | ramp(5, 7)


def test_a_damaged_file_lets_the_server_sleep(start_server, logdir):
    Log(logdir / "a").scalars("loss", ramp(1, 3)).append(b"\xff" * 50)
    server = start_server(*NEVER_RESCAN)
    assert damage_of(server)
    revision = server.get(RUNS)["revision"]
    until(lambda: psutil.Process(server.process.pid).status() == psutil.STATUS_SLEEPING)
    assert server.get(RUNS)["revision"] == revision


@pytest.mark.parametrize("way", ["shrunk", "renamed over", "rewritten longer"])
def test_a_file_that_is_not_what_was_read_is_read_afresh(server, logdir, tmp_path, way):
    log = Log(logdir / "a").scalars("loss", ramp(1, 9)).scalars("old", ramp(1, 2))
    await_points(server, "./a", "old", ramp(1, 2))
    points = ramp(1, 3 if way == "shrunk" else 30, offset=100)
    other = Log(tmp_path / "other").scalars("loss", points)
    if way == "renamed over":
        other.path.replace(log.path)
    else:
        with log.path.open("r+b") as file:
            file.write(other.path.read_bytes())
            file.truncate()
    await_points(server, "./a", "loss", points)
    assert list(loaded_runs(server)["./a"]["scalars"]) == ["loss"]


@both_formats
def test_resumed_training_replaces_later_steps_until_its_file_goes(server, logdir, kind):
    kind(logdir / "a").scalars("loss", ramp(1, 10))
    resumed = kind(logdir / "a", EPOCH + 60).scalars("loss", ramp(6, 8, offset=100))
    await_points(server, "./a", "loss", ramp(1, 5) | ramp(6, 8, offset=100))
    resumed.path.unlink()
    await_points(server, "./a", "loss", ramp(1, 10))


def test_dumps_and_profiles_make_runs(server, logdir):
    (logdir / "a/sink/rank_0/.dump_metadata").mkdir(parents=True)
    (logdir / "b/profiler").mkdir(parents=True)
    (logdir / "b/profiler/gpu_op_type_info_0.csv").touch()
    (logdir / "b/profiler/profiler_info_0.json").touch()
    (logdir / "c").mkdir()
    (logdir / "c/host_1.1700000000.pt.trace.json").touch()
    runs = loaded_runs(server, lambda runs: len(runs) == 3)
    assert runs["./a"]["dumps"] == ["./a/sink"]
    assert runs["./b"]["profile"] == {"dir": "./b/profiler", "type": "gpu"}
    assert runs["./c"]["profile"] == {"dir": "./c", "type": "pytorch"}
    jobs = {job["train_id"]: job for job in server.get(DASHBOARD + "train-jobs")["train_jobs"]}
    assert (jobs["./a"]["dump_dir"], jobs["./a"]["profiler_dir"]) == ("./a/sink", None)
    assert [jobs["./b"][key] for key in ("profiler_dir", "profiler_type", "graph_mode")] == [
        "./profiler",
        "gpu",
        "static",
    ]
