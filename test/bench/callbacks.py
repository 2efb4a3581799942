"""The loop's longest callback under the largest inputs and replies, which should stay under 25 ms."""

import sys
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np

from harness import graphs, peers
from harness.logs import DASHBOARD, MINDINSIGHT, RUNS, Log, TensorBoardLog, loaded_runs
from harness.server import Server, until
from harness.wire import Job, Session, message

TAGS, INPUTS, LARGEST_REPLY = 50_000, 100_000, 256 << 20


def many_tags(server):
    names = [
        f"gradients/encoder.layers.{n % 500}/norm{n}" for n in np.random.default_rng(0).permutation(TAGS)
    ]
    log = TensorBoardLog(server.logdir.parent / "wide").hparams(rate=0.1)
    for step in 1, 2:
        log.append(b"".join(log.scalar_record(name, step, step) for name in names))
    log.path = log.path.parent.rename(server.logdir / "wide") / log.path.name
    loaded_runs(server, lambda runs: len(runs.get("./wide", {}).get("scalars", ())) == TAGS)
    assert len(server.get(DASHBOARD + "plugins", train_id="./wide")["plugins"]["scalar"]) == TAGS
    assert len(server.post(MINDINSIGHT + "lineagemgr/lineages")["object"]) == 1
    server.get(DASHBOARD + "single-job", train_id="./wide", plugin_name="scalar")
    log.scalars("another", {3: 0})
    loaded_runs(server, lambda runs: "another" in runs["./wide"]["scalars"])
    server.get(DASHBOARD + "train-jobs")
    log.path.unlink()
    loaded_runs(server, lambda runs: not runs)


def largest_reply(server):
    curves = {f"loss{n}": np.random.default_rng(n).random(500_000) for n in range(10)}
    Log(server.logdir / "long").curves(curves)
    loaded_runs(server, lambda runs: runs and runs["./long"]["bytes_total"] > 50 << 20)
    reply = server.request("GET", RUNS + "/csv", run="./long", tag=list(curves))
    assert reply.status == 200 and len(reply.body) > 0.95 * LARGEST_REPLY, len(reply.body)
    assert server.request("GET", RUNS + "/csv", run="./long", tag=[*curves] * 2).status != 200


def wide_node(server):
    operators = dict.fromkeys(graphs.chain(INPUTS), ())
    name, where = "Default/AddN-op0", {"graph_name": "kernel_graph_0"}
    session = Session(server)
    with Job(server) as job:
        job.attach(graphs.graph(operators | {name: list(operators)}))
        job.step = 1
        waiting = job.wait()
        session.reach("waiting")
        assert session.status("/node", node=name, limit=10_000)["input_count"] == INPUTS
        assert len(session.status("/neighbours", node=name, limit=INPUTS)["neighbours"]) == INPUTS
        session.status("/scope", node="Default")
        session.post("retrieve", mode="node", params={"name": "Default", **where})
        assert len(session.post("tensor-history", name=name, **where)["tensor_history"]) == INPUTS + 1
        base = message("TensorBase", data_type=11, shape=[2, 3], data_size=24).SerializeToString()
        job.call("SendTensorBase", *[base] * len(waiting.result().view_cmd.tensors))
        waiting = job.wait()
        session.reach("waiting")
        assert len(session.get("tensor-graphs", tensor_name=f"{name}:0", **where)["graph"]["nodes"]) > INPUTS
        assert len(waiting.result().view_cmd.tensors) > INPUTS
        for job.step in 2, 4:  # the descriptions are kept for a step, and then dropped
            waiting = job.wait()
            session.reach("waiting")
            session.go()
            waiting.result()
    until(lambda: session.status()["state"] != "waiting")


WORKLOADS = {
    f"{TAGS:,} tags": many_tags,
    f"a reply of {LARGEST_REPLY >> 20} MiB": largest_reply,
    f"a node of {INPUTS:,} inputs": wide_node,
}


def main():
    for title, workload in WORKLOADS.items():
        if sys.argv[1:] and workload.__name__ not in sys.argv:
            continue
        with TemporaryDirectory() as folder, Server(mkdtemp(dir=folder), mkdtemp(dir=folder)) as server:
            peers.touch_memory()
            workload(server)
            longest = 1000 * server.metric("stepscope_loop_longest_callback_seconds")
            print(f"{title:<28}{longest:6.1f} ms")
            print(*(f"  {line}\n" for line in server.log.splitlines() if "slow" in line), sep="", end="")


if __name__ == "__main__":
    main()
