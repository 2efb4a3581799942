"""The prompt on a live job, and under `stepscope run`."""

import contextlib
import json
import re
import sys
import threading

import numpy as np
import pytest

import stepscope
from harness.jobs import address_of, beside
from harness.paused import paused
from harness.server import STEPSCOPE, until
from harness.terminal import CONTROL_C, PROMPT, Terminal

BAD_STEP = 5


def one_step(job, step):
    x = np.arange(3000, dtype=np.float32).reshape(50, 60)
    w = job.parameter("fc.weight", np.full(60, step, np.float32))
    job.parameter("fc.bias", np.ones(1))
    y = job.tensor("net/Mul", x * w, x, w, "fc.bias")
    shifted = y + 1
    if step == BAD_STEP:
        shifted[25, 30] = -1
    job.tensor("side/Shift", shifted, y)
    job.tensor("side/Log", np.log(shifted), shifted)
    gate = job.tensor("net/relü", np.maximum(-y, 0), y, op="relu")
    job.gradient(w, gate.sum(axis=0), gate)
    job.tensor("cube", np.arange(24).reshape(2, 3, 4) + 2**62)
    return y.mean()


@pytest.fixture
def job(server):
    with paused(server, one_step) as job:
        yield job


@pytest.fixture
def prompt(open_prompt, server, job):
    return open_prompt(server.url)


def test_a_job_is_stepped_and_a_hidden_nan_located(prompt):
    assert "The job net is paused at step 1." in prompt.greeting
    assert prompt.enter("run -t 2") == "Paused at step 3.\n"
    assert prompt.enter("next") == "Paused at step 4, after Inputs/input.\n"
    assert prompt.enter("n Shift") == "Paused at step 4, after side/Shift.\n"
    stop = prompt.enter("run -f has_inf_or_nan")
    assert stop.startswith("Paused at step 5.\n1 tensor passed has_inf_or_nan:\n  side/Log:0\n")
    assert 'job.tensor("side/Log", np.log(shifted), shifted)' in stop
    printed = prompt.enter("pt Log")
    assert "1 NaN at [25, 30]" in printed and "nan" not in printed and "\n ...\n" in printed
    whole = prompt.enter("config set pager false; pt -a Log")
    assert len(re.findall(r"\d\.\d{4}", whole)) == 2999
    assert max(map(len, whole.splitlines())) <= 160
    assert prompt.enter("goto 1") == "ERROR: a live job only goes forward; use `run -t N`\n"


def test_values_are_laid_out_as_by_numpy(prompt):
    cube = np.arange(24).reshape(2, 3, 4) + 2**62
    assert prompt.enter("pt cube").split("\n", 1)[1] == np.array2string(cube, 160) + "\n"
    assert prompt.enter("eval `fc.bias` * 1e-7").endswith("[1.0000e-07]\n")
    assert "last two axes" in prompt.enter("pt -m cube")
    assert "worst of 3 x 1" in prompt.enter("pt -m Mul")
    assert prompt.enter("pf").startswith("[Input] Inputs/input")


def test_weights_are_compared_and_zeros_followed(prompt):
    moves = prompt.enter("run; diff")
    assert re.search(r"100.0% +1 +1  net/fc.weight\n +0.0% +0 +0  net/fc.bias", moves)
    assert prompt.enter("lt -f not_changed").endswith(" net/fc.bias:0\n")
    assert "only parameters keep one" in prompt.enter("diff Mul")
    assert "The run of zeros begins in net/relü, at step 2." in prompt.enter("why fc.weight.grad")
    assert prompt.enter("lo net/fc.weight").endswith(
        "It has more recipients as Gradients/Default/fc/fc.weight\n"
    )
    assert prompt.enter("ni rel\t").startswith("[relu] net/relü")


def test_control_c_pauses_the_job_and_drops_what_was_to_follow(prompt, job):
    prompt.type("continue; kill\r")
    until(lambda: job.get()["step"] > 2)
    prompt.type(CONTROL_C)
    prompt.expect("Paused at step ")
    step = int(prompt.expect("."))
    prompt.expect(PROMPT)
    assert (job.get()["state"], job.get()["step"]) == ("waiting", step)


