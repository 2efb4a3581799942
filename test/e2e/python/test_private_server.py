"""A job that has no server starts one for itself."""

import contextlib
import json
import os
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from harness.jobs import Driver, address_of, closed_port
from harness.runs import process_group
from harness.server import PATIENCE, STEPSCOPE, until
from harness.users import NOBODY, forbid_netlink
from stepscope import private_server
from stepscope.history.folder import Place

JOB = """
import os, sys, stepscope
rank, world_size = map(int, sys.argv[1:])
with stepscope.Job("net", on_hit="pause", rank=rank, world_size=world_size) as job:
    job.step(1.0)
    try:
        os.wait()
    except ChildProcessError:
        print("no child", flush=True)
    input()
    job.step(float("nan") if world_size == 1 else 1.0)
"""


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    """The folder for temporary files. What stands for the default address has no server."""
    (folder := tmp_path / "a b").mkdir()
    with closed_port() as address:
        variables = {"ADDRESS": address, "OWN_SERVER": "1", "PROGRAM": STEPSCOPE, "WORKSPACE": tmp_path / "w"}
        for name, value in variables.items():
            monkeypatch.setenv(f"STEPSCOPE_{name}", str(value))
        monkeypatch.setenv("TMPDIR", str(folder))
        yield folder


@contextlib.contextmanager
def started(folder, rank=0, world_size=1, **popen):
    command = [sys.executable, "-c", JOB, rank, world_size]
    with process_group(command, folder, stdin=subprocess.PIPE, **popen) as job:
        assert job.stdout.readline() == "no child\n"
        yield job


def ask(url, route, token="", body=None):
    headers = {"Content-Type": "application/json", **({"Authorization": f"Bearer {token}"} if token else {})}
    request = urllib.request.Request(url + route, body and json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request) as reply:
        return json.load(reply)


@pytest.mark.parametrize("knows_users", [True, False])
def test_a_pause_can_be_seen_and_ended_there(tmp_path, temporary, knows_users):
    with started(tmp_path, preexec_fn=None if knows_users else forbid_netlink) as job:
        print(file=job.stdin, flush=True)
        page = next(line for line in job.stderr if "paused at step 2" in line).split()[-1]
        url, token = page.partition("#")[0], ""
        if not knows_users:
            with pytest.raises(urllib.error.HTTPError, match="401") as refusal:
                ask(url, "api/v1/jobs")
            refusal.value.close()
            line = next(line for line in job.stderr if line.startswith("Its token is in "))
            token = Path(line.removeprefix("Its token is in ").removesuffix(".\n")).read_text()
        until(lambda: [each["name"] for each in ask(url, "api/v1/jobs", token)["jobs"]] == ["net"])
        go_on = {"mode": "continue", "level": "step", "steps": -1}
        ask(url, "v1/mindinsight/debugger/sessions/1/control", token, go_on)
        assert "server" not in job.stderr.read()
        assert job.wait(PATIENCE) == 0
    assert list(temporary.iterdir()) == []
    assert len(list((tmp_path / "w/history").glob("*/*.jsonl"))) == 1


def test_ranks_share_one_which_ends_with_the_last_even_if_that_is_killed(tmp_path, temporary):
    with started(tmp_path, 0, 2) as first, started(tmp_path, 1, 2) as second:
        (folder,) = temporary.iterdir()
        url = (folder / "banner").read_text().split()[1]
        until(lambda: [len(each["ranks"]) for each in ask(url, "api/v1/sessions")["sessions"][1:]] == [2])
        first.kill()
        first.wait(PATIENCE)
        assert ask(url, "api/v1/info")["version"]
        second.kill()
        until(lambda: not folder.exists())


def test_a_server_at_the_default_address_is_used(tmp_path, temporary, server, monkeypatch):
    monkeypatch.setenv("STEPSCOPE_ADDRESS", address_of(server))
    with started(tmp_path):
        assert (Driver(server).get()["name"], list(temporary.iterdir())) == ("net", [])


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("STEPSCOPE_OWN_SERVER", "", "cannot reach the server at"),
        ("STEPSCOPE_PROGRAM", "", "command is neither installed with this library nor on the PATH"),
        ("STEPSCOPE_PROGRAM", "/bin/false", "`/bin/false serve` did not start"),
    ],
)
def test_without_one_the_job_goes_on(tmp_path, temporary, monkeypatch, variable, value, words):
    monkeypatch.setenv(variable, value)
    monkeypatch.setenv("PATH", str(tmp_path))
    with started(tmp_path) as job:
        said = job.communicate("\n", PATIENCE)[1]
    assert (job.returncode, words in said, "error[nan]" in said) == (0, True, True), said
    assert list(temporary.iterdir()) == []


def test_a_folder_that_another_user_made_first_is_not_used(tmp_path, temporary, monkeypatch):
    if os.geteuid():
        pytest.skip("only root can act as another user")
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    history = Place(str(tmp_path / "history"), 0)
    assert private_server.for_job(history) == private_server.for_job(history)
    (folder,) = temporary.iterdir()
    os.chown(folder, NOBODY, NOBODY)
    with pytest.raises(private_server.StartError, match="is not yours alone"):
        private_server.for_job(history)
