"""torch.profiler's traces, with a GPU's events made by hand."""

import gzip
import itertools
import os
import random

import pytest

from harness.profiles import EPOCH_US, GIB, allocation, launch, span, training_events, write_trace

OURS, THEIRS = "/api/v1/profile", "/v1/mindinsight/profile"


@pytest.fixture
def trace(logdir):
    return write_trace(logdir / "run/a.pt.trace.json", training_events())


def rows_of(server, **query):
    return {name: rest for name, *rest in server.get(f"{OURS}/operators", run="run", **query)["rows"]}


def advice_of(server, **query):
    pieces = server.get(f"{OURS}/advice", run="run", **query)["advice"]
    for piece in pieces:
        assert f"{piece['figure']:.1f}" in piece["finding"]
    return {piece["kind"]: piece["figure"] for piece in pieces}


def test_time_and_memory_go_to_the_innermost_operator(server, trace):
    rows = rows_of(server)
    assert next(iter(rows)) == "ProfilerStep*"  # the most time on the device
    assert rows["aten::addmm"] == [4, 160, 160, 1200, 1200, 0, 4 * 4096]
    assert rows["aten::linear"] == [4, 80, 240, 0, 1200, 0, 0]
    assert rows_of(server, view="kernels")["sgemm"] == [4, 1200, 300, 300, 300, "aten::addmm"]


def test_a_collective_on_the_host_has_no_self_time(server, trace):
    write_trace(trace, [span("gloo:all_reduce", 0, 50, "user_annotation")])
    assert rows_of(server)["gloo:all_reduce"][:3] == [1, 0, 50]


def test_the_table_is_searched_sorted_and_paged(server, trace):
    assert list(rows_of(server, search="ATEN", sort="total_host_us", order="ascending")) == [
        "aten::addmm",
        "aten::linear",
    ]
    page = server.get(f"{OURS}/operators", run="run", sort="name", offset=1, limit=1)
    assert (page["total"], [row[0] for row in page["rows"]]) == (5, ["aten::linear"])


def test_steps_and_memory(server, trace):
    phases = {"total_ms": 1, "input_ms": 0.1, "compute_ms": 0.8, "update_ms": 0.1}
    assert server.get(f"{OURS}/steps", run="run")["steps"][1] == {"step": 6, "start_us": 1000, **phases}
    [device] = server.get(OURS, run="run")["devices"]
    assert device == {
        "id": "0",
        "steps": 4,
        **phases,
        "communication_ms": 0.45,
        "peak_bytes": 4096,
        "capacity_bytes": 16 * GIB,
        "has": [],
    }
    [pool] = server.get(f"{OURS}/memory", run="run")["pools"]
    assert (pool["name"], pool["points"][:2]) == ("GPU 0", [[115, 4096], [950, 0]])


def test_a_thinned_memory_curve_keeps_its_one_spike(server, logdir):
    write_trace(
        logdir / "run/a.pt.trace.json", (allocation(n, 1, 999 if n == 1234 else n % 7) for n in range(3000))
    )
    [pool] = server.get(f"{OURS}/memory", run="run", width=10)["pools"]
    assert len(pool["points"]) <= 20
    assert [1234, 999] in pool["points"]


def test_mindinsights_routes_serve_a_trace(server, trace):
    place = {"train_id": "run", "profile": "profiler"}
    assert server.get(f"{THEIRS}/devices", **place)["device_list"] == ["0"]
    query = {"op_type": "gpu_op_type", "filter_condition": {"op_type": {"in": ["aten::addmm"]}}}
    assert server.post(f"{THEIRS}/ops/search", query, **place)["object"] == [
        ["aten::addmm", 1200, 4, 40, 300]
    ]
    assert server.get(f"{THEIRS}/training-trace/graph", dir="run")["summary"]["tail_percent"] == "10.0%"
    assert server.get(f"{THEIRS}/memory-summary", dir="run")["summary"]["peak_mem"] == 4096 / GIB
    events = server.get(f"{THEIRS}/timeline", dir="run", device_type="gpu")
    assert sum(event["name"] == "sgemm" for event in events) == 4


def test_the_slowest_rank_is_the_one_that_waits_least(server, logdir):
    for rank in 0, 2, 10:
        events = training_events(wait=400 if rank == 2 else 100)
        write_trace(logdir / f"run/worker{20 - rank}.pt.trace.json", events, rank)
    profile = server.get(OURS, run="run")
    assert ([device["id"] for device in profile["devices"]], profile["slowest"]) == (["0", "2", "10"], "2")
    assert advice_of(server, device="2")["straggler"] == round(100 * (0.85 / 0.55 - 1), 1)
    table = server.post(
        f"{THEIRS}/cluster-step-trace-summary",
        {"sort_condition": {"name": "iteration_interval"}},
        train_id="run",
    )
    assert [row["rank_id"] for row in table["info"]] == [2, 0, 10]


