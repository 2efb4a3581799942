"""What only a dump or a MindSpore graph has: gaps, control edges, several graphs, and size."""

import numpy as np
import pytest

from harness import graphs, sample_dump
from harness.dumps import Dump
from harness.server import until

NAN = [np.nan]


@pytest.fixture
def open_at(server):
    def open_dump(step):
        sessions = "/v1/mindinsight/debugger/sessions"
        session = server.post(sessions, {"session_type": "OFFLINE", "dump_dir": "./dump"})
        until(lambda: server.get(f"/api/v1/sessions/{session}")["state"] == "waiting")
        server.post(f"{sessions}/{session}/control", {"mode": "reset", "steps": step})
        return lambda path, **query: server.get(f"/api/v1/sessions/{session}{path}", **query)

    return open_dump


def test_graphs_ranks_slots_and_control_edges(open_at, logdir):
    sample_dump.write(logdir / "dump")
    get = open_at(sample_dump.BAD_STEP)
    scope = get("/scope", node="Default")
    assert [scope["children"]["name"][index] for index in scope["control_edges"]] == ["norm", "act"]
    assert get("/node", node="Sum-op9")["graph_name"] == "kernel_graph_1"
    assert get("/scope", graph="kernel_graph_1", node="Default")["children"]["name"] == ["eval"]
    assert get("/completions", prefix="D")["completions"] == ["Default/"]
    assert get("/tensor/values", tensor="Split-op7:1", rank=1)["values"] == [["NaN"] * 3]
    assert get("/node", node="Split-op7")["source"]["file"] == "net.py"
    assert get("/node", node="Cast-op5", statistics=True)["slots"][0]["status"] == "missing"


@pytest.mark.parametrize(
    ("before", "now", "end", "last"),
    [
        ({"fc.weight": [1]}, {"inputs0": [1], "fc.weight": NAN}, "origin", graphs.MATMUL),
        ({"fc.weight": NAN}, {"inputs0": [1], "fc.weight": NAN}, "parameter", graphs.WEIGHT),
        (
            {"fc.weight": [1], "inputs0": [1]},
            {"inputs0": NAN, "fc.weight": [1]},
            "parameter",
            "Default/fc/inputs0",
        ),
        ({"fc.weight": [1]}, {"fc.weight": [1]}, "unknown", graphs.MATMUL),
    ],
    ids=["spoilt by this step's update", "spoilt before", "a bad input", "an input was not dumped"],
)
def test_a_trace_knows_that_a_dump_holds_updated_weights(open_at, logdir, before, now, end, last):
    Dump(logdir / "dump").save(1, before).save(2, {**now, graphs.MATMUL: NAN, graphs.GRADIENT: NAN})
    trace = open_at(2)("/trace", node=graphs.GRADIENT)
    assert (trace["end"], trace["path"][1]["name"], trace["path"][-1]["name"]) == (end, graphs.RELU, last)


def test_our_own_dumps_hold_weights_as_they_were_used(open_at, logdir):
    dump = Dump(logdir / "dump").save(1, {"fc.weight": [1]})
    dump.save(2, {"inputs0": [1], "fc.weight": NAN, graphs.MATMUL: NAN})
    dump.write(".dump_metadata/stepscope.json", '{"version": 1, "findings": []}')
    assert open_at(2)("/trace", node=graphs.MATMUL)["end"] == "parameter"


def test_a_long_chain_ends_a_trace_and_a_tree_at_their_limits(open_at, logdir):
    chain = graphs.chain(10_100)
    *_, last = chain
    Dump(logdir / "dump", chain).save(1, {last: NAN})
    get = open_at(1)
    trace = get("/trace", node=last)
    assert (trace["end"], len(trace["path"])) == ("limit", 10_001)
    tree = get("/neighbours", node=last, depth=1_000_000)
    assert (tree["truncated"], tree["neighbours"][-1]["depth"]) == (True, 10_000)
