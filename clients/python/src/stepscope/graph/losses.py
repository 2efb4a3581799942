"""Finds the terms of a loss in a traced forward pass, whether they are library calls or written by hand."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from .nodes import PARAMETER, Node, Value


class Family(Enum):
    CLASSES = auto()
    BINARY = auto()
    REGRESSION = auto()


FAMILIES = {
    **dict.fromkeys(("cross_entropy", "nll_loss"), Family.CLASSES),
    **dict.fromkeys(("binary_cross_entropy", "binary_cross_entropy_with_logits"), Family.BINARY),
    **dict.fromkeys(("mse_loss", "l1_loss", "smooth_l1_loss", "huber_loss"), Family.REGRESSION),
}
RESHAPES = {"view", "reshape", "flatten", "view_as", "reshape_as", "unflatten"}
# These pass their first input's values on, or some of them.
MOVES = {
    *RESHAPES,
    *(
        "squeeze",
        "unsqueeze",
        "transpose",
        "permute",
        "t",
        "T",
        "mT",
        "movedim",
        "getitem",
        "narrow",
        "select",
    ),
    *("contiguous", "clone", "to", "float", "double", "half", "bfloat16", "type", "type_as", "cpu", "cuda"),
}
RECURRENT = {"lstm", "gru", "rnn_tanh", "rnn_relu"}


class Term(NamedTuple):
    node: Node
    family: Family
    prediction: Value
    target: Value
    class_axis: int | None = None  # of the prediction, where the target holds indices along it


def source_of(value: Value, through: Collection[str] = MOVES) -> Value:
    """The value that was computed, before it was only moved about."""
    while value.node.word in through and value.node.inputs:
        value = value.node.inputs[0]
    return value


def readers_of(nodes: Sequence[Node]) -> dict[Node, list[Node]]:
    readers: dict[Node, list[Node]] = {node: [] for node in nodes}
    for node in nodes:
        for value in node.inputs:
            readers.setdefault(value.node, []).append(node)
    return readers


def is_layer(node: Node) -> bool:
    """It has a matrix of weights."""
    sources = (source_of(value) for value in node.inputs)
    return any(each.node.op == PARAMETER and len(each.shape) > 1 for each in sources)


def tail_of(nodes: Sequence[Node]) -> set[Node]:
    """Those with no layer between them and the loss."""
    buried: set[Node] = set()
    for node in reversed(nodes):
        if node in buried or is_layer(node):
            buried.update(value.node for value in node.inputs)
    return set(nodes) - buried


def comes_from_layer(value: Value, nodes: Sequence[Node]) -> bool:
    """As a teacher's output does, or a bootstrapped target."""
    sources = {value.node}
    for node in reversed(nodes):
        if node in sources:
            sources.update(each.node for each in node.inputs)
    return any(map(is_layer, sources))


def first_layers(nodes: Sequence[Node]) -> list[Node]:
    """Where data meets the first weights that learn."""
    return [
        node
        for node in nodes
        if node.outputs and node.outputs[0].carries_gradient and is_layer(node)
        if (data := [value for value in node.inputs if source_of(value).node.op != PARAMETER])
        if not any(value.carries_gradient for value in data)
    ]


def is_log_probability(value: Value) -> bool:
    node = source_of(value).node
    earlier = [source_of(each).node.word for each in node.inputs]
    return node.word == "log_softmax" or (node.word, earlier) == ("log", ["softmax"])


def _terms_of(node: Node, readers: Sequence[Node]) -> Iterator[Term]:
    live = [value for value in node.inputs if value.carries_gradient]
    fixed = [value for value in node.inputs if not value.carries_gradient]
    if len(live) != 1 or not fixed:
        return
    prediction, target = live[0], fixed[-1]
    if node.word in FAMILIES:
        family, target = FAMILIES[node.word], fixed[0]
        has_indices = family is Family.CLASSES and len(target.shape) < len(prediction.shape)
        yield Term(
            node, family, prediction, target, min(len(prediction.shape) - 1, 1) if has_indices else None
        )
    elif node.word in ("gather", "take_along_dim", "getitem", "mul") and is_log_probability(prediction):
        has_indices = node.word != "mul" and math.prod(target.shape) == math.prod(prediction.shape[:-1])
        yield Term(
            node, Family.CLASSES, prediction, target, len(prediction.shape) - 1 if has_indices else None
        )
    elif node.word in ("sub", "rsub") and any(each.word in ("pow", "square", "abs") for each in readers):
        yield Term(node, Family.REGRESSION, prediction, target)


def find_terms(nodes: Sequence[Node]) -> list[Term]:
    readers, tail = readers_of(nodes), tail_of(nodes)
    return [term for node in nodes if node in tail for term in _terms_of(node, readers[node])]
