"""The live debugger beside MindInsight and the machine's floor, and again at ten times the work."""

import contextlib
import functools
import http.client
import json
import resource
import socket
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

from harness import graphs, peers
from harness.bare_job import BareJob
from harness.graphs import WEIGHT
from harness.server import Server, until
from harness.wire import DTYPES, Job, Session, message, tensor_chunks

IDLE_SECONDS, WATCHPOINTS, PAGE = 6, 5, 20
LAYERS = "Default/network-Transformer/layers-CellList"
BLOCK = [
    "Norm/LayerNorm",
    "Attention/MatMul",
    "Attention/Softmax",
    "Attention/Dropout",
    "Mlp/MatMul",
    "Mlp/GeLU",
    "Add",
]


def transformer(count):
    operators, names = {}, []
    for number in range(count):
        layer, part = divmod(number % (count // 2), 7 * len(BLOCK))
        scope = f"{'Gradients/' * (number >= count // 2)}{LAYERS}/{layer}-Block"
        names.append(f"{scope}/{part // len(BLOCK)}-Cell/{BLOCK[part % len(BLOCK)]}-op{number}")
        operators[names[-1]] = names[-3:-1] + [f"layers.{number}.weight"] * (
            number < count // 2 and "MatMul" in names[-1]
        )
    return operators


@contextlib.contextmanager
def cpu(server, figures, name, scale=1):
    before = peers.cpu_seconds(peers.tree_of(server))
    yield
    figures[name] = (peers.cpu_seconds(peers.tree_of(server)) - before) * scale


def copying_cpu(messages):
    """The floor: what it costs only to receive the bytes."""
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_connection(listener.getsockname()) as sender,
    ):
        receiver, room, left = listener.accept()[0], bytearray(1 << 18), sum(map(len, messages))
        threading.Thread(target=lambda: [sender.sendall(each) for each in messages]).start()
        began = time.thread_time()
        with receiver:
            while left:
                left -= receiver.recv_into(room)
        return time.thread_time() - began


def first_screen(session, step):
    def look():
        screen = session.post("retrieve", mode="all")
        is_there = (screen["metadata"]["state"], screen["metadata"]["step"]) == ("waiting", step)
        return screen if is_there else time.sleep(0.05)

    return until(look, "the job to stop")


def stop(job, session, step):
    job.step = step
    job.waiting = job.wait()
    return first_screen(session, step)


def idle(server, job, session, figures):
    figures["start s"] = time.monotonic() - server.launched
    time.sleep(1)
    before = peers.wake_ups(peers.tree_of(server))
    time.sleep(IDLE_SECONDS)
    figures["wake-ups"] = max(1, peers.wake_ups(peers.tree_of(server)) - before)
    figures["PSS MiB"] = peers.pss_mib(peers.tree_of(server))


def polls(server, job, session, figures, count):
    request = f"GET {session.path}poll-data?pos=0 HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode()
    with contextlib.ExitStack() as stack:
        memory = peers.pss_mib(peers.tree_of(server))
        sockets = [stack.enter_context(server.connect()) for _ in range(count)]
        for each in sockets:
            each.sendall(request)
        time.sleep(3)  # MindInsight cannot be asked how many are parked
        figures["KiB each"] = (peers.pss_mib(peers.tree_of(server)) - memory) * 1024 / count
        with cpu(server, figures, "CPU s to wake"):
            job.hello(device_name="7")
            for each in sockets:
                reply = http.client.HTTPResponse(each)
                reply.begin()
                assert json.loads(reply.read())["metadata"]["device_name"] == "7"


def requests(server, job, session, figures, count=2000):
    job.attach(graphs.graph(transformer(980)))
    stop(job, session, 1)
    body = json.dumps({"mode": "node", "params": {"name": LAYERS, "graph_name": "kernel_graph_0"}}).encode()
    with (
        contextlib.closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection,
        cpu(server, figures, "CPU µs each", 1e6 / count),
    ):
        for _ in range(count):
            connection.request("POST", session.path + "retrieve", body)
            assert len(json.load(connection.getresponse())["graph"]["nodes"]) == 10


def steps(server, job, session, figures, count=5000):
    job.attach()
    stop(job, session, 1)
    session.post("control", mode="continue", level="step", steps=-1)
    job.waiting.result()
    ask = job.channel.unary_unary("/debugger.EventListener/WaitCMD")
    with cpu(server, figures, "CPU µs each", 1e6 / count):
        for step in range(2, count + 2):
            assert b"step" in ask(message("Metadata", backend="GPU", cur_step=step).SerializeToString())


@functools.cache
def transformer_proto(count):
    return graphs.graph(transformer(count))


def graph(server, job, session, figures, count):
    proto = transformer_proto(count)
    job.hello()
    peers.touch_memory()
    with cpu(server, figures, "CPU s"):
        job.send_graph(proto)
        screen = stop(job, session, 1)
    assert sorted(node["name"] for node in screen["graph"]["nodes"]) == ["Default", "Gradients"]
    figures |= {"peak MiB": peers.peak_mib(peers.tree_of(server)), "floor": copying_cpu([proto])}


def tensor(server, job, session, figures, dtype, compares=False):
    rows = np.random.default_rng(1).integers(-24, 40, (64, 4096)) / 8
    values = np.tile(rows.astype(dtype), ((256 << 20) // rows.astype(dtype).nbytes, 1))
    steps = [(values, {}), (values + 1, {"iter": "prev"})][: 1 + compares]
    chunks = [
        chunk.SerializeToString() for each, more in steps for chunk in tensor_chunks(WEIGHT, each, **more)
    ]
    job.attach()
    stop(job, session, 2)
    session.post("tensor-history", name=WEIGHT, graph_name="kernel_graph_0")
    base = message(
        "TensorBase", data_type=DTYPES.index(dtype) + 1, shape=values.shape, data_size=values.nbytes
    )
    job.call("SendTensorBase", *[base] * len(job.waiting.result().view_cmd.tensors))
    stop(job, session, 2)

    def shown():
        query = {
            "name": f"{WEIGHT}:0",
            "detail": "data",
            "shape": "[0:32,0:32]",
            "graph_name": "kernel_graph_0",
        }
        value = session.get("tensor-comparisons" if compares else "tensors", **query).get("tensor_value", {})
        return value if value.get("statistics") else None

    assert not shown() and job.waiting.result().HasField("view_cmd")
    peers.touch_memory()
    with cpu(server, figures, "CPU s"):
        job.call("SendTensors", *chunks)
        job.waiting = job.wait()
        value = until(shown)
    assert np.isclose(value["statistics"]["overall_avg"], -1 if compares else rows.mean(), 1e-3)
    figures |= {"peak MiB": peers.peak_mib(peers.tree_of(server)), "floor": copying_cpu(chunks)}
    if isinstance(server, peers.MindInsight):
        return
    job.call("SendMetadata", message("Metadata", training_done=True))
    until(lambda: peers.pss_mib(peers.tree_of(server)) < 8, "the memory to go back")


def hits(server, job, session, figures, count):
    operators = transformer(count // WATCHPOINTS)
    job.attach(graphs.graph(operators))
    stop(job, session, 1)
    watchpoints = [session.watch("tensor_too_large", max_gt=number) for number in range(WATCHPOINTS)]
    session.post("control", mode="continue", level="step", steps=1)
    while job.waiting.result().HasField("set_cmd"):
        job.waiting = job.wait()
    found = [
        message("WatchpointHit", id=each, tensor={"node_name": name, "slot": "0"})
        for name in operators
        for each in watchpoints
    ]
    with cpu(server, figures, "CPU s to list"):
        job.call("SendWatchpointHits", *found)
        stop(job, session, 2)
    times, names = [], list(operators)
    for page in range(0, len(names) // PAGE, len(names) // PAGE // 5):
        began = time.monotonic()
        reply = session.post("search-watchpoint-hits", group_condition={"limit": PAGE, "offset": page})
        times.append(time.monotonic() - began)
        assert reply["watch_point_hits"][0]["node_name"].endswith(names[page * PAGE].rpartition("/")[2])
    figures |= {
        "ms a page": 1000 * statistics.median(times),
        "peak MiB": peers.peak_mib(peers.tree_of(server)),
    }


def ranks(server, job, session, figures, count):
    proto, identity = graphs.graph(transformer(5000)), {"stepscope-job": "many", "stepscope-start": "run"}
    with cpu(server, figures, "CPU s"):
        jobs = [
            BareJob(
                server.debugger_port,
                identity | {"stepscope-rank": str(rank), "stepscope-world-size": str(count)},
            )
            for rank in range(count)
        ]
        for each in jobs:
            each.attach(proto)
        for each in jobs:
            each.ask()
        for _ in range(1000):
            for each in jobs:
                each.run_steps(1)
    figures["peak MiB"] = peers.peak_mib(peers.tree_of(server))
    for each in jobs:
        each.close()


BESIDE_THE_PEER = {
    "idle": (idle,),
    "1,000 parked polls": (polls, 1000),
    "requests for one scope": (requests,),
    "steps": (steps,),
    "a graph of 90,000 operators, until it is shown": (graph, 90_000),
    "256 MiB of float32, until it is shown": (tensor, "float32"),
    "256 MiB of float16": (tensor, "float16"),
    "two steps of float32, compared": (tensor, "float32", True),
    "50,000 hits": (hits, 50_000),
}
SCALED = {
    "polls": (polls, 1000, 10_000),
    "operators": (graph, 90_000, 900_000),
    "hits": (hits, 50_000, 500_000),
    "ranks": (ranks, 6, 64),
}


def measure(kind, workload, *arguments):
    figures, launched = {}, time.monotonic()
    with (
        tempfile.TemporaryDirectory() as folder,
        kind(Path(folder), Path(folder, "state")) as server,
        Job(server) as job,
    ):
        server.launched = launched
        workload(server, job, Session(server), figures, *arguments)
        if kind is Server:
            figures["longest callback ms"] = 1000 * server.metric("stepscope_loop_longest_callback_seconds")
    return figures


def measure_scaled(workload, count):
    """A large graph takes long enough for touched memory to go back, so its least CPU of three counts."""
    runs = [measure(Server, workload, count) for _ in range(3 if workload is graph else 1)]
    return min(runs, key=lambda figures: figures.get("CPU s", 0))


def report(title, first, second):
    print(title, flush=True)
    for name, value in first.items():
        if name == "floor":
            print(f"  {first['CPU s'] / value:.1f}× the CPU of only receiving the bytes")
        else:
            print(
                f"  {name:<20}{value:10.4g}"
                + (f"{second[name]:10.4g}{second[name] / value:9.1f}×" if name in second else "")
            )


def main():
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    wanted = sys.argv[1:]
    print(
        "stepscope, MindInsight"
        if peers.MINDINSIGHT_PYTHON
        else "stepscope alone, since MindInsight is not installed"
    )
    for title, workload in BESIDE_THE_PEER.items():
        if not wanted or workload[0].__name__ in wanted:
            report(
                title,
                measure(Server, *workload),
                measure(peers.MindInsight, *workload) if peers.MINDINSIGHT_PYTHON else {},
            )
    for title, (workload, small, large) in SCALED.items():
        if not wanted or title in wanted:
            report(
                f"{small:,} {title}, {large:,}",
                measure_scaled(workload, small),
                measure_scaled(workload, large),
            )


if __name__ == "__main__":
    main()
