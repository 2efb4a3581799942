"""stepscope.Job, with NumPy, against a real server."""

import re
import subprocess
import sys
import threading

import numpy as np
import pytest

import stepscope
from harness.jobs import Driver, address_of, beside, closed_port
from harness.paused import paused
from harness.server import PATIENCE, ROOT, until


def one_step(job, step):
    weight = job.parameter("fc.weight", np.full((2, 2), float(step)))
    x = np.array([[1.0, 3.0 - step]])
    out = job.tensor("fc/matmul", x @ weight, x, weight)
    logs = job.tensor("loss/log", np.log(x), x)
    job.gradient(weight, x.T @ out, out)
    return job.tensor("loss/sum", (out + logs).sum(), out, logs)


def test_a_loss_that_was_not_named_blames_no_tensor(server):
    def unnamed_loss(job, step):
        job.tensor("unrelated", np.ones(2))
        return float("nan")

    with paused(server, unnamed_loss) as job:
        (finding,) = job.driver.findings()
        assert finding["name"] == "loss" and "what it was computed from is not known" in finding["detail"]


def test_a_finding_pauses_the_job_at_its_origin(server):
    with paused(server, one_step) as job:
        assert job.step(-1)["step"] == 3
        (finding,) = job.driver.findings()
        assert (finding["kind"], finding["step"], finding["name"]) == ("inf", 3, "loss/log")
        assert finding["code"] == 'logs = job.tensor("loss/log", np.log(x), x)'
        assert job.array(tensor="loss/log").tolist() == [[0, -np.inf]]
        assert job.array(tensor="fc.weight", view="previous").tolist() == [[2, 2], [2, 2]]


def test_watchpoints_recheck_and_nodes(server):
    with paused(server, one_step, at=0) as job:
        assert job.step(level="node", name="fc/matmul")["node_name"] == "fc/matmul"
        job.driver.watch("tensor_too_large", ["fc"], max_gt=3.5)
        assert job.step(-1)["step"] == 2
        assert [hit["node_name"] for hit in job.driver.hits()] == ["fc/matmul"]
        job.driver.watch("weight_change_too_large", abs_mean_update_ratio_gt=0.9)
        job.driver.post("recheck")
        job.driver.stopped()
        assert {hit["node_name"] for hit in job.driver.hits()} == {"fc/matmul", "fc/fc.weight"}


def test_a_tensor_of_several_chunks(server):
    values = np.random.default_rng(0).random((1100, 1000), np.float32)
    with paused(server, lambda job, step: job.tensor("big", values).sum()) as job:
        np.testing.assert_array_equal(job.array(tensor="big"), values)


def test_watchpoints_wait_for_the_next_job_of_the_name(server):
    with paused(server, one_step) as job:
        job.driver.watch("tensor_too_large", ["fc"], max_gt=3.5)
        job.step()
    stops = Driver(server).get()["stops"]

    def again():
        with stepscope.Job("net", address=address_of(server), on_hit="pause") as job:
            for step in (1, 2):
                job.step(one_step(job, step))

    with beside(server, again) as (driver, future):
        session = until(lambda: (now := driver.get())["stops"] > stops and now["state"] == "waiting" and now)
        assert (session["step"], session["hit_count"]) == (2, 1)
        driver.go()
        future.result(PATIENCE)


def test_ranks_stop_together_and_the_faulty_one_is_named(server):
    all_reduce = threading.Barrier(2)

    def rank_of(rank):
        def train():
            options = {"address": address_of(server), "on_hit": "pause", "wait": True}
            with stepscope.Job("net", rank=rank, world_size=2, **options) as job:
                for step in range(1, 6):
                    if step > 1:
                        all_reduce.wait(PATIENCE)
                    job.step(job.tensor("loss", np.float32("nan" if (rank, step) == (1, 4) else 1)))

        return train

    with beside(server, rank_of(0)) as (driver, first), beside(server, rank_of(1)) as (_, second):
        driver.stopped()
        assert [(rank["step"], rank["stopped"]) for rank in driver.step(9)["ranks"]] == [(4, True)] * 2
        assert [finding["rank"] for finding in driver.findings()] == [1]
        driver.go()
        first.result(PATIENCE), second.result(PATIENCE)
        assert driver.get()["ended"]["reason"] == "done"


