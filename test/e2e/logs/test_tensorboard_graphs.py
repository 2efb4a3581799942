"""The GraphDef of an event file, as PyTorch and TensorFlow write it and as nobody should."""

import json

import pytest
from tensorboard.compat.proto import types_pb2 as types
from tensorboard.compat.proto.attr_value_pb2 import AttrValue, NameAttrList
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef
from tensorboard.compat.proto.tensor_pb2 import TensorProto
from tensorboard.compat.proto.tensor_shape_pb2 import TensorShapeProto

from harness.graph_defs import graph_def, listed, log_event, log_model, node, shape
from harness.logs import DASHBOARD, EPOCH, RUNS, SummaryLog, TensorBoardLog, loaded_runs, points_of
from stepscope.transport.protobuf import integer, nested, text


def children(server, scope="", **query):
    nodes = server.get(RUNS + "/graph", run="./run", name=scope, **query)["nodes"]
    by_name = {each["name"]: each for each in nodes}
    assert len(by_name) == len(nodes)
    return by_name


def leaves(server, scope=""):
    found = {}
    for name, each in children(server, scope).items():
        found |= leaves(server, name) if each["subnode_count"] else {name: each}
    return found


def only(nodes, op):
    [found] = [each for each in nodes.values() if each["type"] == op]
    return found


@pytest.fixture
def serve(start_server):
    def start(*flags):
        server = start_server(*flags)
        return server, loaded_runs(server)["./run"]

    return start


@pytest.fixture
def show(serve, logdir):
    """The leaves of a graph of these nodes."""

    def log_and_read(*nodes):
        log_event(logdir / "run", graph_def=graph_def(*nodes))
        return leaves(serve()[0])

    return log_and_read


@pytest.mark.client
def test_a_resnet_is_its_modules_and_their_weights(serve, logdir):
    import torch
    from torchvision.models import resnet18

    model = resnet18()
    log_model(logdir / "run", model, torch.rand(1, 3, 32, 32))
    server, _ = serve()
    modules = [name for name, each in children(server, "ResNet").items() if each["subnode_count"]]
    assert modules == [f"ResNet/{type(module).__name__}[{name}]" for name, module in model.named_children()]

    nodes = leaves(server)
    weights = [each for each in nodes.values() if each["type"] == "prim::GetAttr"]
    assert len(weights) == sum("num_batches" not in name for name in model.state_dict())
    assert not {"prim::Constant", "prim::ListConstruct"} & {each["type"] for each in nodes.values()}

    first = children(server, "ResNet/Conv2d[conv1]")
    weight, convolution = only(first, "prim::GetAttr"), only(first, "aten::_convolution")
    [image] = children(server, "input")
    assert len(first) == 2 and convolution["name"].endswith(" (_convolution)")
    assert list(convolution["input"]) == [image, weight["name"]]
    assert ", None, [2, 2], [3, 3], [1, 1], " in convolution["attr"]["called with"]
    assert [edge["shape"] for edge in convolution["output"].values()] == [[[1, 64, 16, 16]]]

    [match] = server.get(RUNS + "/graph/search", run="./run", search="(LINEAR)")["nodes"]
    assert match["nodes"][0]["name"] == "ResNet/Linear[fc]"


@pytest.mark.client
def test_a_transformer_is_connected_from_end_to_end(serve, logdir):
    import torch
    from torch import nn

    model = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 16), 2, enable_nested_tensor=False)
    log_model(logdir / "run", model, torch.rand(5, 2, 8))
    server, _ = serve()
    # The weights are logged under a ModuleList in which nothing runs.
    layers = [f"TransformerEncoder/TransformerEncoderLayer[{index}]" for index in range(2)]
    assert list(children(server, "TransformerEncoder")) == layers

    nodes, upstream, waiting = leaves(server), set(), list(children(server, "output"))
    while waiting:
        if (name := waiting.pop()) not in upstream:
            upstream.add(name)
            waiting += nodes[name]["input"]
    reached = [nodes[name]["type"] for name in upstream]
    assert reached.count("prim::GetAttr") == len(model.state_dict())
    assert "input/src" in upstream and "aten::size" in reached
    assert not {"aten::Int", "prim::NumToTensor"} & set(reached)


