"""Hangs, crashes and stragglers, in real jobs on gloo."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness.history import History
from harness.jobs import Driver
from harness.runs import finish, run, start
from harness.server import PATIENCE, STEPSCOPE, Server, until
from harness.terminal import Terminal
from harness.together import together
from training import stuck
from training.parts import marked_line

pytestmark = pytest.mark.client

EXIT = ["--on-hit", "exit", "--fail-on", "warning"]


def command(job, ranks):
    return sys.executable, stuck.__file__, job.__name__, str(ranks)


def alarms(done):
    return [each for each in done.findings if each["level"] != "note"]


def only_alarm(folder, job, ranks, level, kind, options=(), **popen):
    done = run(folder, list(options), *command(job, ranks), **popen)
    assert [(it["level"], it["kind"]) for it in alarms(done)] == [(level, kind)], done.err
    found = alarms(done)[0]
    assert "error of its own" not in done.err
    assert found["line"] == marked_line(job) or not marked_line(job), found
    return done, found


def ends_well(folder, job, ranks):
    done = run(folder, [], *command(job, ranks))
    assert (done.status, alarms(done), "error of its own" in done.err) == (0, [], False), done.err
    return done


def ask(server, line, *options):
    argv = [STEPSCOPE, "debug", server.url, "-c", line, *options]
    return subprocess.run(argv, capture_output=True, text=True, timeout=PATIENCE)


# Deadlocks


def deadlock_comes_before_the_timeout(folder):
    done, found = only_alarm(folder, stuck.logs_on_one_rank, 4, "error", "hang")
    assert (found["step"], found["ranks"], found["evidence"]["seconds"] < 15) == (20, [0], True)
    rows = [" ".join(row.split()) for row in found["detail"].splitlines()]
    assert rows[0].startswith("rank 0 all_reduce, "), rows
    assert rows[1].startswith("ranks 1-3 the gradients' all-reduce, in model(batch)"), rows
    assert rows[2].startswith("Only rank 0 reaches"), rows
    assert done.err.index("error[hang]") < done.err.index("Traceback")
    assert "error[exception]" not in done.err


def deadlock_of_a_subgroup(folder):
    done, found = only_alarm(folder, stuck.crosses_groups, 4, "error", "hang", EXIT)
    assert (done.status, set(found["ranks"])) == (3, {0, 1})


def deadlock_of_fsdp(folder):
    done, found = only_alarm(folder, stuck.gathers_shards_on_one_rank, 4, "error", "hang", EXIT)
    assert (done.status, found["ranks"], "FSDP's all_gather" in found["detail"]) == (3, [3], True), found


def deadlock_at_a_terminal(folder):
    argv = [STEPSCOPE, "run", "--server", "private", "--", *command(stuck.receives_first, 2)]
    with Terminal(argv, folder, cwd=folder) as terminal:
        terminal.expect("error[hang]: Ranks wait in different collectives")
        terminal.expect("(stepscope) ")
        place = f"stuck.py:{marked_line(stuck.receives_first)} in receives_first: dist.recv("
        assert place in terminal.enter("stacks")
        told = terminal.enter("pause")
        assert ("2 ranks have not come to the pause" in told, "it cannot pause" in told) == (True, True), told
        terminal.type("kill\r")
        assert terminal.finish() == 3


def test_deadlocks(tmp_path):
    together(tmp_path, deadlock_comes_before_the_timeout, deadlock_at_a_terminal)


def test_deadlocks_of_subgroups_and_fsdp(tmp_path):
    together(tmp_path, deadlock_of_a_subgroup, deadlock_of_fsdp)


# Stalls


def rank_that_is_blocked(folder):
    done, found = only_alarm(folder, stuck.waits_for_a_queue, 2, "warning", "hang", EXIT)
    assert (done.status, found["ranks"], found["headline"]) == (3, [1], "Rank 1 is blocked")


def rank_that_is_stopped_for_a_while(folder):
    done, found = only_alarm(folder, stuck.is_stopped, 2, "warning", "hang")
    assert (done.status, found["ranks"], "stopped by a signal" in found["detail"]) == (0, [1], True), found


def worker_that_is_blocked(folder):
    done, found = only_alarm(folder, stuck.forks_with_a_lock_held, 1, "warning", "hang", EXIT)
    assert (done.status, found["headline"]) == (3, "A loader's worker is blocked")


def rank_whose_child_is_busy(folder):
    ends_well(folder, stuck.is_busy_for_long, 2)


def rank_that_is_silent_and_busy(folder):
    ends_well(folder, stuck.is_busy_in_native_code, 2)


def script_that_waits_after_its_loop(folder):
    ends_well(folder, stuck.serves_after_training, 1)


def test_stalls_and_their_look_alikes(tmp_path):
    together(
        tmp_path,
        *(rank_that_is_blocked, rank_that_is_stopped_for_a_while, worker_that_is_blocked),
        *(rank_whose_child_is_busy, rank_that_is_silent_and_busy, script_that_waits_after_its_loop),
    )


# Crashes


@pytest.mark.parametrize(
    ("job", "ranks", "rank", "name"),
    [(stuck.segfaults, 4, 3, "SIGSEGV"), (stuck.is_killed, 2, 1, "SIGKILL"), (stuck.aborts, 1, 0, "SIGABRT")],
    ids=lambda each: getattr(each, "__name__", ""),
)
def test_a_crash_has_its_rank_signal_step_and_line(tmp_path, job, ranks, rank, name):
    done, found = only_alarm(tmp_path, job, ranks, "error", "crash", ["--workspace", "kept"])
    assert (found["ranks"], found["step"], found["evidence"]["signal"]) == ([rank], 7, name)
    assert done.status == (1 if ranks > 1 else 128 + signal.SIGABRT)
    assert History(tmp_path / "kept").show()["findings"][0]["id"] == found["id"]


def test_broken_connections_are_folded_into_an_exception(tmp_path):
    _, found = only_alarm(tmp_path, stuck.raises, 2, "error", "exception")
    assert found["ranks"] == [1]


def test_a_rank_that_ends_early_is_named(tmp_path):
    _, found = only_alarm(tmp_path, stuck.runs_out_of_batches, 2, "error", "exception")
    assert (found["ranks"], "since rank 1 has ended after step 7" in found["headline"]) == ([1], True), found


def test_a_worker_that_crashes_has_its_own_line(tmp_path):
    _, found = only_alarm(tmp_path, stuck.has_a_worker_that_segfaults, 1, "error", "crash")
    assert found["headline"] == "SIGSEGV has ended a loader's worker"


@contextlib.contextmanager
def memory_group(limit):
    """Below our own, in either version of control groups."""
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, own = line.split(":", 2)
        file = {"memory": "memory.limit_in_bytes", "": "memory.max"}.get(controllers)
        group = Path("/sys/fs/cgroup", controllers, own.lstrip("/"), f"stepscope-test-{os.getpid()}")
        if file and (group.parent / file).exists() and os.access(group.parent, os.W_OK):
            group.mkdir()
            try:
                if (group / file).exists():
                    (group / file).write_text(str(limit))
                    yield group
                    return
            finally:
                group.rmdir()
    pytest.skip("needs a control group whose memory it may limit")


def test_the_out_of_memory_killer_is_named(tmp_path):
    with memory_group(64 << 20) as group:
        environment = os.environ | {"MEMORY_GROUP": str(group)}
        _, found = only_alarm(tmp_path, stuck.fills_memory, 1, "error", "crash", env=environment)
    assert (found["headline"], found["step"]) == ("The out-of-memory killer has ended the job", 7)


def test_a_trial_that_its_launcher_kills_is_no_crash(tmp_path):
    ends_well(tmp_path, stuck.prunes_a_trial, 1)


# Running jobs


def straggler(folder):
    done, found = only_alarm(folder, stuck.reads_slowly_on_one_rank, 4, "warning", "straggler")
    assert (found["ranks"], found["evidence"]["phase"]) == ([2], "data")
    assert [it["ranks"] for it in done.findings if it["kind"] == "input_bound"] == [[2]]


def slowdown(folder):
    (found,) = (it for it in ends_well(folder, stuck.slows_down, 1).findings if it["kind"] == "slowdown")
    assert (found["evidence"]["phase"], 30 < found["step"] < 45) == ("other", True)


def stacks_of_a_running_job_and_a_schedulers_end(folder):
    job = stuck.trains_until_told
    with (
        Server(folder, folder / "state") as server,
        start(folder, ["--server", server.url], *command(job, 2)) as process,
    ):
        driver = Driver(server)
        until(lambda: driver.get()["step"] > 20)
        until(lambda: f"stuck.py:{marked_line(job)} in {job.__name__}" in ask(server, "stacks").stdout)
        groups = json.loads(ask(server, "stacks", "--json").stdout)["result"]["groups"]
        assert sum(group["count"] for group in groups if group["stack"]) == 2
        phases = driver.get("/timings")["phases"]
        assert (phases["other"] >= 0.01, phases["data"], phases["device"]) == (True, 0, 0)
        assert min(phases[name] for name in ("forward", "backward", "update", "wait")) > 0
        os.killpg(process.pid, signal.SIGTERM)
        assert [it for it in finish(folder, process).findings if it["kind"] == "crash"] == []


def pause_at_one_ranks_exception(folder):
    with start(folder, ["--on-hit", "pause"], *command(stuck.raises, 2)) as process:
        told = "".join(
            iter(
                process.stderr.readline,
                "To go on, press Continue there, or give that address to `stepscope debug`.\n",
            )
        )
    assert all(words in told for words in ("1 rank has not come", "Rank 0: ", "timeout running")), told


def test_running_jobs(tmp_path):
    together(
        tmp_path,
        straggler,
        slowdown,
        stacks_of_a_running_job_and_a_schedulers_end,
        pause_at_one_ranks_exception,
    )
