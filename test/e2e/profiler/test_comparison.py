"""Two profiles side by side."""

from harness.profiles import span, training_events, write_mindspore, write_operators, write_trace

COMPARISON = "/api/v1/profile/comparison"


def test_recordings_of_different_lengths_are_compared_step_for_step(server, logdir):
    write_trace(logdir / "run/old.json", training_events(steps=8), modified=100)
    extra = span("transpose", 50, 30, "kernel", pid=0), span("after_the_steps", 9000, 999, "kernel", pid=0)
    write_trace(logdir / "run/new.json", [*training_events(steps=2, wait=300), *extra], modified=200)
    reply = server.get(COMPARISON, run="run", base_recording="old.json", view="kernels")
    assert [(reply[side]["steps"], reply[side]["input_ms"]) for side in ("base", "device")] == [
        (8, 0.1),
        (2, 0.3),
    ]
    assert (reply["by"], reply["rows"]) == (
        "step_us",
        [["ncclAllReduce", 450, 250, -200], ["transpose", None, 15, 15], ["sgemm", 300, 300, 0]],
    )
    by_calls = server.get(COMPARISON, run="run", base_recording="old.json", by="calls", limit=1)
    assert (by_calls["total"], by_calls["rows"]) == (6, [["cudaLaunchKernel", 16, 4, -12]])


def test_without_steps_the_totals_are_compared(server, logdir):
    write_trace(logdir / "a/trace.json", [span(f"op{n}", 10 * n, 5) for n in range(20_000)])
    write_trace(
        logdir / "b/trace.json", [span(f"op{n}", 10 * n, 5 + 4 * (n == 777)) for n in range(1, 20_000)]
    )
    reply = server.get(COMPARISON, run="b", base_run="a", limit=3)
    assert (reply["by"], reply["total"], "step_us" in reply["columns"]) == ("self_host_us", 20_000, False)
    assert reply["rows"] == [["op0", 5, None, -5], ["op777", 5, 9, 4], ["op1", 5, 5, 0]]


def test_a_rank_is_compared_with_the_same_rank_or_a_chosen_one(server, logdir):
    write_mindspore(logdir / "a")
    write_operators(write_mindspore(logdir / "b"), 1, {"MatMul-op1": 9, "ReLU-op2": 0.5})
    reply = server.get(COMPARISON, run="b", device="1", base_run="a")
    assert (reply["base"]["id"], reply["rows"][0]) == ("1", ["MatMul", 6000, 9000, 3000])
    assert server.get(COMPARISON, run="b", device="1", base_device="0")["base"]["input_ms"] == 1
    write_trace(logdir / "c/trace.json", training_events())
    mixed = server.get(COMPARISON, run="c", base_run="a")
    assert (mixed["views"], mixed["base"]["total_ms"], mixed["device"]["total_ms"]) == ([], 20, 1)
