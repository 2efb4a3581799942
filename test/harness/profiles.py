"""Profiles with round figures: traces as torch.profiler writes them on a GPU, and MindSpore's on Ascend."""

import contextlib
import csv
import json
import os
import sys

from harness import runs
from harness.jobs import Driver
from harness.server import ROOT, until

EPOCH_US = 1_700_000_000_000_000
STEP_US = 1000
GIB = 2**30


def span(name, start, length, category="cpu_op", tid=1, pid=1, **args):
    return {
        "ph": "X",
        "cat": category,
        "name": name,
        "pid": pid,
        "tid": tid,
        "ts": EPOCH_US + start,
        "dur": length,
        "args": args,
    }


def allocation(time, change, total=None, address=None):
    """The oldest traces have neither a total nor an address."""
    args = {"Bytes": change, "Total Allocated": total, "Addr": address, "Device Type": 1, "Device Id": 0}
    args = {key: value for key, value in args.items() if value is not None}
    return {"ph": "i", "name": "[memory]", "pid": 1, "tid": 1, "ts": EPOCH_US + time, "args": args}


def launch(kernel, time, length, correlation, stream=7):
    """The host's call, and the kernel that it queues."""
    yield span("cudaLaunchKernel", time, 2, "cuda_runtime", correlation=correlation)
    yield span(kernel, time + 5, length, "kernel", stream, 0, correlation=correlation, stream=stream)


def named(name, start, length, tid=1):
    return span(name, start, length, "user_annotation", tid)


def training_events(steps=4, wait=100, leak=0):
    """A step of 1 ms waits for data, multiplies for 300 µs, waits in a collective, and updates for 100 µs."""
    yield {"ph": "M", "name": "process_name", "pid": 1, "tid": 0, "args": {"name": "python"}}
    yield {"ph": "M", "name": "thread_name", "pid": 1, "tid": 1, "args": {"name": "main"}}
    yield {"ph": "M", "name": "process_name", "pid": 0, "tid": 0, "args": {"name": "GPU 0"}}
    for step in range(steps):
        at, kept = step * STEP_US, step * leak
        yield span("aten::addmm", at + wait + 10, 40)
        yield span("aten::linear", at + wait, 60)
        yield from launch("sgemm", at + wait + 20, 300, 2 * step + 1)
        yield from launch("ncclAllReduce", at + wait + 325, 550 - wait, 2 * step + 2, stream=20)
        yield allocation(at + wait + 15, 4096 + leak, kept + leak + 4096)
        yield allocation(at + 950, -4096, kept + leak)
        yield span("enumerate(DataLoader)#_Iter.__next__", at, wait, "user_annotation")
        yield span("Optimizer.step#SGD.step", at + 900, 100, "user_annotation")
        yield span(f"ProfilerStep#{step + 5}", at, STEP_US, "user_annotation")


def write_trace(path, events, rank=None, modified=None):
    trace = {"deviceProperties": [{"totalGlobalMem": 16 * GIB}], "traceEvents": list(events)}
    if rank is not None:
        trace["distributedInfo"] = {"rank": rank}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(trace, indent=1))
    if modified:
        os.utime(path, (modified, modified))
    return path


def rows_of(server, run="run", **query):
    """The operator table, by name and column."""
    table = server.get("/api/v1/profile/operators", run=run, **{"limit": 10_000, **query})
    return {row[0]: dict(zip(table["columns"], row)) for row in table["rows"]}


def advice_of(server, run="run", **query):
    pieces = server.get("/api/v1/profile/advice", run=run, **query)["advice"]
    for piece in pieces:
        assert f"{piece['figure']:.1f}" in piece["finding"]
    return {piece["kind"]: piece for piece in pieces}


WATCHED_JOB = ROOT / "test/e2e/profiler/watched_job.py"


@contextlib.contextmanager
def watched_job(server, folder, *options, ranks=()):
    """Yields its driver, and a function that ends it and gives the outcome."""
    with runs.start(
        folder, ["--server", server.url, *options], sys.executable, WATCHED_JOB, *ranks
    ) as process:

        def end():
            (folder / "stop").touch()
            return runs.finish(folder, process)

        driver = Driver(server, lambda: process.poll() is None)
        until(lambda: driver.get()["job_id"] and all(each["step"] for each in driver.get()["ranks"]))
        yield driver, end


