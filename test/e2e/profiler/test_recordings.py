"""Finding a run's profiles, and choosing among them."""

import gzip
import json
import os

import pytest

from harness.profiles import named, span, training_events, write_mindspore, write_operators, write_trace
from harness.server import until

OURS, THEIRS = "/api/v1/profile", "/v1/mindinsight/profile"


def profiled_runs(server):
    return {run["id"]: run["profile"]["type"] for run in server.get("/api/v1/runs")["runs"] if run["profile"]}


def steps_of(server, **query):
    return {device["id"]: device["steps"] for device in server.get(OURS, run="run", **query)["devices"]}


def ids_of(server):
    return [recording["id"] for recording in server.get(OURS, run="run")["recordings"]]


def test_a_trace_is_known_by_its_first_bytes(logdir, start_server):
    whole = write_trace(logdir / "tutorial/trace.json", training_events()).read_bytes()
    files = {
        "accelerate/profile_0.json": whole,
        "titan/iteration_10/rank0_trace.json": whole,
        "packed/x.json.gz": gzip.compress(whole),
        "marked/x.json": b"\xef\xbb\xbf\r\n" + whole,
        "no-ending/step7.trace": whole,
        "bare/x.json": json.dumps(list(training_events())).encode(),
        "cluster/x.json": b'{"distributedInfo": {"ranks": [%s0]}, ' % (b"1," * 50_000) + whole[1:],
    }
    look_alikes = {
        "trace.json": b'{"schemaVersion": 2, "note": "\\"traceEvents\\": []", "inner": {"traceEvents": []}}',
        "profile_0.json": b'[{"ph": 7.4, "ts": 1}]',
        "empty.json": b"[]",
        "trace.json.tmp": whole,
        "profile.bin": bytes(range(256)),
    }
    others = {
        f"{run}/{name}": content for run in ("other", "tutorial") for name, content in look_alikes.items()
    }
    del others["tutorial/trace.json"]
    for name, content in (files | others).items():
        (logdir / name).parent.mkdir(parents=True, exist_ok=True)
        (logdir / name).write_bytes(content)
    server = start_server()
    until(lambda: server.get("/api/v1/runs")["listed"])
    runs = {f"./{name.split('/')[0]}" for name in files} | {"./tutorial"}
    assert profiled_runs(server) == dict.fromkeys(runs, "pytorch")
    for run in runs:
        profile = server.get(OURS, run=run)
        assert (profile["devices"][0]["steps"], len(profile["recordings"]), profile["unread"]) == (
            4,
            1,
            [],
        ), run


def test_a_trace_is_found_when_its_bytes_come_long_after_its_name(server, logdir):
    (logdir / "run").mkdir()
    with (logdir / "run/late.json").open("w") as file:
        write_trace(logdir / "sign/a.json", training_events())
        until(lambda: list(profiled_runs(server)) == ["./sign"])
        json.dump(list(training_events()), file)
    until(lambda: "./run" in profiled_runs(server))


def test_mindspores_folder_is_found_at_any_depth_and_without_its_info_file(logdir, start_server):
    write_operators(logdir / "sweep/a/run/profiler", 1, {"MatMul-op1": 4})
    write_trace(logdir / "sweep/a/run/profiler/PROF_1_A/timeline/msprof_1.json", training_events())
    server = start_server()
    until(lambda: server.get("/api/v1/runs")["listed"])
    assert list(profiled_runs(server)) == ["./sweep/a/run"]
    assert server.get(f"{OURS}/operators", run="./sweep/a/run")["rows"][0][0] == "MatMul"


def test_an_unrelated_folder_hides_nothing(server, logdir):
    write_trace(logdir / "run/a.pt.trace.json", training_events())
    (logdir / "run/profiler_output").mkdir()
    (logdir / "run/profiler_output/summary.txt").write_text("notes")
    assert steps_of(server) == {"0": 4}
    assert server.get(f"{THEIRS}/training-trace/graph", dir="run")["size"] == 4
    write_mindspore(logdir / "run")
    assert ids_of(server) == ["profiler", "a.pt.trace.json"]