def test_with_no_server_findings_are_printed_and_exit_gives_3(capsys):
    with closed_port() as address, np.errstate(all="ignore"), pytest.raises(SystemExit) as ending:
        job = stepscope.Job(address=address, on_hit="exit")
        for step in range(1, 9):
            job.step(one_step(job, step))
    assert (ending.value.code, step) == (3, 3)
    printed = capsys.readouterr().err
    assert printed.count("cannot reach the server") == 1
    assert re.search(r"error\[inf]: Inf first appears in log, \S+:\d+ \(step 3\)", printed)


def findings_of(train):
    with closed_port() as address, stepscope.Job(address=address, on_hit="continue") as job:
        train(job)
    return [f"{finding.level}[{finding.kind}]: {finding.headline}" for finding in job.findings]


def test_nested_parameters_and_a_dead_layer():
    def train(job):
        params = {"layers": [{"w": -np.ones((2, 2))}], "scale": [1.0, 2.0]}
        for _ in range(9):
            job.parameter("", params)
            job.tensor("fc/relu", np.zeros(2), "layers.0.w")
            job.gradient(params, {"layers": [{"w": np.zeros((2, 2))}]})
            job.step(1.0)

    assert findings_of(train) == [
        "warning[zero_gradient]: No gradient reaches layers.0.w: it dies in the backward of relu"
    ]


def test_a_learning_rate_that_collapses():
    def train(job):
        for step in range(40):
            job.step(1.0, lr=0.5**step)

    (head,) = findings_of(train)
    assert head.startswith("warning[learning_rate]: The learning rate has collapsed from 1 to")


def test_an_exception_that_leaves_the_block_is_a_finding():
    with closed_port() as address, pytest.raises(ValueError), stepscope.Job(address=address) as job:
        job.step(1.0)
        np.ones(2) @ np.ones(3)
    (finding,) = job.findings
    assert (finding.kind, finding.step, finding.code) == ("exception", 2, "np.ones(2) @ np.ones(3)")


@pytest.mark.parametrize("token", ["right", "wrong"])
def test_token(start_server, tmp_path, capsys, token):
    (tmp_path / "token").write_text("right-" * 4)
    server = start_server("--token-file", tmp_path / "token")
    server.headers["Authorization"] = f"Bearer {'right-' * 4}"
    with stepscope.Job("net", address=address_of(server), token=f"{token}-" * 4) as job:
        job.step(one_step(job, 1))
    names = [session["name"] for session in server.get("/api/v1/sessions")["sessions"]]
    assert ("net" in names) == (token == "right")
    assert ("refused the job: " in capsys.readouterr().err) == (token == "wrong")


@pytest.mark.parametrize(
    ("options", "words"),
    [({"address": "http://x"}, "HOST:PORT"), ({"on_hit": "stop"}, "pause, exit"), ({"rank": 2}, "outside")],
)
def test_bad_arguments(options, words):
    with pytest.raises(ValueError, match=words):
        stepscope.Job(**options)


@pytest.mark.client
def test_demo():
    command = [sys.executable, ROOT / "examples/demo.py"]
    demo = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=PATIENCE)
    assert demo.returncode == 0, demo.stderr
    assert re.search(r"Paused at step \d+.*\nNaN first appears in divide, \S*numpy_mlp.py:\d+", demo.stdout)
    assert "Browse 4 runs" in demo.stdout
    assert re.fullmatch(r"Inspect it: http://127.0.0.1:\d+/#/debug/\d+", demo.stdout.splitlines()[-1])
