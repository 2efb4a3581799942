"""The graph that the server draws: every node met so far, as a GraphProto."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

from ..graph.arrays import DATA_TYPES, wire_type
from ..graph.nodes import MAX_NODES, PARAMETER, Node
from ..places import Stack, source_line
from ..transport.protobuf import integer, nested, text

GRAPH_NAME = "kernel_graph_0"
_DT_STRING, _DT_TENSOR, _DT_TUPLE = 13, 14, 31


@lru_cache(maxsize=4096)
def _encode_type(outputs: tuple[tuple[str, tuple[int, ...]], ...]) -> bytes:
    if len(outputs) != 1:
        slots = b"".join([nested(1, _encode_type((output,))) for output in outputs])
        return integer(1, _DT_TUPLE) + nested(3, slots)
    dtype, shape = outputs[0]
    sizes = b"".join([nested(1, integer(1, size)) for size in shape])
    return integer(1, _DT_TENSOR) + nested(2, integer(1, DATA_TYPES[wire_type(dtype)]) + nested(2, sizes))


@lru_cache(maxsize=4096)
def _encode_stack(stack: Stack) -> bytes:
    lines = [f"# In file {file}:{line}/{source_line((file, line)) or '?'}/" for file, line in stack]
    return text(9, "\n".join(lines)) if lines else b""


def _encode_true_type(dtype: str) -> bytes:
    return nested(5, text(1, "dtype") + nested(2, integer(1, _DT_STRING) + text(7, dtype)))


class Graph:
    """No node is dropped, so a watchpoint survives steps that take another branch."""

    def __init__(self) -> None:
        self.revision = 0
        self.operators: dict[str, str] = {}  # their types, by name
        self._ids: dict[str, str] = {}
        self._encoded: dict[str, bytes] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._encoded

    def clear(self) -> None:
        self._encoded.clear()
        self.operators.clear()
        self.revision += 1

    def update(self, nodes: Iterable[Node]) -> None:
        """Adds nodes, or replaces those of the same name."""
        for node in nodes:
            if node.name in self._encoded or len(self._encoded) < MAX_NODES:
                encoded = self._encode_node(node)
                self.revision += encoded != self._encoded.get(node.name)
                self._encoded[node.name] = encoded
                if node.op != PARAMETER:
                    self.operators[node.name] = node.op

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
