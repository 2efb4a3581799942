"""The routes that read a live job's graph."""

import inspect
from pathlib import Path

import numpy as np
import pytest

from harness.paused import paused


def one_step(job, step):
    w = job.parameter("fc.weight", np.ones((2, 3), np.float32))
    job.parameter("moments.fc.weight", np.zeros(1))
    job.parameter("broken.bias", np.array([np.nan]))
    x = job.tensor("data/x", np.array([[1, -1], [0, 0]], np.float32))
    y = job.tensor("net/fc/MatMul", x @ w, x, w)
    log = job.tensor("net/Log", np.log(y), y)
    root = job.tensor("net/Sqrt", np.sqrt(y - 1), y)
    total = job.tensor("net/head/Add", log + root, log, root)
    job.tensor("net/head/Sum", total.sum(), total)
    job.tensor("other/Add", np.array([np.nan]), "broken.bias", "moments.fc.weight")
    job.tensor("other/é/Cast", y.astype(np.int32), y, w)
    job.tensor("other/è/Cast", step, y)


def line_of(text):
    lines, first = inspect.getsourcelines(one_step)
    return first + next(i for i, line in enumerate(lines) if text in line)


@pytest.fixture(scope="module")
def job(shared_server):
    with paused(shared_server, one_step) as job:
        job.driver.watch("tensor_overflow")
        job.step()
        yield job


def names(nodes):
    return [node["name"] for node in nodes]


def test_leaves_come_in_the_order_of_execution(job):
    reply = job.get("/nodes", limit=4, offset=1)
    assert reply["total"] == 13
    assert names(reply["nodes"]) == ["net/fc/fc.weight", "net/fc/MatMul", "net/Log", "net/Sqrt"]
    assert reply["nodes"][2] == {
        "graph_name": "kernel_graph_0",
        "name": "net/Log",
        "full_name": "net/Log",
        "type": "Log",
        "kind": "operator",
        "position": 2,
        "hits": 1,
        "source": {
            "file": __file__,
            "line": line_of("net/Log"),
            "code": 'log = job.tensor("net/Log", np.log(y), y)',
        },
        "slots": [{"dtype": "float32", "shape": [2, 3]}],
    }


@pytest.mark.parametrize(
    ("tests", "expected"),
    [
        ({"q": "HEAD/"}, ["net/head/Add", "net/head/Sum"]),
        ({"name_regex": "^net/[A-Z]"}, ["net/Log", "net/Sqrt"]),
        ({"type_regex": "Add", "exclude_regex": "^net"}, ["other/Add"]),
        ({"dtype_regex": "int32"}, ["other/é/Cast"]),
        ({"category": "weight", "q": "/fc.w"}, ["net/fc/fc.weight", "other/é/fc.weight"]),
        ({"category": "weight", "q": "/fc.w", "distinct": True}, ["net/fc/fc.weight"]),
        ({"scope": "fc"}, ["net/fc/fc.weight", "net/fc/MatMul"]),
        ({"file": "test_graphs.py", "line": line_of("net/Sqrt")}, ["net/Sqrt"]),
        ({"hit": True, "scope": "other"}, ["other/broken.bias", "other/Add"]),
        ({"watchpoint": 1, "scope": "head"}, ["net/head/Add", "net/head/Sum"]),
        ({"watchpoint": 2}, []),
    ],
)
def test_each_test_narrows_the_leaves(job, tests, expected):
    assert names(job.get("/nodes", brief=True, **tests)["nodes"]) == expected


def test_a_search_that_finds_nothing_suggests_names(job):
    assert job.get("/nodes", q="MatMlu") == {"nodes": [], "total": 0, "nearest": ["net/fc/MatMul"]}


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("Log", "net/Log"),
        ("head/Add:0", "net/head/Add"),
        ("net/head/", "net/head"),
        ("bias", "other/broken.bias"),
    ],
)
def test_a_tail_is_enough(job, typed, name):
    assert job.get("/node", node=typed)["name"] == name


def test_a_whole_segment_outranks_its_end_and_copies_are_one(job):
    assert job.get("/node", node="fc.weight")["name"].endswith("/fc.weight")


@pytest.mark.parametrize(
    ("path", "query", "code", "words"),
    [
        ("/node", {"node": "Add"}, "AMBIGUOUS_NAME", "net/head/Add, other/Add"),
        ("/node", {"node": "og"}, "NO_SUCH_NODE", "nearest: net/Log"),
        ("/scope", {"node": "net/haed"}, "NO_SUCH_NODE", "nearest: net/head"),
        ("/source", {"file": "test_graph.py"}, "NO_SUCH_NODE", "test_graphs.py"),
        ("/nodes", {"name_regex": "("}, "50540002", "not a regular expression"),
        ("/nodes", {"name_regex": r"(.?){40}(?!.)\d"}, "5054000C", "backtracks"),
        ("/nodes", {"category": "bias"}, "50540002", "activation, not 'bias'"),
        ("/trace", {"node": "net"}, "50540002", "is a scope"),
    ],
)
def test_a_refusal_names_its_cause(job, path, query, code, words):
    refusal = job.refusal(path, **query)
    assert refusal[1] == code
    assert words in refusal[2]


