"""What ran in a step, as nodes and the values between them, and its encoding as a GraphProto."""

from __future__ import annotations

import linecache
import math
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from .arrays import DATA_TYPES, wire_type
from .protobuf import integer, nested, text

GRAPH_NAME = "kernel_graph_0"
PARAMETER, INPUT = "Parameter", "Input"  # the kinds of node that nothing in the step computes
MAX_NODES = 200_000
_DT_STRING, _DT_TENSOR, _DT_TUPLE = 13, 14, 31

Frame = tuple[str, int]  # a file and a line


class Value:
    """One output of a node. `low` and `high` are its extremes, and NaN if it holds a NaN."""

    __slots__ = ("dtype", "finite", "high", "low", "node", "overwrote", "shape")

    def __init__(self, node: Node, dtype: str, shape: tuple[int, ...], low: float, high: float) -> None:
        self.node, self.dtype, self.shape, self.low, self.high = node, dtype, shape, low, high
        self.finite = -math.inf < low <= high < math.inf
        self.overwrote: Value | None = None  # what was in the same memory before, and may be in part still

    @property
    def has_nan(self) -> bool:
        return math.isnan(self.high)

    @property
    def magnitude(self) -> float:
        return max(-self.low, self.high)


class Node:
    """An operator, a parameter, or a tensor that came from outside the step."""

    __slots__ = (
        "culprits",
        "detail",
        "forward",
        "inputs",
        "literal",
        "name",
        "op",
        "outputs",
        "stack",
        "word",
    )

    def __init__(self, name: str, op: str, stack: tuple[Frame, ...] = ()) -> None:
        self.name, self.op = name, op
        self.word = op  # the framework's own name for it
        self.stack = stack  # innermost first
        self.inputs: list[Value] = []
        self.outputs: list[Value] = []
        self.forward: Node | None = None  # the operator that this is the backward of
        # Set only where an output is not finite:
        self.culprits: Sequence[Value] = ()  # the inputs that were not finite either
        self.literal = False  # the program spelled out an infinity, as for a mask
        self.detail = ""  # what it made, and what its inputs were like

    @property
    def title(self) -> str:
        return f"the backward of {self.forward.word}" if self.forward else self.word


def clean_name(name: str) -> str:
    """One segment of a node's name, without the characters that the protocol gives a meaning or refuses."""
    return re.sub(r'[<>"/:\x00-\x1f]', "_", name) or "_"


def gradient_name(parameter: str) -> str:
    return "/".join(["Gradients/Default", *filter(None, parameter.split(".")[:-1]), f"{parameter}.grad"])


def source_line(frame: Frame) -> str:
    return linecache.getline(*frame).strip()


@lru_cache(maxsize=4096)
def _encode_type(outputs: tuple[tuple[str, tuple[int, ...]], ...]) -> bytes:
    if len(outputs) != 1:
        slots = b"".join([nested(1, _encode_type((output,))) for output in outputs])
        return integer(1, _DT_TUPLE) + nested(3, slots)
    dtype, shape = outputs[0]
    sizes = b"".join([nested(1, integer(1, size)) for size in shape])
    return integer(1, _DT_TENSOR) + nested(2, integer(1, DATA_TYPES[wire_type(dtype)]) + nested(2, sizes))


@lru_cache(maxsize=4096)
def _encode_stack(stack: tuple[Frame, ...]) -> bytes:
    lines = [f"# In file {file}:{line}/{source_line((file, line)) or '?'}/" for file, line in stack]
    return text(9, "\n".join(lines)) if lines else b""


def _encode_true_type(dtype: str) -> bytes:
    return nested(5, text(1, "dtype") + nested(2, integer(1, _DT_STRING) + text(7, dtype)))


class Graph:
    """Every node met so far. None is dropped, so a watchpoint survives steps that take another branch."""

    def __init__(self) -> None:
        self.revision = 0
        self._ids: dict[str, str] = {}
        self._encoded: dict[str, bytes] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._encoded

    def clear(self) -> None:
        self._encoded.clear()
        self.revision += 1

    def update(self, nodes: Iterable[Node]) -> None:
        """Adds nodes, or replaces those of the same name."""
        for node in nodes:
            if node.name in self._encoded or len(self._encoded) < MAX_NODES:
                encoded = self._encode_node(node)
                self.revision += encoded != self._encoded.get(node.name)
                self._encoded[node.name] = encoded

    def encode(self) -> bytes:
        return text(2, GRAPH_NAME) + b"".join(self._encoded.values())

    def _id(self, node: Node) -> str:
        return node.name if node.op == PARAMETER else self._ids.setdefault(node.name, str(len(self._ids) + 1))

    def _encode_node(self, node: Node) -> bytes:
        output_type = _encode_type(tuple([(value.dtype, value.shape) for value in node.outputs]))
        if node.op == PARAMETER:
            return nested(3, text(1, node.name) + nested(2, output_type))
        parts = [nested(1, text(1, self._id(value.node))) for value in node.inputs]
        parts += text(2, self._id(node)), text(3, node.op), text(4, node.name.rpartition("/")[0])
        if node.outputs and node.outputs[0].dtype not in DATA_TYPES:
            parts.append(_encode_true_type(node.outputs[0].dtype))
        parts += nested(6, output_type), text(8, node.name), _encode_stack(node.stack)
        return nested(1, b"".join(parts))
