"""The messages of proto/debugger.proto and proto/stepscope.proto."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple
from typing import NamedTuple, Union

import numpy as np

from .arrays import DATA_TYPES, Array, Statistics
from .conditions import Hit, Watchpoint
from .findings import Finding
from .protobuf import Message, double, integer, integers, nested, single, text

PROTOCOL_VERSION = "2.3.0"  # of MindSpore, whose protocol this is
CHUNK_BYTES = 3 << 20
OK, FAILED, PENDING = 0, 1, 2
VALUES, STATISTICS, BASE = 0, 1, 2  # the levels of a view
_INT32_MAX = 2**31 - 1


class TensorName(NamedTuple):
    node: str
    slot: str
    iteration: str  # "prev" for the step before
    truncate: bool


class Run(NamedTuple):
    level: str  # step, node or recheck
    node: str


class View(NamedTuple):
    tensors: list[TensorName]
    level: int


class Unwatch(NamedTuple):
    id: int


class Exit:
    pass


Command = Union[Run, View, Watchpoint, Unwatch, Exit, None]


def _watchpoint(command: Message) -> Watchpoint | Unwatch:
    if command.integer(3):
        return Unwatch(command.integer(4))
    condition = command.message(2)
    params = {param.text(1): None if param.integer(2) else param.double(3) for param in condition.messages(4)}
    watchpoint = Watchpoint(command.integer(4), condition.integer(1), params)
    for node in command.messages(1):
        name = node.text(1)
        if node.text(2) == "Parameter":
            watchpoint.parameters.setdefault(name.rpartition("/")[2], []).append(name)
        else:
            watchpoint.operators.add(name)
    return watchpoint


def command(reply: Message) -> Command:
    if reply.has(3):
        run = reply.message(3)
        return Run(run.text(1), run.text(3))
    if reply.has(4):
        return _watchpoint(reply.message(4))
    if reply.has(5):
        view = reply.message(5)
        names = [TensorName(t.text(1), t.text(2), t.text(7), bool(t.integer(8))) for t in view.messages(1)]
        return View(names, view.integer(2))
    return Exit() if reply.has(2) else None


def metadata(rank: int, step: int, node: str = "", done: bool = False) -> bytes:
    # The GPU is the backend on which the protocol can step by node.
    place = text(1, f"{rank}:0") + integer(2, step) + text(3, "GPU") + text(4, node)
    return place + integer(5, done) + integer(6, 1) + text(7, PROTOCOL_VERSION)


def heartbeat(period: int) -> bytes:
    return integer(2, period)


def chunks(graph: bytes) -> Iterator[bytes]:
    return (nested(1, graph[at : at + CHUNK_BYTES]) for at in range(0, len(graph), CHUNK_BYTES))


def tensor_values(name: TensorName, array: Array | None) -> Iterator[bytes]:
    head = text(1, name.node) + text(2, name.slot) + text(7, name.iteration) + integer(8, name.truncate)
    if array is None or not array.size:
        yield head + integer(6, True)
        return
    head += integers(4, array.values.shape) + integer(5, DATA_TYPES[array.dtype])
    content = array.content()
    for at in range(0, content.size, CHUNK_BYTES):
        last = at + CHUNK_BYTES >= content.size
        yield head + integer(6, last) + nested(3, content[at : at + CHUNK_BYTES].tobytes())


def tensor_base(array: Array | None) -> bytes:
    if array is None:
        return integer(2, 0)
    return integer(1, DATA_TYPES[array.dtype]) + integers(2, array.values.shape) + integer(3, array.size)


def tensor_summary(array: Array | None) -> bytes:
    parts = []
    if array is not None:
        for field, value in enumerate(astuple(Statistics.of(array.values)), 1):
            is_float = isinstance(value, float)
            parts.append(single(field, value) if is_float else integer(field, min(value, _INT32_MAX)))
    return nested(1, tensor_base(array)) + nested(2, b"".join(parts))


def hit(found: Hit) -> bytes:
    watchpoint, verdict = found.watchpoint, found.verdict
    condition = integer(1, watchpoint.condition)
    for name, limit in watchpoint.params.items():
        param = text(1, name) + (integer(2, True) if limit is None else double(3, limit))
        if name in verdict.measures:
            held, actual = verdict.measures[name]
            param += integer(4, held) + double(5, actual)
        condition += nested(4, param)
    tensor = text(1, found.node) + text(2, str(found.slot)) + integer(6, True)
    return (
        nested(1, tensor) + nested(2, condition) + integer(3, watchpoint.id) + integer(4, verdict.error_code)
    )


def _finding(it: Finding) -> bytes:
    fields = enumerate(it.fields().values(), 1)
    return b"".join(
        [text(at, value) if isinstance(value, str) else integer(at, value) for at, value in fields]
    )


def findings_report(findings: Iterable[Finding], stop: bool, alone: bool) -> bytes:
    return b"".join([nested(1, _finding(it)) for it in findings]) + integer(2, stop) + integer(3, alone)


def samples_report(new_series: Iterable[str], samples: Iterable[tuple[int, Sequence[float]]]) -> bytes:
    parts = [text(4, name) for name in new_series]
    for step, values in samples:
        exact = np.array(values, np.float64)
        largest = np.finfo(np.float32).max  # a finite value stays finite
        with np.errstate(all="ignore"):
            narrow = np.where(np.isfinite(exact), exact.clip(-largest, largest), exact).astype("<f4")
        parts.append(nested(5, integer(1, step) + nested(2, narrow.tobytes())))
    return b"".join(parts)
