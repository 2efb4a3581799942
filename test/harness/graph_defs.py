"""Graphs in TensorBoard's event files, from its own protobuf classes and from PyTorch's writer."""

import warnings

from tensorboard.compat.proto.attr_value_pb2 import AttrValue
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.node_def_pb2 import NodeDef
from tensorboard.compat.proto.tensor_shape_pb2 import TensorShapeProto

from harness.logs import EPOCH, TensorBoardLog, record


def shape(*sizes):
    return TensorShapeProto(dim=[TensorShapeProto.Dim(size=size) for size in sizes])


def listed(**elements):
    return AttrValue(list=AttrValue.ListValue(**elements))


def node(name, op="Op", *inputs, device="", **attributes):
    return NodeDef(name=name, op=op, input=inputs, device=device, attr=attributes)


def graph_def(*nodes):
    return GraphDef(node=nodes).SerializeToString()


def log_event(folder, start=EPOCH, **fields):
    return TensorBoardLog(folder, start).append(record(Event(**fields).SerializeToString()))


def log_model(folder, model, example):
    from torch.utils.tensorboard import SummaryWriter

    with warnings.catch_warnings(), SummaryWriter(folder) as writer:
        warnings.simplefilter("ignore")  # tracing is deprecated, and wary of every `if`
        writer.add_graph(model, example)
