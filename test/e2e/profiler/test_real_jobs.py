"""Traces of ordinary jobs, recorded here and now. The right values come from each trace's own events."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from harness.profiles import advice_of, rows_of
from harness.server import Server, until

pytestmark = pytest.mark.client
OURS, MIB = "/api/v1/profile", 2**20
SCRIPT = Path(__file__).with_name("torch_jobs.py")


@pytest.fixture(scope="module")
def logdir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    subprocess.run([sys.executable, SCRIPT, folder], check=True, cwd=tmp_path_factory.mktemp("work"))
    return folder


@pytest.fixture(scope="module")
def server(logdir, tmp_path_factory):
    with Server(logdir, tmp_path_factory.mktemp("state")) as server:
        yield server


def spans_of(folder, text):
    """The start and end, in ms, of the events with that in their names."""
    [path] = folder.glob("*.json")
    events = json.loads(path.read_text())["traceEvents"]
    return sorted(
        (e["ts"] / 1000, (e["ts"] + e["dur"]) / 1000) for e in events if e["ph"] == "X" and text in e["name"]
    )


def lengths_of(folder, text):
    return [end - start for start, end in spans_of(folder, text)]


def steps_of(server, run, phase):
    return [step[f"{phase}_ms"] for step in server.get(f"{OURS}/steps", run=run)["steps"]]


def close_to(values):
    return pytest.approx(values, abs=0.002)


def test_every_one_is_found(server, logdir):
    until(lambda: server.get("/api/v1/runs")["listed"])
    found = {run["id"] for run in server.get("/api/v1/runs")["runs"] if run["profile"]}
    assert found == {f"./{run.name}" for run in logdir.iterdir()}
    for run in "tutorial", "accelerate", "legacy":
        assert rows_of(server, run)["aten::linear"]["calls"] == 2


def test_the_stub_of_a_last_cycle_does_not_hide_the_whole_one(server):
    profile = server.get(OURS, run="stub")
    assert ([each["empty"] for each in profile["recordings"]], profile["devices"][0]["steps"]) == (
        [False, True],
        3,
    )


def test_the_step_in_which_the_loader_runs_out_is_not_in_the_mean(server, logdir):
    marked = lengths_of(logdir / "runs-out", "ProfilerStep#")
    [device] = server.get(OURS, run="runs-out")["devices"]
    assert (len(marked), device["steps"], device["total_ms"]) == (4, 3, close_to(sum(marked[:3]) / 3))


def test_a_generator_that_sleeps_is_named(server):
    assert min(steps_of(server, "generator", "other")) >= 200
    assert "torch_jobs.py" in (finding := advice_of(server, "generator")["unexplained_time"]["finding"])
    assert finding.endswith("sleepy_batches.")


@pytest.mark.parametrize("run", ["closure", "lightning"])
def test_lightnings_update_begins_after_its_closure(server, logdir, run):
    """It lies between the backward pass and whatever comes next, and covers Adam's arithmetic."""
    passes, adam = spans_of(logdir / run, "evaluate_function"), spans_of(logdir / run, "aten::addcdiv_")
    marks, updates = spans_of(logdir / run, "ProfilerStep#"), steps_of(server, run, "update")
    later = spans_of(logdir / run, "enumerate(DataLoader)")
    assert len(updates) == 3
    for (start, end), update in zip(marks, updates):
        after_pass = max(stop for _, stop in passes if start < stop < end)
        inside = [span for span in adam if start < span[0] < end]
        next_batch = min([end, *(begin for begin, _ in later if begin > after_pass)])
        assert inside[-1][1] - inside[0][0] < update < next_batch - after_pass


@pytest.mark.parametrize("run", ["trainer", "compiled"])
def test_the_phases_of_a_trainer_and_of_a_compiled_model(server, logdir, run):
    assert steps_of(server, run, "update") == close_to(lengths_of(logdir / run, "Optimizer.step"))
    assert sum(steps_of(server, run, "input")) == close_to(
        sum(lengths_of(logdir / run, "enumerate(DataLoader)"))
    )
    passes = lengths_of(logdir / run, "evaluate_function") + lengths_of(logdir / run, "Torch-Compiled Region")
    assert sum(steps_of(server, run, "compute")) > sum(passes)
    for step in server.get(f"{OURS}/steps", run=run)["steps"]:
        assert 2 * step["total_ms"] == close_to(sum(ms for key, ms in step.items() if key.endswith("_ms")))


def test_a_kept_tensor_is_traced_to_its_line(server):
    line = 1 + SCRIPT.read_text().splitlines().index("    kept.append(torch.ones(1024, 1024))")
    for at in "peak", "end":
        top = server.get(f"{OURS}/holders", run="leak", at=at)["holders"][0]
        assert top == {
            "operator": "aten::ones",
            "inside": None,
            "source": f"torch_jobs.py:{line}",
            "bytes": 16 * MIB,
            "blocks": 4,
        }
    growth = advice_of(server, "leak")["memory_growth"]
    assert growth["figure"] == 4 and growth["finding"].endswith(f"aten::ones at torch_jobs.py:{line}.")
