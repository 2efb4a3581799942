"""A step's phases, and the advice that rests on them. The events are made by hand, so each value is exact."""

import collections
import itertools
import random

import pytest

from harness.profiles import (
    GIB,
    advice_of,
    allocation,
    launch,
    named,
    rows_of,
    span,
    training_events,
    write_trace,
)

OURS = "/api/v1/profile"
PHASES = "input", "compute", "update", "wait", "other"
LOADER, UPDATE = "enumerate(DataLoader)#_Iter.__next__", "Optimizer.step#Adam.step"
BACKWARD = "autograd::engine::evaluate_function: MmBackward0"


@pytest.fixture
def record(server, logdir):
    """Writes a rank's trace, and gives what the profile says of that rank."""

    def write(events, rank=0):
        write_trace(logdir / f"run/{rank}.pt.trace.json", events, rank)
        return next(each for each in server.get(OURS, run="run")["devices"] if each["id"] == str(rank))

    return write


def phases_us(device):
    return {phase: round(1000 * ms) for phase in PHASES if (ms := device[f"{phase}_ms"])}


def repeated(step_events, count=3, length=1000):
    for step in range(count):
        yield named(f"ProfilerStep#{step}", step * length, length)
        yield from ({**event, "ts": event["ts"] + step * length} for event in step_events)


@pytest.mark.parametrize("thread", [1, 2], ids=["on the host", "on the thread of a device"])
def test_passes_inside_the_optimizers_closure_are_no_update(server, record, thread):
    passes = span("aten::mm", 0, 400), span(BACKWARD, 400, 550, tid=thread)
    device = record(repeated([named(UPDATE, 0, 1000), *passes, span("aten::add_", 960, 30)]))
    assert phases_us(device) == {"compute": 950, "update": 50}
    assert "slow_update" not in advice_of(server)


def test_a_range_that_reaches_into_the_next_step_counts_no_time_twice(server, record):
    turns = [
        event
        for n in range(2)
        for event in (named("turn", 1000 * n + 600, 700), span("aten::mm", 1000 * n + 1100, 150))
    ]
    record([*(named(f"ProfilerStep#{n}", 1000 * n, 1000) for n in range(3)), *turns])
    times = {name: row["self_host_us"] for name, row in rows_of(server).items()}
    assert times == {"ProfilerStep*": 1600, "turn": 1100, "aten::mm": 300}


def test_waiting_for_gradients_inside_the_closure_is_no_update(record):
    copy = span("torch.distributed.ddp.reducer::copy_bucket_to_grad", 890, 10)
    device = record(
        repeated(
            [named(UPDATE, 0, 1000), span(BACKWARD, 0, 100), named("gloo:all_reduce", 100, 780, 2), copy]
        )
    )
    assert phases_us(device) == {"compute": 110, "wait": 780, "update": 100, "other": 10}


@pytest.mark.parametrize(
    "last",
    [
        [],
        [named(LOADER, 3001, 50), span("aten::empty", 3010, 5)],
        [span("cudaDeviceSynchronize", 3001, 50, "cuda_runtime")],
        [named(LOADER, 3001, 20), span("aten::item", 3030, 5)],
    ],
    ids=["nothing", "the loader runs out", "the profiler stops", "a print after the loop"],
)
def test_what_follows_the_last_step_is_no_step(server, record, last):
    device = record([*repeated([span(BACKWARD, 0, 1000)]), named("ProfilerStep#3", 3000, 60), *last])
    assert (device["steps"], device["total_ms"]) == (3, 1)
    assert len(server.get(f"{OURS}/steps", run="run")["steps"]) == 3
    assert server.get("/v1/mindinsight/profile/training-trace/graph", dir="run")["summary"]["total_time"] == 1


def test_only_what_lies_in_a_step_counts_as_part_of_one(server, record):
    reductions = [named("gloo:all_reduce", 20_000 + 210_000 * n, 150_000, 2) for n in range(5)]
    later = [span("aten::add", 300_000 + 2 * n, 1) for n in range(3000)]
    device = record([named("ProfilerStep#1", 0, 200_000), span("aten::add", 0, 7), *reductions, *later])
    advice = advice_of(server)
    assert (device["communication_ms"], advice["communication"]["figure"]) == (150, 75)
    assert "small_operators" not in advice
    assert rows_of(server)["aten::add"]["step_us"] == 7


def test_a_long_gap_is_a_phase_and_is_placed(server, record):
    call = (
        span("train.py(7): batches", 0, 9000, "python_function"),
        span("<built-in function sleep>", 5, 8990, "python_function"),
    )
    device = record(repeated([*call, span("aten::mm", 9000, 1000)], length=10_000))
    assert phases_us(device) == {"compute": 1000, "other": 9000}
    [(kind, piece)] = advice_of(server).items()
    assert (kind, piece["figure"]) == ("unexplained_time", 90)
    assert piece["finding"].endswith("The longest lasts 9.00 ms, in train.py(7): batches.")