def test_an_older_trace_loses_its_modules_and_keeps_long_constants(show):
    def traced(name, op, *inputs, attr="{}"):
        return node(name, op, *inputs, attr=AttrValue(s=attr.encode()))

    long = "{ value : tensor([" + "1., " * 50 + "])}"
    nodes = show(
        traced("input/self", "IO Node"),
        traced("Net/1", "prim::GetAttr", "input/self", attr="{ name :  fc }"),
        traced("Net/2", "prim::GetAttr", "Net/1", attr="{ name :  bias }"),
        traced("Net/3", "prim::Constant", attr="{ value : 2}"),
        traced("Net/4", "prim::Constant", attr=long),
        traced("Net/Linear[fc]/5", "aten::add", "Net/2", "Net/4", "Net/3"),
    )
    bias, constant, add = "Net/Linear[fc]/2 (bias)", "Net/4 (Constant)", "Net/Linear[fc]/5 (add)"
    assert set(nodes) == {bias, constant, add}
    assert list(nodes[add]["input"]) == [bias, constant]
    assert nodes[add]["attr"] == {"called with": "%2, %4, 2", "logged as": "Net/Linear[fc]/5"}
    assert nodes[constant]["attr"]["attr"] == long


def test_edges_have_kinds_shapes_and_types(show):
    nodes = show(
        node(
            "x",
            "Placeholder",
            dtype=AttrValue(type=types.DT_HALF),
            _output_shapes=listed(shape=[shape(-1, 3)]),
        ),
        node("any", "Placeholder", _output_shapes=listed(shape=[TensorShapeProto(unknown_rank=True)])),
        node(
            "next",
            "IteratorGetNext",
            output_types=listed(type=[types.DT_FLOAT, types.DT_INT64]),
            _output_shapes=listed(shape=[shape(8), shape()]),
        ),
        node("equal", "Equal", T=AttrValue(type=types.DT_FLOAT), _output_shapes=listed(shape=[shape(8)])),
        node("init", "NoOp"),
        node("y", "Add", "x:0", "any", "next:1", "equal", "gone", "^init", "^x", device="/gpu:0"),
    )
    edges = {name: (e["edge_type"], e["shape"], e["data_type"]) for name, e in nodes["y"]["input"].items()}
    assert edges == {
        "x": ("data", [[-1, 3]], "DT_TENSOR[DT_FLOAT16]"),
        "any": ("data", [[-2]], "DT_TENSOR[DT_UNDEFINED]"),
        "next": ("data", [[8], []], "DT_TUPLE['DT_TENSOR[DT_FLOAT32]', 'DT_TENSOR[DT_INT64]']"),
        "equal": ("data", [[8]], "DT_TENSOR[DT_UNDEFINED]"),
        "init": ("control", [], "DT_UNDEFINED"),
    }
    assert nodes["y"]["attr"] == {
        "called with": "x:0, any, next:1, equal, gone, ^init, ^x",
        "placed on": "/gpu:0",
    }


def test_attributes_are_text(show):
    def tensor(dtype, sizes, **content):
        return AttrValue(tensor=TensorProto(dtype=dtype, tensor_shape=shape(*sizes), **content))

    cases = [
        (AttrValue(s="SAME é".encode()), "SAME é"),
        (AttrValue(s=b"\x00\xff"), r"\x00\xff"),
        (AttrValue(s="é".encode() * 5000), "é" * 510 + "…"),
        (AttrValue(i=-(2**63)), str(-(2**63))),
        (AttrValue(f=0.001), "0.001"),
        (AttrValue(b=False), "false"),
        (AttrValue(type=types.DT_FLOAT_REF), "float32_ref"),
        (AttrValue(type=types.DT_INT4), f"type {types.DT_INT4}"),
        (AttrValue(shape=shape(-1, 2)), "[-1, 2]"),
        (AttrValue(func=NameAttrList(name="body")), "body"),
        (AttrValue(placeholder="T"), "T"),
        (AttrValue(), ""),
        (listed(), "[]"),
        (listed(s=[b"a", b""]), '["a", ""]'),
        (listed(f=[0.5, 2]), "[0.5, 2]"),
        (listed(func=[NameAttrList(name="f"), NameAttrList(name="g")]), "[f, g]"),
        (listed(i=range(5000)), "[" + ", ".join(map(str, range(64))) + " …"),
        (tensor(types.DT_INT32, [2], tensor_content=b"\2\0\0\0\7\0\0\0"), "int32[2] 2, 7"),
        (tensor(types.DT_FLOAT, [], float_val=[0.1]), "float32[] 0.1"),
        (tensor(types.DT_STRING, [1], string_val=[b"tag"]), 'string[1] "tag"'),
        (tensor(types.DT_STRING, [5000], string_val=[b"word"] * 5000), "string[5000]"),
    ]
    nodes = show(node("n", **{f"a{index}": value for index, (value, _) in enumerate(cases)}))
    assert nodes["n"]["attr"] == {f"a{index}": shown for index, (_, shown) in enumerate(cases)}