def test_control_c_takes_back_a_filter(prompt, job):
    prompt.type("run -f too_large=1e30 -fenn Log\r")
    until(lambda: job.get()["step"] > 2)
    prompt.type(CONTROL_C)
    prompt.expect("No tensor passed")
    prompt.expect(PROMPT)
    assert job.get()["watchpoints"] == []


def test_a_nan_that_defeats_a_filter_is_not_said_to_pass_it(prompt):
    stop = prompt.enter("run -f too_large=1e30")
    assert "1 tensor passed too_large=1e30 or could not be checked:" in stop
    assert "not checked because of nan" in stop


def test_a_second_control_c_gives_up_on_a_job_that_hangs(open_prompt, server):
    may_go_on = threading.Event()
    with paused(server, lambda job, step: (step == 1 or may_go_on.wait()) and one_step(job, step)) as job:
        try:
            prompt = open_prompt(server.url)
            prompt.type("run\r")
            until(lambda: job.get()["state"] == "running")
            prompt.type(CONTROL_C)
            until(lambda: job.get()["state"] == "sending")
            prompt.type(CONTROL_C)
            prompt.expect("ERROR: interrupted")
        finally:
            may_go_on.set()
        prompt.expect("Paused at step 2.")


def test_what_the_page_does_shows_at_the_prompt(prompt, job):
    prompt.type("pt fc.")
    prompt.expect("pt fc.")
    job.driver.watch("tensor_overflow")
    job.step(-1)
    prompt.expect("Paused at step 5.\n1 watchpoint hit:\n  side/Log:0  #1 tensor_overflow\n")
    prompt.expect(PROMPT + "pt fc.")
    assert prompt.enter("weight[:2]").endswith("[5. 5.]\n")
    job.driver.go()
    until(lambda: job.get()["step"] > BAD_STEP)
    assert "`pause` stops it" in prompt.enter("run")
    assert "only while the job is paused" in prompt.enter("pt Shift")
    assert prompt.enter("pause").startswith("Paused at step")
    job.driver.go()
    until(lambda: job.get()["state"] == "running")
    prompt.type(CONTROL_C)
    prompt.expect("Paused at step")


@pytest.mark.parametrize(("command", "state"), [("quit", "waiting"), ("detach", "running")])
def test_leaving_does_not_kill_the_job(prompt, job, command, state):
    prompt.type(command + "\r")
    assert prompt.finish() == 0
    assert ("The job stays paused" in prompt.text) == (command == "quit")
    assert until(lambda: job.get()["state"] == state)
    assert job.get()["ended"] is None


def test_ranks_of_a_live_job_stop_together(open_prompt, server):
    def train(rank):
        job = stepscope.Job("pair", address=address_of(server), wait=True, rank=rank, world_size=2)
        with job, contextlib.suppress(stepscope.Terminated):
            for step in range(1, 9):
                job.tensor("mask", np.array([0.0, -np.inf if (step, rank) == (3, 1) else 0]))
                job.step()

    with beside(server, lambda: train(0)) as (driver, first), beside(server, lambda: train(1)) as (_, second):
        driver.stopped()
        driver.step()
        prompt = open_prompt(server.url)
        stop = prompt.enter("run -f has_inf_or_nan")
        assert "Inf first appears in mask, at step 3 on rank 1." in stop and "If that is a mask" in stop
        assert prompt.enter("rank 0; pt mask").endswith("step 3\n[0. 0.]\n")
        assert prompt.enter("kill") == "The job was terminated at step 3.\n"
        first.result(), second.result()


def test_a_hang_up_ends_a_wait_and_the_job_runs_on(server, job, tmp_path):
    with Terminal([STEPSCOPE, "debug", server.url], tmp_path) as terminal:
        terminal.expect(PROMPT)
        terminal.type("continue\r")
        until(lambda: job.get()["step"] > 2)
    assert (terminal.process.returncode, job.get()["state"]) == (0, "running")


