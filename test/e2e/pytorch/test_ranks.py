"""Jobs of several ranks, under torchrun."""

import collections
import json
import re

import pytest

from harness.jobs import Driver, address_of
from harness.runs import TORCHRUN, finish, process_group, run, start
from harness.server import PATIENCE, until
from training import ranks, replicas, uneven
from training.parts import jobs_of, marked_line

pytestmark = pytest.mark.client


@pytest.mark.parametrize("how", ["ddp", "fsdp", "flat"])
def test_the_rank_where_it_began_is_named(tmp_path, how):
    options = ["--on-hit", "exit", "--dump", "d", "--dump-steps", "1"]
    done = run(tmp_path, options, *TORCHRUN, ranks.__file__, how)
    assert done.status == 3, done.err
    assert [(it["rank"], it["step"], it["line"]) for it in done.findings] == [
        (1, 4, marked_line(ranks.main)),
        (0, 4, None),
    ]
    assert "rank 0)" not in done.err
    assert sorted(re.findall(r"rank (\d) step (\d)", done.out)) == [
        (rank, step) for rank in "01" for step in "123"
    ]
    assert done.out.count("the same as alone") == 6, "a replay of step 1 changed what followed"
    assert sorted(path.name for path in tmp_path.glob("d/rank_*/torch/0/*")) == ["0", "0", "3", "3"]


def test_ranks_run_freely_and_fall_into_step_for_a_pause(tmp_path, server):
    """Rank 0 trains for as long as the test wants, with rank 1 waiting in Join for the last of that."""
    command = [*TORCHRUN, uneven.__file__]
    with start(tmp_path, ["--server", server.url], *command) as process:
        driver = Driver(server)
        until(lambda: driver.get()["step"] > 3)
        driver.post("control", mode="pause")
        first, second = driver.stopped()["ranks"]
        assert (first["step"], first["stopped"], second["stopped"]) == (second["step"], True, True)
        assert [rank["step"] for rank in driver.step(2)["ranks"]] == [first["step"] + 2] * 2
        driver.go()
        (tmp_path / "leave 1").touch()
        until(lambda: (now := driver.get()["ranks"])[0]["step"] > now[1]["step"] + 200)
        (tmp_path / "leave 0").touch()
        done = finish(tmp_path, process)
    assert (done.status, done.findings, done.report["watched"]["complete"]) == (0, [], True)


def test_ranks_are_compared_by_the_server(tmp_path, server):
    with process_group([*TORCHRUN, replicas.__file__, address_of(server)], tmp_path) as process:
        out, err = process.communicate(timeout=2 * PATIENCE)
    found = collections.defaultdict(set)
    for name, *alarms in map(json.loads, out.splitlines()):
        found[name].update(map(tuple, alarms))
    assert (process.returncode, "error of its own" in err) == (0, False), err[-3000:]
    for job in jobs_of(replicas):
        truth = getattr(job, "truth", None)
        alarms = found[job.__name__]
        assert [alarm[0] for alarm in alarms] == ([truth.kind] if truth else []), (job.__name__, alarms)
        assert all(word in message for _, message in alarms for word in truth.words), alarms