@pytest.mark.parametrize(
    ("logged", "shown"),
    [
        ([("a",), ("a/b", "a"), ("c", "a")], {"a/(a)": [], "a/b": ["a/(a)"], "c": ["a/(a)"]}),
        ([("a",), ("a/(a)", "a")], {"a/((a))": [], "a/(a)": ["a/((a))"]}),
        ([("a",), ("a", "a"), ("b", "a")], {"a": [], "a #1": ["a"], "b": ["a"]}),
        ([("a", "b"), ("b", "a"), ("c", "c")], {"a": ["b"], "b": ["a"], "c": ["c"]}),
        ([("/a//b/",), ("", "/a//b/")], {"a/b": [], "(unnamed)": ["a/b"]}),
        ([("a",), ("a:1",), ("b", "a:1"), ("c", "a:2")], {"a": [], "a:1": [], "b": ["a:1"], "c": ["a"]}),
        (
            [("x/top",), ("y/top",), ("s[:image]", "x/top")],
            {"x/top": [], "y/top": [], "s[:image]": ["x/top"]},
        ),
        ([('<b>/"q"',), ("<i>", '<b>/"q"')], {'<b>/"q"': [], "<i>": ['<b>/"q"']}),
    ],
    ids=["scope", "brackets", "twice", "cycles", "empty", "colon", "like-mindspore", "markup"],
)
def test_every_node_gets_a_name_and_keeps_its_edges(show, logged, shown):
    nodes = show(*(node(name, "Op", *inputs) for name, *inputs in logged))
    assert {name: list(each["input"]) for name, each in nodes.items()} == shown


def test_cycles_of_clutter_stay_nodes(show):
    nodes = show(node("a", "aten::Int", "a"), node("b", "prim::ListConstruct", "b"))
    assert all(list(each["input"]) == [name] for name, each in nodes.items()) and len(nodes) == 2


def test_a_graph_too_large_for_one_turn_is_whole(show):
    names = [f"block{index // 10}/n{index}" for index in range(3000)]
    nodes = show(node(names[0]), *(node(name, "Op", before) for before, name in zip(names, names[1:])))
    assert [list(nodes[name]["input"]) for name in names[1:]] == [[name] for name in names[:-1]]


def test_the_last_graph_is_shown_as_it_comes(serve, logdir):
    log_event(logdir / "run", graph_def=graph_def(node("old")))
    server, run = serve()
    assert list(children(server)) == ["old"] and run["tags"]["optimized_graph"] == []
    meta = MetaGraphDef(graph_def=GraphDef(node=[node("new")]))
    name = log_event(logdir / "run", EPOCH + 1, meta_graph_def=meta.SerializeToString()).path.name
    loaded_runs(server, lambda runs: runs["./run"]["tags"]["graph"] == [name])
    assert list(children(server)) == ["new"]


