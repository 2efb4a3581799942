"""What holds a trace's memory."""

import collections
import random

from harness.profiles import allocation, named, span, write_trace

OURS = "/api/v1/profile"


def held(server, **query):
    reply = server.get(f"{OURS}/holders", run="run", **query)
    return (
        reply["bytes"],
        reply["earlier_bytes"],
        {each["operator"]: each["bytes"] for each in reply["holders"]},
    )


def test_holders_are_what_a_replay_of_the_allocations_leaves(server, logdir):
    dice, events, moments = random.Random(4), [], {}
    alive = dict.fromkeys(range(5), (None, 1000))  # from before the recording
    for time in range(0, 6000, 10):
        address, operator = dice.randrange(40), f"aten::op{dice.randrange(6)}"
        if address in alive:
            change = -alive.pop(address)[1]
        else:
            alive[address] = operator, (change := dice.choice([8, 512, 4096]))
        moments[time + 2] = sums = collections.Counter()
        for holder, size in alive.values():
            sums[holder] += size
        calls = span(operator, time, 5), span("aten::empty", time + 1, 3)
        events += [*calls, allocation(time + 2, change, sums.total(), address)]
    write_trace(logdir / "run/trace.json", dice.sample(events, len(events)))
    peak = max(moments, key=lambda time: moments[time].total())
    for at, time in ("peak", peak), ("end", 5992), (2, 2), (31.5, 22), (3002, 3002), (1e9, 5992):
        sums = moments[time].copy()
        assert held(server, at=at) == (sums.total(), sums.pop(None, 0), sums), at
    assert held(server, at=-5) == (0, 0, {})


def test_old_traces_have_no_total_and_no_addresses(server, logdir):
    calls = span("aten::ones", 5, 10, "Operator"), span("aten::zeros", 15, 10, "Operator")
    write_trace(
        logdir / "run/trace.json", [*calls, allocation(10, 1000), allocation(20, 2000), allocation(30, -3000)]
    )
    assert server.get(OURS, run="run")["devices"][0]["peak_bytes"] == 3000
    assert held(server) == (3000, 0, {"aten::ones": 1000, "aten::zeros": 2000})
    assert held(server, at="end") == (0, 0, {})

    changes = allocation(10, 1000), allocation(20, 2000), allocation(30, -1000), allocation(40, -2500)
    write_trace(logdir / "run/trace.json", [*calls, *changes])
    assert held(server, at=25) == (2500, 500, {"aten::zeros": 2000})


def test_the_source_is_the_innermost_line_of_the_users_in_each_releases_spelling(server, logdir):
    def call(name, start, length, **args):
        return span(name, start, length, "python_function", **args)

    stack = "/env/site-packages/torch/nn/functional.py(9): relu;old.py(3): forward;old.py(8): <module>"
    events = [
        call("new.py(1): forward", 0, 90, CallFrom="new.py:30"),
        call("torch/nn/functional.py(9): relu", 1, 80, CallFrom="new.py:4"),
        call("<built-in method relu>", 2, 70, CallFrom="torch/nn/functional.py:12"),
        named("attention", 3, 60),
        span("aten::relu", 4, 50),
        call("middle.py(1): forward", 100, 90),
        call("torch/nn/functional.py(9): relu", 101, 80),
        span("aten::relu", 104, 50),
        span("aten::relu", 204, 50, "Operator", **{"Call stack": stack}),
        *(allocation(10 + 100 * n, 40 - n, address=n) for n in range(4)),
    ]
    write_trace(logdir / "run/trace.json", events)
    assert [tuple(each.values()) for each in server.get(f"{OURS}/holders", run="run")["holders"]] == [
        ("aten::relu", "attention", "new.py:4", 40, 1),
        ("aten::relu", None, "middle.py(1): forward", 39, 1),
        ("aten::relu", None, "old.py(3): forward", 38, 1),
        (None, None, None, 37, 1),
    ]