def test_kill_ends_the_job_and_its_graph_stays(prompt):
    assert prompt.enter("kill") == "The job was terminated at step 1.\n"
    assert "side/Log:0" in prompt.enter("lt")
    assert prompt.enter("run") == "ERROR: the job has ended\n"


def test_a_job_that_comes_later_is_taken_up(open_prompt, server):
    prompt = open_prompt(server.url)
    assert "No job is connected" in prompt.greeting
    assert prompt.enter("lt") == "ERROR: no job is connected to the server\n"
    with paused(server, one_step, last=2):
        prompt.expect("Paused at step 1.")
        prompt.expect(PROMPT)
        assert re.match(r"\* +1  The job net is paused at step 1", prompt.enter("session"))
        assert "nearest: net" in prompt.enter("session nett")
        assert prompt.enter("session net; run -t 5").endswith("The job ended at step 2.\n")


def test_a_lost_server_gets_a_message_and_a_retry(open_prompt, start_server):
    server = start_server()
    prompt = open_prompt(server.url)
    prompt.enter("config set retry_seconds 0")
    server.kill()
    prompt.expect("Lost the server, and trying again")
    prompt.expect(PROMPT)
    assert prompt.enter("session").startswith("ERROR: cannot reach the server")
    prompt.enter("config set retry_seconds 100")
    prompt.type("session\r")
    prompt.expect("Lost the server; trying again for 100 s.")
    start_server("--port", server.port)
    prompt.expect("No job is connected")
    prompt.expect("The server is back.")


TRAINING = """
import numpy as np, stepscope
with stepscope.Job("a name of its own") as job, np.errstate(all="ignore"):
    for step in range(1, 6):
        x = job.tensor("data", np.array([3.0 - step]))
        y = job.tensor("loss/Log", np.log(abs(x)), x)
        if step == 5:
            job.report("exception", "data", "ValueError: no more data")
        job.step(y.sum())
print("Name:", input())
"""


@pytest.fixture
def under_run(tmp_path):
    (tmp_path / "train.py").write_text(TRAINING)
    command = [
        STEPSCOPE,
        "run",
        "--server",
        "private",
        "--report",
        "report.json",
        "--",
        sys.executable,
        "train.py",
    ]
    with Terminal(command, tmp_path) as terminal:
        assert terminal.expect("Paused at step 3").startswith("error[inf]: Inf first appears")
        assert "Try `why`, `pt loss/Log`" in terminal.expect(PROMPT)
        yield terminal


def test_run_opens_the_prompt_and_gives_the_terminal_back(under_run, tmp_path):
    assert "[data] data  float64 [1]: 1 zero" in under_run.enter("why")
    under_run.type(CONTROL_C)
    under_run.expect(PROMPT)
    stop = under_run.enter("continue")
    assert "ValueError: no more data" in stop and "`ni -a -d -t data`" in stop
    assert under_run.enter("findings").count("(step ") == 2
    under_run.type("continue\r")
    under_run.expect("The job ended at step 5.")
    until(lambda: under_run.foreground != under_run.process.pid)
    under_run.type("Ada\r")
    under_run.expect("Name: Ada")
    assert under_run.finish() == 3
    assert under_run.text.partition("The job ended")[2].count("ValueError") == 1, "only in the summary"
    findings = json.loads((tmp_path / "report.json").read_text())["findings"]
    assert [finding["kind"] for finding in findings] == ["inf", "exception"]


def test_the_prompt_of_run_comes_back_after_detach(under_run):
    under_run.type("detach\r")
    under_run.expect("Paused at step 5")
    under_run.expect(PROMPT)
    under_run.type("quit\r")
    under_run.expect("The job stays paused, and Ctrl-C ends it.")
    until(lambda: under_run.foreground != under_run.process.pid)
    under_run.type(CONTROL_C)
    under_run.expect("KeyboardInterrupt")
    assert under_run.finish() == 130