def test_mindinsights_routes_have_only_mindspores_graph(serve, logdir):
    theirs = SummaryLog(logdir / "run").chain([("Default", "ReLU")]).path.name
    imported = log_event(logdir / "run", EPOCH + 1, graph_def=graph_def(node("<b>"))).path.name
    server, run = serve()
    assert run["tags"]["graph"] == [theirs, imported]
    assert [list(children(server, tag=tag)) for tag in run["tags"]["graph"]] == [["Default"], ["<b>"]]
    [job] = server.get(DASHBOARD + "single-job", train_id="./run", plugin_name="graph")["train_jobs"]
    assert job["tags"] == [theirs]
    assert (
        server.request("GET", DASHBOARD + "graphs/nodes", train_id="./run", tag=imported).code == "5054500C"
    )


def with_attribute(value):
    return nested(1, text(1, "n") + nested(5, text(1, "a") + nested(2, value)))


@pytest.mark.parametrize(
    "damaged",
    [
        graph_def(node("n"))[:-1],
        integer(1, 5),
        nested(1, integer(1, 5)),
        nested(1, nested(5, b"\x0a\x7f")),
        with_attribute(b"\x12\x7f"),
        with_attribute(nested(1, nested(3, b"\x80"))),
        with_attribute(nested(7, nested(2, b"\x08"))),
    ],
    ids=["cut", "node", "name", "entry", "value", "list", "shape"],
)
def test_a_damaged_graph_is_reported_and_costs_nothing_else(serve, logdir, damaged):
    log_event(logdir / "run", graph_def=graph_def(node("sound")) + damaged).scalars("loss", {1: 0.5})
    server, run = serve()
    assert [fault["reason"] for fault in run["damage"]] == ["its graph does not decode"]
    assert run["tags"]["graph"] == [] and points_of(server, "./run", "loss") == {1: 0.5}
    assert "the graph is damaged" in server.log


def test_a_damaged_meta_graph_leaves_the_graph_before_it(serve, logdir):
    log_event(logdir / "run", graph_def=graph_def(node("sound")))
    log_event(logdir / "run", meta_graph_def=b"\x12\x7f")
    server, run = serve()
    assert len(run["damage"]) == 1 and list(children(server)) == ["sound"]


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ([node("n")] * 101, "over 100 nodes"),
        ([node("n" * 4097)], "a name of over 4096 bytes"),
        ([node("s/" * 101 + "n")], "over 100 segments"),
        ([node("n", "Op", *"n" * 100_001)], "over 100000 inputs"),
        ([node("n", **{f"a{index}": AttrValue() for index in range(257)})], "over 256 attributes"),
    ],
    ids=["nodes", "name", "depth", "inputs", "attributes"],
)
def test_a_graph_past_a_limit_is_refused(serve, logdir, nodes, cause):
    log_event(logdir / "run", graph_def=graph_def(*nodes))
    server, run = serve("--max-graph-node-size", "100")
    assert run["tags"]["graph"] == [] and cause in server.log


def test_the_layers_of_a_keras_model(serve, logdir):
    def layer(kind, name, *inputs, **config):
        tensors = [
            {"class_name": "__keras_tensor__", "config": {"keras_history": [each, 0, 0]}} for each in inputs
        ]
        return {
            "class_name": kind,
            "name": name,
            "config": {"name": name, **config},
            "inbound_nodes": [{"args": [tensors]}],
        }

    stack = [
        layer("Dense", "wide", units=8, kernel_initializer={"class_name": "Zeros"}),
        layer("Dropout", "drop"),
    ]
    layers = [
        layer("InputLayer", "x"),
        layer("Sequential", "encoder", "x", layers=stack),
        layer("Add", "sum", "x", "encoder"),
    ]
    model = {"class_name": "Functional", "config": {"layers": layers, "output_layers": ["sum", 0, 0]}}
    TensorBoardLog(logdir / "run/train").tensor(
        "keras", 0, "graph_keras_model", integer(1, 7) + text(8, json.dumps(model))
    )
    TensorBoardLog(logdir / "run/validation")
    server, _ = serve()
    nodes = leaves(server)
    assert {name: sorted(each["input"]) for name, each in nodes.items()} == {
        "x": [],
        "encoder/wide": ["x"],
        "encoder/drop": ["encoder/wide"],
        "encoder/(encoder)": ["encoder/drop"],
        "sum": ["encoder/(encoder)", "x"],
    }
    assert all(word in json.dumps(only(nodes, "Dense")["attr"]) for word in ("units", "Zeros"))
