"""`stepscope run` as a command. The jobs here do without PyTorch, whose import takes seconds."""

import json
import os
import signal
import subprocess
import sys

import pytest

from harness.jobs import Driver
from harness.server import PATIENCE, STEPSCOPE

JOB = """
import numpy as np, stepscope
with stepscope.Job() as job:
    for step in range(1, 6):
        job.step(job.tensor("loss", np.float32("nan" if step == 3 else 1)))
        print(step, flush=True)
"""


def start(folder, options, *command, **popen):
    argv = [
        STEPSCOPE,
        "run",
        *([] if "--server" in options else ["--server", "private"]),
        *options,
        "--",
        *command,
    ]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(argv, cwd=folder, text=True, **pipes, **popen)


def run(folder, options, *command, **popen):
    with start(folder, options, *command, **popen) as process:
        out, err = process.communicate(timeout=PATIENCE)
    return process.returncode, out, err


@pytest.mark.parametrize(("options", "steps"), [([], "12"), (["--on-hit", "continue"], "12345")])
def test_a_finding_is_printed_reported_and_gives_3(tmp_path, options, steps):
    status, out, err = run(tmp_path, [*options, "--report", "r.json"], sys.executable, "-c", JOB)
    assert (status, "".join(out.split())) == (3, steps)
    assert err.count("NaN first appears in loss") == 1
    assert [it["step"] for it in json.loads((tmp_path / "r.json").read_text())["findings"]] == [3]


def test_wait_then_pause_on_a_running_server(tmp_path, server):
    options = ["--server", server.url, "--wait", "--on-hit", "pause", "--job", "night"]
    with start(tmp_path, options, sys.executable, "-c", JOB) as process:
        driver = Driver(server)
        assert (driver.stopped()["step"], driver.get()["name"]) == (0, "night")
        assert driver.step(-1)["step"] == 3
        assert any(line.startswith("NaN first appears") for line in process.stderr)
        assert any(
            line == f"Inspect it: {server.url.rstrip('/')}/#/debug/{driver.id}\n" for line in process.stderr
        )
        driver.go()
        assert process.wait(PATIENCE) == 3


def test_without_a_finding_it_exits_as_the_job_did(tmp_path):
    status, _, err = run(tmp_path, ["--report", "r.json"], "sh", "-c", "exit 7")
    assert status == 7
    assert "nothing was checked" in err
    assert json.loads((tmp_path / "r.json").read_text()) == {"findings": []}
    assert os.listdir(tmp_path) == ["r.json"]


def test_a_signal_reaches_the_job(tmp_path):
    with start(tmp_path, [], "sh", "-c", "echo up; exec sleep 100") as process:
        process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        assert process.wait(PATIENCE) == 128 + signal.SIGTERM


def test_a_job_that_is_killed_is_said_to_be(tmp_path):
    status, _, err = run(tmp_path, [], "sh", "-c", "kill -9 $$")
    assert (status, "ended by signal 9 (Killed)" in err) == (128 + signal.SIGKILL, True)


def test_an_option_is_not_taken_for_the_value_of_the_one_before(tmp_path):
    status, _, err = run(tmp_path, ["--report", "--wait"], "true")
    assert (status, "--report needs a value" in err, os.listdir(tmp_path)) == (2, True, [])


def test_it_says_if_the_library_is_missing_and_runs_the_users_own_hook(tmp_path):
    (tmp_path / "torch.py").write_text("")
    (tmp_path / "sitecustomize.py").write_text("print('mine')")
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
    status, out, err = run(tmp_path, [], sys.executable, "-c", "import torch", env=environment)
    assert (status, out) == (0, "mine\n")
    assert "the Python library is not installed" in err


@pytest.mark.parametrize(
    ("options", "command", "status", "words"),
    [
        ([], [], 2, "name the job's command"),
        (["--on-hit", "stop"], ["true"], 2, "pause"),
        (["--dump-steps", "3"], ["true"], 2, "--dump"),
        (["--dump", "d", "--dump-steps", "5-2"], ["true"], 2, "5-2"),
        (["--report", "no/such/folder"], ["true"], 1, "no/such/folder"),
        ([], ["./no-such-program"], 127, "no-such-program"),
    ],
)
def test_wrong_usage(tmp_path, options, command, status, words):
    ending, _, err = run(tmp_path, options, *command)
    assert (ending, words in err) == (status, True), err