def write_csv(path, header, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header.split(), *rows])


def write_operators(folder, rank, means_ms):
    """`means_ms` is by the operators' names, such as MatMul-op1."""
    kinds = {}
    for name, ms in means_ms.items():
        kinds.setdefault(name.split("-")[0], []).append(ms)
    whole = sum(means_ms.values())
    rows = [(kind, sum(times), len(times), sum(times) / whole) for kind, times in kinds.items()]
    write_csv(folder / f"aicore_intermediate_{rank}_type.csv", "type time count share", rows)
    rows = [(f"Default/{name}", ms, 3) for name, ms in means_ms.items()]
    write_csv(folder / f"aicore_intermediate_{rank}_detail.csv", "name time count", rows)
    info = json.dumps({"input_0": {"shape": "32,64"}})
    rows = [
        (1, 2, 3, f"Default/{n}", f"Default/{n}", n, n.split("-")[0], "Default", info, 0) for n in means_ms
    ]
    header = "task stream blocks full_name op_name kernel type subgraph info graph"
    write_csv(folder / f"framework_raw_{rank}.csv", header, rows)


def _write_steps(folder, rank, ranks, wait_ms):
    def ticks(step):
        start = 100 * step
        times = start, start + 20, 20, start + wait_ms, start + 18, wait_ms, 18 - wait_ms, 2
        return [100_000 * ms for ms in (*times, 3, start + 12, start + 15)]

    header = "step_num start_point end_point total fp_point bp_point iteration_interval fp_and_bp tail"
    header += "".join(f" stream_9_0_AllReduce-op3{part}" for part in ("", "_start_point", "_end_point"))
    rows = [(step, *ticks(step)) for step in (1, 2, 3)] + [("-", *ticks(2))]
    write_csv(folder / f"step_trace_raw_{rank}_detail_time.csv", header, rows)
    analysis = folder / f"ascend_cluster_analyse_model-parallel_1_{ranks}_{rank}.csv"
    write_csv(analysis, "computation alone", [(8, 12 - wait_ms)] * 4)
    links = json.dumps({f"{(rank + 1) % ranks}-{rank}": {"SDMA": [1, 4096, 1e7 if rank else 2e7]}})
    rows = [(step, 3, 9 - wait_ms, links, "{}") for step in (1, 2, 3, "-")]
    header = "step_num communication_cost wait_cost link_info communication_operator_cost"
    write_csv(folder / f"hccl_raw_{rank}.csv", header, rows)


def _write_pipeline(folder, rank):
    sizes = enumerate((0, 0, 16, 4), 1)
    lines = (
        f"0 0 {n} 3 {n}00\n0 1 {n} 1 {n}00\n0 2 {n} 4 {n}00\n1 16 {n} {size} {n}00\n" for n, size in sizes
    )
    (folder / f"device_queue_profiling_{rank}.txt").write_text("".join(lines))
    (folder / f"minddata_aicpu_{rank}.txt").write_text("GetNext 1000 1500 2\nGetNext 2000 3500 0\n")
    rows = [
        (0, "BatchOp", 1, "", "", "", "", 10, "", "[1]"),
        (1, "MapOp", 4, "[1, 3]", 2, 16, 0.125, 10, 0, "[2]"),
        (2, "MnistOp", 2, "[16, 16]", 16, 16, 1, 10, 1, ""),
    ]
    header = "id type workers samples mean length usage interval parent children"
    write_csv(folder / f"minddata_pipeline_raw_{rank}.csv", header, rows)