def test_a_newer_trace_with_no_operators_comes_last(server, logdir):
    stub = [named("ProfilerStep#9", 0, 50), named("enumerate(DataLoader)#_Iter.__next__", 5, 20)]
    write_trace(logdir / "run/real.json", training_events(), modified=100)
    write_trace(
        logdir / "run/stub.json", [*stub, span("cudaDeviceSynchronize", 30, 9, "cuda_runtime")], modified=200
    )
    profile = server.get(OURS, run="run")
    assert profile["recording"] == "real.json"
    assert [(each["id"], each["empty"]) for each in profile["recordings"]] == [
        ("real.json", False),
        ("stub.json", True),
    ]
    assert steps_of(server, recording="stub.json") == {"0": 1}


def test_the_ranks_traces_are_paired_from_the_newest_back(server, logdir):
    for rank in 0, 1:
        for steps in 3, 2, 4:  # as if copied, one rank after the other
            write_trace(
                logdir / f"run/w{rank}.{steps}.json", training_events(steps), rank, 100 * rank + steps
            )
    assert ids_of(server) == ["w0.4.json", "w0.3.json", "w0.2.json"]
    assert steps_of(server) == {"0": 4, "1": 4}
    assert (
        steps_of(server, recording="w0.2.json") == steps_of(server, recording="w1.2.json") == {"0": 2, "1": 2}
    )
    assert len(server.get(f"{OURS}/steps", run="run", recording="w0.3.json", device="1")["steps"]) == 3


@pytest.mark.parametrize("kept", [0.01, 0.9])
def test_a_cut_file_costs_only_itself(server, logdir, kept):
    def write(name, rank, steps, modified):
        path = write_trace(logdir / "run" / name, [])
        whole = json.dumps({"distributedInfo": {"rank": rank}, "traceEvents": list(training_events(steps))})
        path.write_text(whole[: int(kept * len(whole))] if "cut" in name else whole)
        os.utime(path, (modified, modified))

    write("profiler_a/0.pt.trace.json", 0, 2, 100)
    write("profiler_a/cut.pt.trace.json", 1, 2, 100)
    write("profiler_a/2.pt.trace.json", 2, 2, 100)
    write("profiler_b/cut.pt.trace.json", 0, 3, 200)
    profile = server.get(OURS, run="run")
    assert (profile["folder"], steps_of(server)) == ("profiler_a", {"0": 2, "2": 2})
    assert [(each["id"], each["traces"]) for each in profile["recordings"]] == [
        ("profiler_a/0.pt.trace.json", 2)
    ]
    assert sorted(each["reason"].split(",")[0] for each in profile["unread"]) == [
        "profiler_a/cut.pt.trace.json",
        "profiler_b/cut.pt.trace.json",
    ]
    refusal = server.request("GET", OURS, run="run", recording="profiler_b/cut.pt.trace.json")
    assert "profiler_b/cut.pt.trace.json, line 1" in refusal.json["error_msg"]


def test_mindinsights_routes_serve_the_chosen_recording(server, logdir):
    write_mindspore(logdir / "run").rename(logdir / "run/profiler-1")
    write_operators(logdir / "run/profiler-2", 0, {"Add-op1": 1})
    assert ids_of(server) == ["profiler-2", "profiler-1"]
    assert server.get(f"{THEIRS}/flops-summary", train_id="run") == {}
    assert server.get(f"{THEIRS}/flops-summary", train_id="run", recording="profiler-1")["cube_FLOPs"] == 800


def test_the_revision_changes_with_the_open_recording(server, logdir):
    def revision():
        return server.get(OURS, run="run")["revision"]

    write_trace(logdir / "run/trace.json", training_events())
    before = until(lambda: (first := revision()) == revision() and first)
    write_trace(logdir / "run/trace.json", training_events(wait=200))
    assert revision() != before
