"""The library's own encoding, read by real protobuf from the project's .proto files."""

import json
import math
import shutil
import subprocess

import numpy as np
import pytest
from google.protobuf import descriptor_pb2, message_factory

from harness.server import ROOT
from stepscope import Finding, Level
from stepscope.debugger import messages
from stepscope.debugger.conditions import Hit, Verdict, Watchpoint
from stepscope.graph.arrays import Array
from stepscope.transport import schema, sender
from stepscope.transport.outbox import Outbox
from stepscope.transport.protobuf import Message

NAME = messages.TensorName("a/é", "1", "prev", True)


@pytest.fixture(scope="module")
def types(tmp_path_factory):
    out = tmp_path_factory.mktemp("proto") / "set.pb"
    protoc = shutil.which("protoc") or "protoc-c"
    subprocess.run([protoc, "-o", out, "debugger.proto", "stepscope.proto"], cwd=ROOT / "proto", check=True)
    return message_factory.GetMessages(descriptor_pb2.FileDescriptorSet.FromString(out.read_bytes()).file)


def test_the_schema_is_that_of_protoc(types):
    expected = {
        kind.DESCRIPTOR.name: {field.name: field.number for field in kind.DESCRIPTOR.fields}
        for kind in types.values()
    }
    read = {
        name: {key: field.number for key, field in fields.items()}
        for name, fields in schema._messages().items()
    }
    assert expected.items() <= read.items()


def test_metadata(types):
    got = types["debugger.Metadata"].FromString(sender.metadata(3, 70_000, "a/b", done=True))
    assert (got.device_name, got.cur_step, got.cur_node, got.training_done) == ("3:0", 70_000, "a/b", True)


def test_a_large_tensor_is_cut_into_chunks(types):
    values = np.arange(1_000_000, dtype="float64").reshape(1000, -1)
    got = [
        types["debugger.TensorProto"].FromString(m) for m in messages.tensor_values(NAME, Array.of(values))
    ]
    assert [chunk.finished for chunk in got] == [False, False, True]
    assert b"".join(chunk.tensor_content for chunk in got) == values.tobytes()
    assert {(c.node_name, c.slot, c.iter, c.truncate, tuple(c.dims), c.data_type) for c in got} == {
        (*NAME, (1000, 1000), 12)
    }


def test_statistics(types):
    array = Array.of([1e300, -2, 0, math.nan])
    got = types["debugger.TensorSummary"].FromString(messages.tensor_summary(array))
    assert (list(got.tensor_base.shape), got.tensor_base.data_size) == ([4], 32)
    assert (got.statistics.max_value, got.statistics.min_value) == (math.inf, -2)
    assert (got.statistics.count, got.statistics.nan_count, got.statistics.zero_count) == (4, 1, 1)


def test_hit(types):
    watchpoint = Watchpoint(9, 15, {"mean_gt": None, "max_gt": 0.1})
    hit = Hit(watchpoint, "a/b", 2, Verdict(True, 0, {"max_gt": (True, 0.5)}))
    got = types["debugger.WatchpointHit"].FromString(messages.hit(hit))
    assert (got.id, got.tensor.node_name, got.tensor.slot, got.watch_condition.condition) == (
        9,
        "a/b",
        "2",
        15,
    )
    params = [(p.name, p.disabled, p.value, p.hit, p.actual_value) for p in got.watch_condition.params]
    assert params == [("mean_gt", True, 0, False, 0), ("max_gt", False, 0.1, True, 0.5)]


def test_report(types):
    finding = Finding("nan", Level.ERROR, 7, "a/b", "It broke", "Badly.", ((__file__, 4),), secondhand=True)
    finding.evidence, outbox = {"loss": math.nan}, Outbox()
    outbox.put_finding(finding.fields())
    outbox.put_sample(7, [{"x": 1e99}])
    got = types["stepscope.Report"].FromString(outbox.take_report() + schema.encode("Report", stop=True))
    assert (got.stop, got.alone, list(got.new_series), got.samples[0].step) == (True, False, ["x"], 7)
    assert np.frombuffer(got.samples[0].values, "<f4") == np.finfo("float32").max
    (it,) = got.findings
    assert it.message == "It broke, at `import math`. Badly."
    assert (it.line, it.code, it.secondhand) == (4, "import math", True)
    assert (it.level, json.loads(it.evidence), it.related) == ("error", {"loss": "NaN"}, "[]")


def test_commands(types):
    def command(**fields):
        encoded = types["debugger.EventReply"](**fields).SerializeToString()
        return messages.command(schema.Decoded("EventReply", encoded))

    assert command() is None
    assert isinstance(command(exit=True), messages.Exit)
    assert command(run_cmd={"run_level": "node", "node_name": "a"}) == ("node", "a", False, False)
    assert command(run_cmd={"run_level": "step", "run_steps": -1}).sets_free
    assert command(set_cmd={"id": 300, "delete": True}) == messages.Unwatch(300)
    tensor = {"node_name": "a/é", "slot": "1", "iter": "prev", "truncate": True}
    assert command(view_cmd={"tensors": [tensor], "level": 2}) == ([NAME], 2)
    nodes = [{"node_name": "a/b", "node_type": "Mul"}, {"node_name": "a/w", "node_type": "Parameter"}]
    params = [{"name": "max_gt", "value": -1.5}, {"name": "min_gt", "disabled": True}, {"name": "mean_gt"}]
    got = command(
        set_cmd={"id": 2, "watch_nodes": nodes, "watch_condition": {"condition": 15, "params": params}}
    )
    assert got == Watchpoint(2, 15, {"max_gt": -1.5, "min_gt": None, "mean_gt": 0}, {"a/b"}, {"w": ["a/w"]})


@pytest.mark.parametrize("data", [b"\x08", b"\x0a\x05ab", b"\x0b", b"\x08" + b"\xff" * 11, b"\x09\0\0"])
def test_damaged_bytes_are_refused(data):
    with pytest.raises(ValueError, match=r"does not end|cut short"):
        Message(data)