def _documents(rank, ranks, wait_ms):
    def event(name, step, start, length, tid=2):
        return {
            "name": name,
            "ph": "X",
            "pid": 0,
            "tid": tid,
            "ts": 1000 * (500 * rank + 100 * step + start),
            "dur": 1000 * length,
        }

    def node(number, kind, *inputs, **more):
        inputs = [{"name": name} for name in inputs]
        return dict(name=number, opType=kind, fullName=f"Default/{kind}-op{number}", input=inputs, **more)

    work = ("MatMul-op1", wait_ms, 4), ("AllReduce-op3", wait_ms + 4, 11 - wait_ms)
    steps = [event(str(step), step, 0, 20, tid=100000) for step in (1, 2, 3)]
    split = {"dtype": "DT_TUPLE", "values": [{"dtype": "DT_INT64", "intVal": str(n)} for n in (ranks, 1)]}
    nodes = [
        node("1", "MatMul", "x", attribute=[{"name": "in_strategy", "value": split}]),
        node("3", "AllReduce", "1"),
    ]
    load = {
        "user_utilization": [80, 90, 90, 90],
        "sys_utilization": [5] * 4,
        "idle_utilization": [15, 5, 5, 5],
    }
    load |= dict.fromkeys(["io_utilization", "runnable_process", "context_switch_count"], (0, 0, 0, 0))
    names = "MatMul-op1", "ReLU-op2", "AllReduce-op3"
    tensors = [
        [{"tensor_name": f"{n}:0", "size": 0.25, "type": "output", "shape": "32,64", "data_type": "FLOAT16"}]
        for n in names
    ]
    scopes = ("Total", "Default", 900), ("Default", "fc-Dense", 600)
    return {
        "profiler_info": {
            "context_mode": "graph",
            "ms_version": "2.3.1",
            "parallel_mode": "semi_auto_parallel",
            "stage_num": 1,
            "rank_size": ranks,
        },
        "ascend_timeline_display": steps
        + [event(n, step, *times) for step in (1, 2, 3) for n, *times in work],
        "memory_usage_summary": {
            "capacity": 32,
            "peak_mem": 1.5,
            "static_mem": 0.25,
            "allocations": 3,
            "deallocations": 3,
        },
        "memory_usage_details": {
            "1": {
                "graph_id": 1,
                "static_mem": 0.25,
                "fp_start": 0,
                "bp_end": 2,
                "lines": [0.5, 1.5, 1],
                "breakdowns": tensors,
                "nodes": [
                    {"name": name, "node_id": at, "size": 0.25, "inputs": [], "outputs": []}
                    for at, name in enumerate(names)
                ],
            }
        },
        "flops_summary": {"cube_FLOPs": 800, "cube_FLOPS": 40, "vec_FLOPs": 100, "vec_FLOPS": 5},
        "flops_scope": {
            "data": {"nodes": [], "links": [{"source": a, "target": b, "value": n} for a, b, n in scopes]}
        },
        "parallel_strategy": {
            "config": {"rankId": rank},
            "graph": {"node": nodes, "parameters": [{"name": "x"}]},
        },
        "pipeline_profiling": {"op_info": [{"op_id": 1, "num_workers": 4}]},
        "minddata_cpu_utilization": {
            "sampling_interval": 100,
            "cpu_processor_num": 8,
            "time_stamp": [0, 100, 200, 300],
            "device_info": load,
            "process_info": load,
            "op_info": [{"op_id": 1, "metrics": load}],
        },
    }


def write_mindspore(run, ranks=2):
    """Three steps of 20 ms. The last rank waits 8 ms for its data, and the others 1 ms."""
    folder = run / "profiler"
    for rank in range(ranks):
        wait_ms = 8 if rank == ranks - 1 else 1
        write_operators(folder, rank, {"MatMul-op1": 4, "ReLU-op2": 0.5, "MatMul-op4": 2})
        _write_steps(folder, rank, ranks, wait_ms)
        _write_pipeline(folder, rank)
        for name, content in _documents(rank, ranks, wait_ms).items():
            (folder / f"{name}_{rank}.json").write_text(json.dumps(content, indent=1))
    return folder


def write_msprof(run):
    """One rank's folder: an iteration of model 1, and an operator in it."""
    folder = run / "profiler/PROF_1_A"
    output = folder / "mindstudio_profiler_output"
    write_csv(output / "step_trace_5.csv", "", [("Model ID",), (1,)])
    (folder / "info.json.0").write_text('{"rank_id": 0}')
    for name, process, thread, event in (
        ("step_trace", "Step Trace", "Step Trace(Model ID:1)", "Iteration 1"),
        ("msprof", "Ascend Hardware", "Stream 2", "Default/fc/MatMul-op1"),
    ):
        events = [
            {"ph": "M", "name": "process_name", "pid": 8, "args": {"name": process}},
            {"ph": "M", "name": "thread_name", "pid": 8, "tid": 2, "args": {"name": thread}},
            {"ph": "X", "name": event, "pid": 8, "tid": 2, "ts": f"{EPOCH_US}.001", "dur": 50},
        ]
        (output / f"{name}_5.json").write_text(json.dumps(events))
