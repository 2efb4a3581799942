"""The server's commands, and our answers to them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from typing import NamedTuple, Union

from ..graph.arrays import DATA_TYPES, Array, Statistics
from ..transport.schema import Decoded, encode
from ..transport.sender import CHUNK_BYTES
from .conditions import Hit, Watchpoint

VALUES, STATISTICS, BASE = 0, 1, 2  # the levels of a view
_INT32_MAX = 2**31 - 1


class TensorName(NamedTuple):
    node_name: str
    slot: str
    iter: str  # "prev" for the step before
    truncate: bool


class Run(NamedTuple):
    level: str  # step, node or recheck
    node: str
    sets_free: bool  # do not ask again until a stop is wanted
    skips: bool  # drop this step's update


class View(NamedTuple):
    tensors: list[TensorName]
    level: int


class Unwatch(NamedTuple):
    id: int


class Exit:
    pass


Command = Union[Run, View, Watchpoint, Unwatch, Exit, None]


def _watchpoint(command: Decoded) -> Watchpoint | Unwatch:
    if command["delete"]:
        return Unwatch(command["id"])
    condition = command["watch_condition"]
    params = {param["name"]: None if param["disabled"] else param["value"] for param in condition["params"]}
    watchpoint = Watchpoint(command["id"], condition["condition"], params)
    for node in command["watch_nodes"]:
        name = node["node_name"]
        if node["node_type"] == "Parameter":
            watchpoint.parameters.setdefault(name.rpartition("/")[2], []).append(name)
        else:
            watchpoint.operators.add(name)
    return watchpoint


def command(reply: Decoded) -> Command:
    if "run_cmd" in reply:
        run = reply["run_cmd"]
        return Run(run["run_level"], run["node_name"], run["run_steps"] < 0, bool(run["skips"]))
    if "set_cmd" in reply:
        return _watchpoint(reply["set_cmd"])
    if "view_cmd" in reply:
        view = reply["view_cmd"]
        names = [TensorName(*(tensor[field] for field in TensorName._fields)) for tensor in view["tensors"]]
        return View(names, view["level"])
    return Exit() if "exit" in reply else None


def tensor_values(name: TensorName, array: Array | None) -> Iterator[bytes]:
    if array is None or not array.size:
        yield encode("TensorProto", **name._asdict(), finished=True)
        return
    head = encode("TensorProto", **name._asdict(), dims=array.values.shape, data_type=DATA_TYPES[array.dtype])
    content = array.content()
    for at in range(0, content.size, CHUNK_BYTES):
        piece = content[at : at + CHUNK_BYTES].tobytes()
        yield head + encode("TensorProto", finished=at + CHUNK_BYTES >= content.size, tensor_content=piece)


def tensor_base(array: Array | None) -> bytes:
    if array is None:
        return encode("TensorBase", shape=[0])
    return encode(
        "TensorBase", data_type=DATA_TYPES[array.dtype], shape=array.values.shape, data_size=array.size
    )


def tensor_summary(array: Array | None) -> bytes:
    measured = {} if array is None else asdict(Statistics.of(array.values))
    statistics = {
        name: min(value, _INT32_MAX) if "count" in name else value for name, value in measured.items()
    }
    return encode("TensorSummary", tensor_base=tensor_base(array), statistics=statistics)


def hit(found: Hit) -> bytes:
    watchpoint, verdict, params = found.watchpoint, found.verdict, []
    for name, limit in watchpoint.params.items():
        held, actual = verdict.measures.get(name, (None, None))
        params.append(
            {"name": name, "disabled": limit is None, "value": limit, "hit": held, "actual_value": actual}
        )
    return encode(
        "WatchpointHit",
        tensor={"node_name": found.node, "slot": str(found.slot), "finished": True},
        watch_condition={"condition": watchpoint.condition, "params": params},
        id=watchpoint.id,
        error_code=verdict.error_code,
    )