@pytest.mark.parametrize(
    ("prefix", "common", "completions"),
    [
        ("", "", {"data/", "net/", "other/"}),
        ("n", "net/", {"net/"}),
        ("net/", "net/", {"net/Log", "net/Sqrt", "net/fc/", "net/head/"}),
        ("head/", "head/", {"head/Add", "head/Sum"}),
        ("fc", "fc", {"fc/", "fc.weight"}),
        ("Mat", "MatMul", {"MatMul"}),
        ("zebra", "zebra", set()),
    ],
)
def test_names_complete_one_scope_at_a_time(job, prefix, common, completions):
    reply = job.get("/completions", prefix=prefix)
    assert (reply["common"], set(reply["completions"]), reply["total"]) == (
        common,
        completions,
        len(completions),
    )


def edges_of(scope, children):
    return {(children[a], children[b]) for a, b in zip(scope["edges"][::2], scope["edges"][1::2])}


def test_a_scope_joins_its_children(job):
    scope = job.get("/scope", node="net")
    rows = {row[0]: row[1:] for row in zip(*scope["children"].values())}
    assert rows["Log"] == ("Log", "operator", 0, 1, 1, "float32", [2, 3], 2)
    assert rows["head"] == ("name_scope", "scope", 2, 2, 2, None, None, 4)
    inner = job.get("/scope", node="net/fc")["children"]
    assert dict(zip(inner["name"], inner["position"])) == {"MatMul": 1, "fc.weight": None}
    expected = {("fc", "Log"), ("fc", "Sqrt"), ("Log", "head"), ("Sqrt", "head")}
    assert edges_of(scope, list(rows)) == expected
    pages = [job.get("/scope", node="net", offset=at, limit=1) for at in range(5)]
    assert [name for page in pages for name in page["children"]["name"]] == list(rows)
    assert [index for page in pages for index in page["edges"]] == scope["edges"]
    top = job.get("/scope")
    assert edges_of(top, top["children"]["name"]) == {("data", "net"), ("net", "other")}


def test_a_node_has_statistics_of_itself_and_its_inputs(job):
    node = job.get("/node", node="head/Add", statistics=True)
    assert (node["step"], names(node["inputs"]), names(node["outputs"])) == (
        2,
        ["net/Log", "net/Sqrt"],
        ["net/head/Sum"],
    )
    counts = [
        (each["slots"][0]["statistics"][k]) for each in (node, *node["inputs"]) for k in ("nan", "neg_inf")
    ]
    assert counts == [6, 0, 0, 6, 6, 0]
    assert node["stack"] == [node["source"]]
    cut = job.get("/node", node="MatMul", limit=1)
    assert (len(cut["outputs"]), cut["output_count"], "statistics" in cut["slots"][0]) == (1, 4, False)


def test_a_node_is_expanded_once(job):
    def tree(**query):
        reply = job.get("/neighbours", **query)
        rows = [
            (n["depth"], n["type"], "repeated" * n["repeated"] + "cut" * n["cut"])
            for n in reply["neighbours"]
        ]
        return rows, reply["truncated"]

    rows = [(1, "Log", ""), (2, "MatMul", ""), (3, "x", ""), (3, "Parameter", ""), (1, "Sqrt", "")]
    assert tree(node="head/Add", depth=9) == ([*rows, (2, "MatMul", "repeated")], False)
    assert tree(node="head/Add", depth=9, limit=5) == (rows, True)
    assert tree(node="Log", side="outputs") == ([(1, "Add", "cut")], False)


def test_sources_come_from_the_graph(job):
    counts = {"library": False, "lines": 9, "nodes": 9, "tensors": 9}
    assert job.get("/sources") == {"files": [{"file": __file__, **counts}]}
    assert job.get("/sources", name_regex="head")["files"][0]["nodes"] == 2
    assert job.get("/sources", path_regex="nowhere") == {"files": []}
    reply = job.get("/source", file=Path(__file__).name, name_regex="^net", **{"from": line_of("head/Add")})
    assert [(line["line"], line["total"], names(line["nodes"])) for line in reply["lines"]] == [
        (line_of(name), 1, [name]) for name in ("net/head/Add", "net/head/Sum")
    ]


@pytest.mark.parametrize(
    ("start", "end", "path"),
    [
        ("Sum", "origin", ["net/head/Sum", "net/head/Add", "net/Sqrt"]),
        ("Log", "origin", ["net/Log"]),
        ("other/Add", "parameter", ["other/Add", "other/broken.bias"]),
        ("MatMul", "finite", ["net/fc/MatMul"]),
    ],
)
def test_a_trace_prefers_nan_to_infinity(job, start, end, path):
    reply = job.get("/trace", node=start)
    assert (reply["step"], reply["end"], names(reply["path"])) == (2, end, path)
    if end == "origin":
        assert [each["slots"][0]["statistics"]["zero"] for each in reply["path"][-1]["inputs"]] == [6]
