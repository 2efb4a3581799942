"""torch.profiler's traces, with a GPU's events made by hand."""

import gzip
import json
import random

import pytest

from harness.profiles import EPOCH_US, GIB, advice_of, allocation, rows_of, span, training_events, write_trace

OURS, THEIRS = "/api/v1/profile", "/v1/mindinsight/profile"


@pytest.fixture
def trace(logdir):
    return write_trace(logdir / "run/a.pt.trace.json", training_events())


def figures_of(row):
    return list(row.values())[1:]


def test_time_and_memory_go_to_the_innermost_operator(server, trace):
    rows = rows_of(server)
    assert next(iter(rows)) == "ProfilerStep*"  # the most time on the device
    assert figures_of(rows["aten::addmm"]) == [4, 152, 160, 1200, 1200, 0, 4 * 4096, 40, 300, 300]
    assert figures_of(rows["aten::linear"]) == [4, 80, 240, 0, 1200, 0, 0, 0, 0, 0]
    kernel = rows_of(server, view="kernels")["sgemm"]
    assert figures_of(kernel) == [4, 1200, 300, 300, 300, "aten::addmm", 40, 300]


@pytest.mark.parametrize(
    ("runtime", "driver", "kernel"),
    [
        ("cuda_runtime", "cuda_driver", "kernel"),
        ("xpu_runtime", "xpu_driver", "kernel"),
        ("privateuse1_runtime", "privateuse1_driver", "gpu_memcpy"),
        ("mtia_runtime", "mtia_runtime", "mtia_ccp_events"),
        ("Runtime", "Runtime", "Kernel"),
    ],
)
def test_calls_into_any_runtime_have_rows_and_their_kernels_count_once(
    server, trace, runtime, driver, kernel
):
    events = [
        span("aten::mm", 0, 100),
        span("launch", 10, 80, runtime, correlation=1),
        span("submit", 20, 30, driver, correlation=1),
        span("gemm", 200, 500, kernel, pid=0, correlation=1),
        span("event_wait", 100, 100, "mtia_ccp_events", pid=0, correlation=1),
    ]
    write_trace(trace, events)
    times = {name: (row["self_host_us"], row["self_device_us"]) for name, row in rows_of(server).items()}
    assert times == {"aten::mm": (20, 500), "launch": (50, 0), "submit": (30, 0)}
    assert list(rows_of(server, view="kernels")) == ["gemm"]


def test_whole_numbers_may_be_written_with_a_point(server, trace):
    clean, dice = (rows_of(server), server.get(OURS, run="run")["devices"]), random.Random(2)
    events = list(training_events())
    for fields in [*events, *(event["args"] for event in events)]:
        for key in fields.keys() - {"ts"}:
            if isinstance(fields[key], int) and dice.random() < 0.5:
                fields[key] = float(fields[key])
    write_trace(trace, events)
    assert (rows_of(server), server.get(OURS, run="run")["devices"]) == clean


def test_the_oldest_traces_have_no_categories(server, trace):
    calls = ("CPU functions", 600, 54), ("CPU functions", 700, 7), ("CUDA functions", 610, 20)
    events = [
        {"name": "aten::mul", "ph": "X", "ts": at, "dur": us, "tid": 1, "pid": on} for on, at, us in calls
    ]
    trace.write_text(json.dumps(events))
    assert figures_of(rows_of(server)["aten::mul"])[:3] == [2, 61, 61]
    assert rows_of(server, view="kernels")["aten::mul"]["total_us"] == 20


def test_a_collective_on_the_host_has_no_self_time(server, trace):
    write_trace(trace, [span("gloo:all_reduce", 0, 50, "user_annotation")])
    assert figures_of(rows_of(server)["gloo:all_reduce"])[:3] == [1, 0, 50]


def test_the_table_is_searched_sorted_and_paged(server, trace):
    assert list(rows_of(server, search="ATEN", sort="total_host_us", order="ascending")) == [
        "aten::addmm",
        "aten::linear",
    ]
    page = server.get(f"{OURS}/operators", run="run", sort="name", offset=2, limit=1)
    assert (page["total"], [row[0] for row in page["rows"]]) == (6, ["aten::linear"])


def test_steps_and_memory(server, trace):
    phases = {"total_ms": 1, "input_ms": 0.1, "compute_ms": 0.327, "update_ms": 0.1}
    phases |= {"wait_ms": 0.45, "other_ms": 0.023}
    assert server.get(f"{OURS}/steps", run="run")["steps"][1] == {"step": 6, "start_us": 1000, **phases}
    [device] = server.get(OURS, run="run")["devices"]
    assert device == {
        "id": "0",
        "steps": 4,
        **phases,
        "communication_ms": 0.45,
        "peak_bytes": 4096,
        "capacity_bytes": 16 * GIB,
        "views": ["operators", "kernels"],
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
    assert advice_of(server, device="2")["straggler"]["figure"] == round(100 * (0.85 / 0.55 - 1), 1)
    table = server.post(
        f"{THEIRS}/cluster-step-trace-summary",
        {"sort_condition": {"name": "iteration_interval"}},
        train_id="run",
    )
    assert [row["rank_id"] for row in table["info"]] == [2, 0, 10]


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


def test_a_search_finds_events_that_are_drawn_as_one(server, trace):
    crowd = [span("aten::Rare" if n % 1000 == 7 else "aten::add", 10 * n, 1 + n / 1000) for n in range(5000)]
    write_trace(trace, [span("ProfilerStep#1", 0, 50_000), *crowd, span("rarely", 5, 1, tid=2)])
    found = server.get(f"{OURS}/events", run="run", search="rare")
    assert found["events"] == [
        *([10_000 * n + 70, pytest.approx(n + 1.007), "aten::Rare", 0, 1] for n in (4, 3, 2, 1, 0)),
        [5, 1, "rarely", 1, 0],
    ]
    few = server.get(f"{OURS}/events", run="run", search="aten", limit=3)
    assert (few["total"], len(few["events"])) == (5000, 3)


def test_nanoseconds_since_1970_stay_exact(server, trace):
    times = [(f"{EPOCH_US}.001", "0.003"), (f"{EPOCH_US}.002", "0.001")]
    events = ",".join(
        f'{{"ph":"X","cat":"cpu_op","name":"n{n}","ts":{at},"dur":{length}}}'
        for n, (at, length) in enumerate(times)
    )
    trace.write_text(f"[{events}]")
    assert figures_of(rows_of(server)["n0"])[:3] == [1, 0.002, 0.003]
