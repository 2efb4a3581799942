"""`stepscope run` as a command. The jobs here do without PyTorch, whose import takes seconds."""

import os
import shlex
import signal
import subprocess
import sys
import urllib.request

import pytest

from harness.jobs import Driver
from harness.runs import finish, run, start
from harness.server import PATIENCE
from harness.users import forbid_netlink

JOB = """
import sys, numpy as np, stepscope
bad = eval(sys.argv[1])
with stepscope.Job() as job:
    for step in range(1, 7):
        job.step(job.tensor("loss", np.float32("nan" if step in bad else 1)))
        print(step, flush=True)
        if sys.argv[2:] == [str(step)]:
            input()
"""
RUINED = (sys.executable, "-c", JOB, "range(3, 9)")
RECOVERS = (sys.executable, "-c", JOB, "[3]")
HEALTHY = (sys.executable, "-c", JOB, "[]")


@pytest.mark.parametrize(
    ("options", "job", "status", "steps", "levels"),
    [
        ([], HEALTHY, 0, "123456", []),
        ([], RUINED, 3, "123456", ["error"]),
        (["--on-hit", "exit"], RUINED, 3, "12", ["error"]),
        ([], RECOVERS, 0, "123456", ["warning"]),
        (["--fail-on", "warning"], RECOVERS, 3, "123456", ["warning"]),
    ],
)
def test_what_a_finding_does_to_the_job_and_the_status(tmp_path, options, job, status, steps, levels):
    done = run(tmp_path, options, *job)
    assert (done.status, "".join(done.out.split())) == (status, steps)
    assert done.brief == [(level, "nan", 3) for level in levels]
    assert done.report["watched"] == {"steps": 6 if "6" in steps else 3, "complete": True}
    assert done.err.count("[nan]: NaN first appears in loss") == 2 * len(levels), "when found, and at the end"


def test_wait_then_pause_on_a_running_server(tmp_path, server):
    options = ["--server", server.url, "--wait", "--on-hit", "pause", "--job", "night"]
    with start(tmp_path, options, *RUINED) as process:
        driver = Driver(server)
        assert (driver.stopped()["step"], driver.get()["name"]) == (0, "night")
        assert driver.step(-1)["step"] == 3
        assert any(line.startswith("error[nan]: NaN first appears") for line in process.stderr)
        assert any(f"{server.url.rstrip('/')}/#/debug/{driver.id}" in line for line in process.stderr)
        driver.go()
        assert process.wait(PATIENCE) == 3


def test_a_job_that_nobody_watched_does_not_look_healthy(tmp_path):
    done = run(tmp_path, [], "sh", "-c", "exit 7")
    assert (done.status, done.findings, os.listdir(tmp_path)) == (7, [], ["r.json"])
    assert "nothing was checked" in done.err
    assert (done.report["watched"]["steps"], done.report["watched"]["complete"]) == (0, False)
    assert done.report["watched"]["reason"]


@pytest.mark.parametrize("by", ["hit", "person"])
def test_what_follows_a_job_that_we_end_does_not_run(tmp_path, server, by):
    options = ["--server", server.url, *(["--on-hit", "exit"] if by == "hit" else ["--wait"])]
    with start(tmp_path, options, "sh", "-c", f"{shlex.join(RUINED)} && echo upload") as process:
        if by == "person":
            (driver := Driver(server)).stopped()
            driver.post("control", mode="terminate")
        done = finish(tmp_path, process)
    assert (done.status, "upload" in done.out) == (3, False)


def test_a_later_process_does_not_hide_an_earlier_fault(tmp_path):
    done = run(tmp_path, [], "sh", "-c", f"{shlex.join(RUINED)}; {shlex.join(HEALTHY)}")
    assert (done.status, done.brief) == (3, [("error", "nan", 3)])


def test_a_nan_after_the_server_has_died(tmp_path, server):
    with start(tmp_path, ["--server", server.url], *RUINED, "1", stdin=subprocess.PIPE) as process:
        Driver(server)
        server.kill()
        process.stdin.write("\n")
        done = finish(tmp_path, process)
    assert (done.status, done.brief, done.out.split()[-1]) == (3, [("error", "nan", 3)], "6")
    assert done.report["watched"] == {"steps": 6, "complete": True}


@pytest.mark.parametrize("is_private", [False, True])
def test_a_paused_job_whose_run_is_killed_goes_on_and_says_so(tmp_path, server, is_private):
    options = ["--on-hit", "pause", *([] if is_private else ["--server", server.url])]
    with start(tmp_path, options, *RUINED) as process:
        assert any(line.startswith("Paused at step 3") for line in process.stderr)
        process.kill()
        assert "`stepscope run` has gone" in process.stderr.read()
        assert process.stdout.read().split()[-1] == "6"


def test_a_signal_reaches_the_job(tmp_path):
    with start(tmp_path, [], "sh", "-c", "echo up; exec sleep 100") as process:
        process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        assert process.wait(PATIENCE) == 128 + signal.SIGTERM


def test_a_job_that_is_killed_is_said_to_be(tmp_path):
    done = run(tmp_path, [], "sh", "-c", "kill -9 $$")
    assert (done.status, "ended by signal 9 (Killed)" in done.err) == (128 + signal.SIGKILL, True)


def test_an_option_is_not_taken_for_the_value_of_the_one_before(tmp_path):
    done = run(tmp_path, ["--report", "--wait"], "true")
    assert (done.status, "--report needs a value" in done.err, os.listdir(tmp_path)) == (2, True, [])


def test_a_pytorch_that_is_too_old_is_told_what_is_needed(tmp_path):
    (tmp_path / "torch.py").write_text("__version__ = '2.5.1+cu121'")
    done = run(tmp_path, [], sys.executable, "-c", "import torch; print('trained')")
    assert (done.status, done.out) == (0, "trained\n")
    words = "PyTorch 2.6 or later is needed, and this is 2.5.1+cu121"
    assert words in done.err
    assert done.report["watched"] == {"steps": 0, "complete": False, "reason": words}


@pytest.mark.parametrize("how", ["file", "environment", "no netlink"])
def test_a_private_server_has_a_token_where_it_needs_one(tmp_path, how):
    (tmp_path / "token").write_text(secret := "s3cret-" * 4)
    options = ["--on-hit", "pause", *(["--token-file", "token"] if how == "file" else [])]
    popen = {"preexec_fn": forbid_netlink} if how == "no netlink" else {}
    environment = {**os.environ, **({"STEPSCOPE_TOKEN": secret} if how == "environment" else {})}
    with start(tmp_path, options, *RUINED, env=environment, **popen) as process:
        url = next(word for line in process.stderr for word in line.split() if word.startswith("http://"))
        with pytest.raises(urllib.error.HTTPError, match="401") as refusal:
            urllib.request.urlopen(urllib.parse.urljoin(url, "/api/v1/sessions"))
        refusal.value.close()


@pytest.mark.parametrize(
    ("options", "command", "status", "words"),
    [
        ([], [], 2, "name the job's command"),
        (["--on-hit", "stop"], ["true"], 2, "pause"),
        (["--fail-on", "note"], ["true"], 2, "warning"),
        (["--dump-steps", "3"], ["true"], 2, "--dump"),
        (["--dump", "d", "--dump-steps", "5-2"], ["true"], 2, "5-2"),
        (["--report", "no/such/folder"], ["true"], 1, "no/such/folder"),
        ([], ["./no-such-program"], 127, "no-such-program"),
    ],
)
def test_wrong_usage(tmp_path, options, command, status, words):
    done = run(tmp_path, options, *command)
    assert (done.status, words in done.err) == (status, True), done.err
