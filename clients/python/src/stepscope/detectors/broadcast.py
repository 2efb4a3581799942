from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from ..findings import Finding, Level
from ..graph.losses import FAMILIES, MOVES, readers_of, source_of, tail_of
from ..graph.nodes import Node, Value, ancestors
from ..readings import Inspection
from . import Detector

_ARITHMETIC = {"sub", "rsub", "add", "radd", "iadd", "mul", "rmul", "div", "truediv"}
# After any other operator, such as a mask or a minimum along one axis, the pairs may well be meant.
_BLIND = {*_ARITHMETIC, *MOVES, *FAMILIES, "pow", "square", "abs", "neg", "sqrt", "clamp", "relu"} - {
    "getitem"
}
_ELEMENTWISE = {"min", "max", "minimum", "maximum"}


def _squeezed(value: Value) -> list[int]:
    return [size for size in value.shape if size != 1]


def _crosses(node: Node) -> bool:
    """Two tensors that differ only in axes of length 1 meet, and every element is paired with many."""
    if len(node.inputs) < 2 or node.word not in {*_ARITHMETIC, *FAMILIES}:
        return False
    first, second = node.inputs[:2]
    if _squeezed(first) != _squeezed(second) or len(first.shape) == len(second.shape):
        return False
    is_crossed = any(a != b for a, b in zip(first.shape[::-1], second.shape[::-1]))
    return is_crossed and source_of(first) is not source_of(second)


def _is_averaged_blindly(node: Node, readers: Mapping[Node, Sequence[Node]]) -> bool:
    def is_blind(reader: Node) -> bool:
        is_whole = reader.word in ("mean", "sum")
        return is_whole or reader.word in _BLIND or (reader.word in _ELEMENTWISE and len(reader.inputs) == 2)

    if not node.outputs or math.prod(node.outputs[0].shape) == 1:
        return True
    return all(is_blind(each) and _is_averaged_blindly(each, readers) for each in readers[node])


def _find_origin(node: Node, nodes: Sequence[Node]) -> Node | None:
    """This operator, or an earlier one that made its target square."""
    live, fixed = sorted(node.inputs[:2], key=lambda value: not value.carries_gradient)
    if not live.carries_gradient or fixed.carries_gradient:
        return None
    if _crosses(node):
        return node
    is_square = _squeezed(fixed) == 2 * _squeezed(live) != [] and node.word in {*FAMILIES, "sub", "rsub"}
    earlier = ancestors([fixed.node], nodes) if is_square else ()
    return next((each for each in earlier if _crosses(each) and each.word not in ("sub", "rsub")), None)


class Broadcast(Detector):
    """A loss compares [N, 1] with [N], so every prediction is paired with every target of the batch.

    The loss still falls, but the model learns only the targets' mean.

    Example:
        loss = ((model(x) - y) ** 2).mean()     # model(x) is [64, 1], and y is [64]

    Fix: give both the same shape, with `squeeze(-1)` or `unsqueeze(-1)`.

    Not reported: pairwise and quantile losses, whose pairs are masked, weighted or made on both sides.
    """

    kinds = ("broadcast",)

    def on_inspection(self, inspection: Inspection) -> None:
        nodes = inspection.nodes
        readers, tail = readers_of(nodes), tail_of(nodes)
        pairs = [node for node in nodes if node in tail and len(node.inputs) > 1]
        for node in pairs:
            origin = _find_origin(node, nodes)
            if origin is not None and _is_averaged_blindly(node, readers):
                self.log.add(_describe(origin, node, inspection.step))
                return


def _describe(origin: Node, node: Node, step: int) -> Finding:
    first, second = (list(value.shape) for value in origin.inputs[:2])
    return Finding(
        "broadcast",
        Level.WARNING,
        step,
        origin.name,
        f"{origin.word} broadcasts {first} against {second}",
        f"Each of the {_squeezed(origin.inputs[0])[0]} samples is paired with all the others, and the loss "
        "is taken over all those pairs.",
        origin.stack,
        "Give both tensors the same shape, with squeeze or unsqueeze.",
        {"shapes": [first, second]},
        {"where it enters the loss": node.stack, "where one of them is made": origin.inputs[0].node.stack},
    )