def test_a_ranks_newest_trace_is_shown(server, logdir):
    for name, steps, age in ("a", 2, 100), ("b", 3, 300), ("c", 4, 200):
        os.utime(write_trace(logdir / f"run/{name}.pt.trace.json", training_events(steps)), (age, age))
    assert [device["steps"] for device in server.get(OURS, run="run")["devices"]] == [3]


def reads_back(step):
    for n in range(3):
        yield span("aten::_local_scalar_dense", 1000 * step + 700 + 10 * n, 8)
        yield from launch("Memcpy DtoH", 1000 * step + 701 + 10 * n, 1, 100 + 3 * step + n)


@pytest.mark.parametrize(
    ("events", "kind", "figure"),
    [
        (lambda: training_events(wait=400), "input_bound", 40),
        (lambda: training_events(leak=3 << 20), "memory_growth", 3),
        (lambda: [*training_events(), allocation(5, 1, 15 * GIB)], "memory_full", 93.8),
        (
            lambda: [*training_events(), span("ProfilerStep#9", 4000, 5000), span("aten::mm", 4001, 9)],
            "uneven_steps",
            5,
        ),
        (lambda: [*training_events(), span("aten::mm", 29_000, 1000, tid=2)], "idle_device", 90),
        (lambda: itertools.chain(training_events(), *map(reads_back, range(4))), "syncs", 3),
        (
            lambda: [span("ProfilerStep#1", 0, 9000), *(span("aten::add", 2 * n, 1) for n in range(2999))],
            "small_operators",
            3000,
        ),
        (lambda: [span("ProfilerStep#1", 0, 10), span("Optimizer.step#Adam.step", 4, 6)], "slow_update", 60),
        (lambda: [span("aten::mm", 0, 2500)], "no_steps", 2.5),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_advice_holds_the_figure_that_prompted_it(server, logdir, trace, events, kind, figure):
    assert kind not in advice_of(server)
    write_trace(trace, events())
    assert advice_of(server)[kind] == figure


def test_the_order_and_the_spelling_of_events_do_not_matter(server, trace):
    clean = rows_of(server)
    events = list(training_events())
    random.Random(1).shuffle(events)
    for event in events:
        event.update({key: str(event[key]) for key in ("pid", "tid", "ts") if key in event})
    text = write_trace(trace, events).read_text()
    trace.unlink()
    trace.with_suffix(".json.gz").write_bytes(gzip.compress(("\ufeff" + text.replace("\n", "\r\n")).encode()))
    assert rows_of(server) == clean


def nested(dice, start, length, depth):
    """Events that nest at random, each with its depth."""
    yield depth, start, length
    edges = sorted(dice.sample(range(start, start + length), min(length, dice.randrange(14 - 2 * depth))))
    for begin, end in zip(edges[::2], edges[1::2]):
        yield from nested(dice, begin, end - begin, depth + 1)


def test_every_window_of_the_timeline_accounts_for_every_event_in_it(server, logdir):
    dice = random.Random(7)
    events = [event for n in range(30) for event in nested(dice, n * 10_000, 9000, 0)]
    spans = [span(f"op{n}", start, length) for n, (_, start, length) in enumerate(events)]
    write_trace(logdir / "run/a.pt.trace.json", dice.sample(spans, len(spans)))
    for start, end, width in (0, 300_000, 50), (0, 300_000, 8192), (123_456.5, 140_000, 100), (-50, 20, 1):
        reply = server.get(f"{OURS}/timeline", run="run", start=start, end=end, width=width)
        assert (reply["events"], reply["duration"]) == (len(events), 299_000)
        [track] = reply["tracks"]
        assert len(track["lanes"]) == 1 + max(depth for depth, _, _ in events)
        for lane, bars in enumerate(track["lanes"]):
            inside = [
                (at, length)
                for depth, at, length in events
                if depth == lane and at <= end and at + length > start
            ]
            wide = {(at, length) for at, length in inside if length >= (end - start) / width + 0.001}
            assert sum(count for *_, count in bars) == len(inside)
            assert wide <= {(at, length) for at, length, _, count in bars if count == 1}
            assert all(a[0] + a[1] <= b[0] for a, b in zip(bars, bars[1:]))
            assert len(bars) <= 2 * width + 2


def test_nanoseconds_since_1970_stay_exact(server, trace):
    times = [(f"{EPOCH_US}.001", "0.003"), (f"{EPOCH_US}.002", "0.001")]
    events = ",".join(
        f'{{"ph":"X","cat":"cpu_op","name":"n{n}","ts":{at},"dur":{length}}}'
        for n, (at, length) in enumerate(times)
    )
    trace.write_text(f"[{events}]")
    assert rows_of(server)["n0"][:3] == [1, 0.002, 0.003]
