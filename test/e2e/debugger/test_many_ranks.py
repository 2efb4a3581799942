"""What the server makes of many ranks' reports. The ranks are simulated; test_stuck.py has real ones."""

import concurrent.futures
import math
import random

import pytest

from harness.server import until
from harness.simulated import World, idle, sample, stack_at, waiting
from stepscope.transport.schema import encode
from stepscope.transport.sender import PENDING


def brief(groups):
    return [(it["ranks"], it["activity"], it["stack"] and it["stack"]["frames"][0]["line"]) for it in groups]


def test_one_rank_hears_of_a_deadlock_and_of_its_end(server):
    with World(server, 40) as world:
        world.progress = {rank: waiting(24, "all_reduce", 1, 21, {2: 0}) for rank in range(40)}
        world.progress[7] = waiting(28, "barrier", 2, 1, {1: 20})
        reporter, _, verdict = world.await_instruction("hang")
        assert (verdict["cause"], world.get()["hang"]) == ("deadlock", "deadlock")
        assert brief(verdict["groups"]) == [("7", "waiting", 28), ("0-6, 8-39", "waiting", 24)]
        world.progress = dict.fromkeys(range(40))
        world.round(step=21)  # the server may judge in the middle of a round, and take its step as stuck
        told, _, ending = world.await_instruction("hang", step=23)
        assert (told, ending["number"], ending["cause"], world.heard) == (
            reporter,
            verdict["number"],
            None,
            [],
        )


def test_a_stuck_job_that_is_ended_is_told_to_exit(server):
    with World(server, 2) as world:
        world.progress = {0: waiting(24, "all_reduce", 1, 21, {}, 40), 1: idle(30, 40)}
        assert world.await_instruction("hang")[2]["cause"] == "idle"
        server.post(f"/api/v1/sessions/{world.id}/end")
        assert {world.await_instruction("exit")[0] for _ in range(2)} == {0, 1}


def test_stacks_are_grouped_and_those_that_do_not_answer_are_named(server):
    with World(server, 6, present=range(5)) as world, concurrent.futures.ThreadPoolExecutor(1) as pool:
        asked = pool.submit(world.get, "/stacks")
        world.progress = dict.fromkeys(range(4))
        for _ in range(4):
            world.await_instruction("stack")
        for rank in range(4):
            world.report(rank, progress={"stack": stack_at(10 + (rank == 2))})
        groups = brief(asked.result()["groups"])
        assert groups[0] == ("2", "moving", 11)
        assert [(ranks, line) for ranks, _, line in groups[1:]] == [("4", None), ("5", None), ("0-1, 3", 10)]
        assert groups[2][1] == "absent"


@pytest.mark.parametrize("stack", ["[]", "{", '{"a": "%s"}' % ("x" * 40000)], ids=["array", "cut", "long"])
def test_a_bad_stack_is_refused(server, stack):
    with World(server, 1) as world:
        _, reason = world.call(0, "/stepscope.Job/SendReport", encode("Report", progress={"stack": stack}))
        assert "a stack is a JSON object" in reason


def timings(data=0.0, other=0.0, wait=0.0):
    return [data, 0.02, 0.04, 0.01, other, wait, 0, 100, 0]


def test_a_straggler_is_told_and_a_rank_that_saves_now_and_then_is_not(server):
    with World(server, 4) as world:

        def train():
            first = world.get()["step"] + 1
            for rank in range(4):
                steps = [
                    sample(
                        step,
                        (),
                        timings(0.1 * (rank == 2), 30 * (rank == 0 and step % 5 == 0), 0.1 * (rank != 2)),
                    )
                    for step in range(first, first + 10)
                ]
                world.report(rank, passed_step=first + 9, samples=steps)
            return world.heard

        ((rank, name, verdict),) = until(train)
        assert (rank, name, verdict["ranks"], verdict["own"]["data"]) == (
            2,
            "straggler",
            "2",
            pytest.approx(0.1),
        )


def test_the_heat_map_keeps_a_slow_rank_among_many_and_every_step(server):
    with World(server, 20) as world:
        for rank in range(20):
            world.report(
                rank,
                samples=[sample(step, (), timings(rank == 13 and step > 500)) for step in range(1, 1000)],
            )
        heat = world.get("/timings", measure="data", rows=5)
        assert [(row["first"], row["last"], row["values"][-1]) for row in heat["rows"]] == [
            (first, first + 3, float(first == 12)) for first in range(0, 20, 4)
        ]
        assert (heat["steps_per_column"], len(heat["rows"][3]["values"])) == (4, 250)
        assert heat["rows"][3]["values"][124:127] == [0, 0.75, 1]
        assert heat["phases"]["data"] == pytest.approx(499 / 999 / 20)
        assert world.get("/timings", first=13, last=13)["rows"][0]["values"][-1] == pytest.approx(1.07)


@pytest.mark.parametrize("seed", range(4))
def test_each_rank_reads_its_own_values_though_equal_ones_are_kept_once(server, seed):
    rng, size, last = random.Random(seed), 12, 30
    names = {rank: rng.sample("abcdefgh", rng.randint(3, 8)) for rank in range(size)}
    sent = {rank: {} for rank in range(size)}
    steps = {
        rank: [step for step in range(rng.randint(1, 3), last - rank % 3) if rng.random() > 0.01]
        for rank in sent
    }
    with World(server, size) as world:
        for rank in range(size):
            world.report(rank, new_series=names[rank])
        while steps:
            rank = rng.choice(list(steps))
            step = steps[rank].pop(0)
            values = [
                rng.choice([math.nan, -1.0]) if rng.random() < 0.02 else step * 10 + ord(name)
                for name in names[rank]
            ]
            sent[rank].update({(name, step): value for name, value in zip(names[rank], values)})
            world.report(rank, samples=[sample(step, values)])
            if not steps[rank]:
                del steps[rank]
        for rank in range(size):
            played = world.get("/recorder", rank=rank)
            read = {
                (series["name"], step): math.nan if bad else low
                for series in played["series"]
                for step, low, bad in zip(played["steps"], series["min"], series["nonfinite"])
                if low is not None or bad
            }
            assert read == pytest.approx(sent[rank], nan_ok=True)


def test_a_poll_carries_the_first_ranks_and_the_rest_are_paged(server):
    with World(server, 20_000, present=[19_999]) as world:
        assert world.report(19_999, passed_step=3)["report_seconds"] == pytest.approx(20_000 / 4096)
        session = world.get(ranks=2, rank=19_999)
        assert ([it["rank"] for it in session["ranks"]], session["rank_count"]) == ([0, 1, 19_999], 20_000)
        page = world.get("/ranks", offset=19_998)
        assert [(it["step"], it["activity"]) for it in page["ranks"]] == [(0, "absent"), (3, "moving")]


def test_two_launches_of_one_name_keep_their_ranks_apart(server):
    with World(server, 2, present=[0]) as first, World(server, 2, [0], name="other", launch=2) as second:
        assert second.hello(1, name="train.py") == PENDING
        assert second.hello(1, name="unused") == PENDING
        assert (second.hello(1), first.hello(1)) == (0, 0)


def test_all_jobs_together_have_a_limit_on_their_ranks(server):
    with World(server, 1 << 17, [0]) as first, World(server, 1 << 17, [0], name="second", launch=2):
        assert first.hello(0, name="third", launch=3) == 1
        assert "at most 262144 ranks" in server.log