def test_work_on_the_host_that_the_device_hides_gets_no_advice(server, record):
    hidden = [named(LOADER, 10, 490), named(UPDATE, 500, 500)]
    assert phases_us(record(repeated([*hidden, span("sgemm", 0, 1000, "kernel", pid=0)]))) == {
        "input": 490,
        "update": 500,
        "compute": 10,
    }
    assert advice_of(server) == {}


def test_a_collective_beside_arithmetic_costs_nothing(server, record):
    device = record(repeated([span("aten::mm", 0, 950), named("gloo:all_reduce", 500, 500, 2)]))
    assert (device["communication_ms"], phases_us(device)) == (0.5, {"compute": 950, "wait": 50})
    assert "communication" not in advice_of(server)


def test_an_optimizer_that_is_fused_is_not_told_to_be(server, record):
    for operator, is_told in ("aten::_foreach_add_", True), ("aten::_fused_adamw_", False):
        record(repeated([named(UPDATE, 0, 900), span(operator, 0, 900)]))
        assert ("fused=True" in advice_of(server)["slow_update"]["remedy"]) == is_told


def rank_that_works(times_us):
    """Each step's collective ends 50 µs after the slowest rank, which works 950 µs, has reached it."""
    for step, us in enumerate(times_us):
        yield named(f"ProfilerStep#{step}", 1000 * step, 1000)
        yield span("aten::mm", 1000 * step, us)
        yield named("gloo:all_reduce", 1000 * step + us, 1000 - us, 2)


def test_waiting_for_a_straggler_is_not_blamed_on_communication(server, record):
    record(rank_that_works([100, 100]))
    assert "compress" not in advice_of(server)["communication"]["remedy"]  # alone, it cannot tell
    record(rank_that_works([950, 950]), rank=1)
    assert advice_of(server, device="0").keys() == {"straggler"}


def test_nor_is_waiting_for_another_rank_in_each_step(server, record):
    record(rank_that_works([100, 950]))
    record(rank_that_works([950, 100]), rank=1)
    advice = advice_of(server)
    assert advice["uneven_ranks"]["figure"] == 42.5
    assert not advice.keys() & {"communication", "straggler"}


def test_a_transfer_that_every_rank_waits_for_is(server, record):
    for rank in 0, 1:
        record(rank_that_works([400 + 50 * rank] * 2), rank)
    piece = advice_of(server)["communication"]
    assert piece["figure"] == 55 and "compress" in piece["remedy"]


def test_phases_are_what_counting_each_microsecond_gives(server, record):
    dice = random.Random(5)
    kinds = {
        LOADER: "user_annotation",
        UPDATE: "user_annotation",
        "aten::mm": "cpu_op",
        "gemm": "kernel",
        "nccl": "kernel",
    }
    events = [(name, dice.randrange(-50, 3200), dice.randrange(90)) for name in kinds for _ in range(25)]
    spans = [span(name, at, length, kinds[name], tid=dice.randrange(4)) for name, at, length in events]
    record([*spans, *(named(f"ProfilerStep#{n}", 1100 * n, 1000) for n in range(3))])

    def phase_at(time):
        on = {name for name, at, length in events if at <= time < at + length}
        ranking = {"input": LOADER in on, "wait": "nccl" in on and "gemm" not in on, "update": UPDATE in on}
        return next((phase for phase, is_on in ranking.items() if is_on), "compute" if on else "other")

    assert [phases_us(step) for step in server.get(f"{OURS}/steps", run="run")["steps"]] == [
        collections.Counter(map(phase_at, range(1100 * n, 1100 * n + 1000))) for n in range(3)
    ]


def reads_back(step):
    for n in range(3):
        yield span("aten::_local_scalar_dense", 1000 * step + 700 + 10 * n, 8)
        yield from launch("Memcpy DtoH", 1000 * step + 701 + 10 * n, 1, 100 + 3 * step + n)


def tiny_calls(every):
    return [named("ProfilerStep#1", 0, 3000 * every), *(span("aten::add", every * n, 1) for n in range(3000))]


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
        (
            lambda: repeated([span("aten::mm", 0, 1000), span("gemm", 0, 100, "kernel", pid=0)]),
            "idle_device",
            90,
        ),
        (lambda: itertools.chain(training_events(), *map(reads_back, range(4))), "syncs", 3),
        (lambda: tiny_calls(2), "small_operators", 3000),
        (lambda: tiny_calls(5), "python_overhead", 80),
        (lambda: [span("ProfilerStep#1", 0, 10), span(UPDATE, 4, 6)], "slow_update", 60),
        (lambda: [span("aten::mm", 0, 2500)], "no_steps", 2.5),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_advice_holds_the_figure_that_prompted_it(server, record, events, kind, figure):
    record(training_events())
    assert kind not in advice_of(server)
    record(events())
    assert advice_of(server)[kind]["figure"] == figure


def test_what_happens_once_is_not_said_of_each_step(server, record):
    gap = span("aten::mm", 0, 1000), span("aten::mm", 9000, 21_000)
    record([*repeated([], length=10_000), *gap, allocation(5, 1, 1), allocation(25_000, GIB, GIB)])
    assert not advice_of(server).keys() & {"memory_growth", "unexplained_time"}
