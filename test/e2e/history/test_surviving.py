"""Whatever is killed, and whenever, the finding, the curves and the saved step are there afterwards."""

import math
import os
import random
import signal
import subprocess
import sys

import psutil
import pytest

from harness.history import SCRIPT, curve, numpy_job, torch_job
from harness.jobs import closed_port
from harness.server import PATIENCE, until

pytestmark = pytest.mark.client


def assert_remembered(history, server, job, steps):
    (finding,) = [each for each in job["findings"] if each["level"] == "error" and each["kind"] != "crash"]
    assert (finding["kind"], finding["step"], finding["code"][:4]) == ("nan", 7, "loss")
    losses = curve(server, job["id"])
    assert [*losses][:steps] == [*range(1, steps + 1)]
    assert math.isfinite(losses[6]) and math.isnan(losses[7])
    opened = history.call("debug", job["id"], "-c", "why")
    assert "NaN first appears in sqrt" in opened.stdout and "all NaN" in opened.stdout, opened


@pytest.mark.parametrize("victims", [["server"], ["run"], ["job"], ["server", "run", "job"]], ids="+".join)
def test_sigkill_at_a_random_moment(history, server, victims):
    chosen = random.Random(" ".join(victims))
    moment = chosen.randrange(7, 30) if "job" in victims else chosen.randrange(1, 7)
    with history.start(torch_job("steps=60", "nan=7", "pace=0.01")) as run:
        while int(run.stdout.readline()) < moment:
            pass
        children = {"serve" in each.cmdline(): each for each in psutil.Process(run.pid).children()}
        for victim in victims:
            os.kill(
                {"server": children[True].pid, "job": children[False].pid, "run": run.pid}[victim],
                signal.SIGKILL,
            )
        printed = run.stdout.read().split()
    job = until(lambda: (job := history.show())["state"] != "running" and job)
    expected = (
        {"server": "finished", "run": "finished", "job": "failed"}[victims[0]]
        if len(victims) == 1
        else "lost"
    )
    assert (job["state"], job["signal"]) == (expected, 9 if victims == ["job"] else None)
    assert_remembered(history, server, job, int([moment, *printed][-1]))


def test_a_process_that_is_killed_straight_after_its_error(history, server):
    assert history.run(torch_job("nan=7", "then=kill")).returncode == 137
    assert_remembered(history, server, history.show(), 7)
    by_name = history.call("debug", "remembered.py", "-c", "findings", cwd=SCRIPT.parent)
    assert "error[nan]" in by_name.stdout


def test_a_retry_under_the_same_name_replaces_nothing(history, server):
    for arguments in ["nan=7"], []:
        history.call("run", "--server", server.url, "--", *torch_job(*arguments))
    retry, first = history.jobs()
    assert [(each["name"], each["finding_count"]) for each in (first, retry)] == [
        ("remembered.py", 1),
        ("remembered.py", 0),
    ]
    assert history.show("remembered.py")["id"] == retry["id"]
    assert_remembered(history, server, history.show(first["id"]), 20)
    assert {*curve(server, retry["id"], "learning_rate").values()} == {0.1}
    assert all(
        min(curve(server, retry["id"], tag).values()) > 0 for tag in ("grad_norm", "step_time", "memory")
    )
    assert len(curve(server, retry["id"], "grad_norm/weight", part=":norms")) == 20


def test_each_restart_by_torchrun_is_an_attempt(history, server):
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--nproc-per-node=2",
        "--max-restarts=1",
    ]
    history.run([*torchrun, SCRIPT, "nan=7", "then=exit", "pace=0"])
    job = history.show()
    assert [each["world_size"] for each in job["attempts"]] == [2, 2]
    assert (job["state"], job["findings"][0]["attempt"]) == ("finished", 1)
    assert_remembered(history, server, job, 7)
    assert all(map(math.isfinite, curve(server, job["id"], attempt=2).values()))


def test_twenty_private_servers_share_a_workspace(history, server):
    runs = [history.start(numpy_job(50, f"fault {number}"), "--history-size", "20M") for number in range(20)]
    for run in runs:
        with run:
            assert run.wait(PATIENCE) == 3
    jobs = [server.get(f"/api/v1/jobs/{each['id']}") for each in history.jobs()]
    assert sorted(job["findings"][0]["headline"] for job in jobs) == sorted(f"fault {n}" for n in range(20))
    assert all(job["state"] == "finished" and len(curve(server, job["id"])) == 50 for job in jobs)


def test_an_attached_process_knows_its_own_status(history):
    attach = "import runpy, stepscope, sys; stepscope.attach(); runpy.run_path(sys.argv[1])"
    with closed_port() as address:
        environment = {
            **os.environ,
            "STEPSCOPE_WORKSPACE": str(history.workspace),
            "STEPSCOPE_ADDRESS": address,
        }
        subprocess.run([sys.executable, "-c", attach, SCRIPT, "nan=7", "then=exit"], env=environment)
    job = history.show()
    assert (job["state"], job["status"], job["saved_step"]["where"]) == ("failed", 1, "here")


def test_what_changed(history):
    history.run(torch_job("lr=0.1"))
    history.run(torch_job("lr=0.2"))
    second, first = history.jobs()
    changes = history.show("--against", first["id"])
    assert [each["name"] for each in changes["setup"]] == ["command", "optimizer.lr"]
    assert (changes["losses"]["parted"], changes["losses"]["step"]) == (True, 2)
    assert "optimizer.lr: 0.1  ->  0.2" in history.call("show", "--against", first["id"]).stdout
    same = history.show("--against", second["id"])
    assert (same["setup"], same["losses"]["parted"], same["losses"]["compared"]) == ([], False, 20)


def test_tensors_are_evicted_first_but_not_the_newest(history):
    for _ in range(2):
        history.run(torch_job("nan=7"))
    history.run(["true"], "--history-size", f"{history.bytes() - 20_000}B")
    _, newer, older = (history.show(each["id"]) for each in history.jobs())
    assert [(job["saved_step"]["where"], job["finding_count"]) for job in (older, newer)] == [
        ("evicted", 1),
        ("here", 1),
    ]
    assert len([*history.folder.glob("*/*.curves")]) == 4
    assert "made room" in history.call("debug", older["id"]).stderr
