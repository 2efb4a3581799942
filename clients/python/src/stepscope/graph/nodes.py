"""What ran in a step, as nodes and the values between them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..places import Stack
from .causes import Cause

PARAMETER, INPUT = "Parameter", "Input"  # the kinds of node that nothing in the step computes
GRADIENT = "Gradient"  # of a parameter
SEED = "Seed"  # the gradient with which a backward pass begins
MAX_NODES = 200_000


class Value:
    """One output of a node. `low` and `high` are its extremes, and NaN if it holds a NaN."""

    __slots__ = (
        "carries_gradient",
        "dtype",
        "elements",
        "finite",
        "high",
        "low",
        "node",
        "overwrote",
        "shape",
    )

    def __init__(self, node: Node, dtype: str, shape: tuple[int, ...], low: float, high: float) -> None:
        self.node, self.dtype, self.shape, self.low, self.high = node, dtype, shape, low, high
        self.finite = -math.inf < low <= high < math.inf
        self.carries_gradient = False
        self.elements: Any = None  # a NumPy copy, of token ids and of a loss's targets
        self.overwrote: Value | None = None  # what was in the same memory before, and may be in part still

    @property
    def has_nan(self) -> bool:
        return math.isnan(self.high)

    @property
    def is_zero(self) -> bool:
        return self.low == self.high == 0

    @property
    def magnitude(self) -> float:
        return max(-self.low, self.high)


class Samples(NamedTuple):
    """Where in the data set something lies."""

    sentence: str
    indices: list[Any]


class Provenance(NamedTuple):
    name: str = ""  # the program's own, as in batch["pixels"]
    samples: Samples | None = None
    is_received: bool = False  # from another rank


_UNKNOWN = Provenance()


class Node:
    """An operator, a parameter, or a tensor that came from outside the step."""

    __slots__ = (
        *("cause", "culprits", "detail", "forward", "inputs", "literal", "name"),
        *("op", "options", "outputs", "provenance", "stack", "word", "written_by"),
    )

    def __init__(self, name: str, op: str, stack: Stack = ()) -> None:
        self.name, self.op = name, op
        self.word = op  # the framework's own name for it
        self.stack = stack
        self.inputs: list[Value] = []
        self.outputs: list[Value] = []
        self.options: Mapping[str, Any] = {}  # such as a loss's reduction
        self.forward: Node | None = None  # the operator that this is the backward of
        self.written_by: Node | None = None  # the first that changed its result in place
        # Set only where an output is not finite:
        self.culprits: Sequence[Value] = ()  # the inputs that were not finite either
        self.literal = False  # the program spelled out an infinity, as for a mask
        self.detail = ""  # what it made, and what its inputs were like
        self.cause: Cause | None = None  # if the values show one
        self.provenance = _UNKNOWN  # of what came from outside the step

    @property
    def title(self) -> str:
        return f"the backward of {self.forward.word}" if self.forward else self.word

    @property
    def place(self) -> str:
        """As in " in encoder.layer1", or nothing outside the modules."""
        scope = (self.forward or self).name.rpartition("/")[0].partition("Default/")[2]
        return f" in {scope.replace('/', '.')}" if scope else ""


class Call(NamedTuple):
    """A function of the framework's, as the program wrote it."""

    name: str
    stack: Stack
    operands: Sequence[str]  # as in "float32 [8, 16]"
    node: str = ""  # that stands for it in the graph
    cause: Cause | None = None


class Cut(NamedTuple):
    """A call whose input carries a gradient, and whose result does not."""

    node: Node
    is_under_no_grad: bool
    is_of_parameter: bool  # itself, and not of something made from it


@dataclass
class Trace:
    """A forward and a backward pass."""

    nodes: list[Node] = field(default_factory=list)  # as they ran
    losses: list[Value] = field(default_factory=list)
    ends: list[Value] = field(default_factory=list)  # where this rank's own backward pass ends
    gradients: dict[str, Node] = field(default_factory=dict)  # by the parameter's name
    parameters: dict[str, Value] = field(default_factory=dict)
    cuts: list[Cut] = field(default_factory=list)
    exits: list[Node] = field(default_factory=list)  # where a layer's values leave the framework
    is_whole: bool = True  # no operator was hidden from it
    failure: str = ""  # why a replay did not reach its end
    lacked_memory: bool = False  # that was why
    failed_call: Call | None = None
    carried: Call | None = None  # the first that was given a result of an earlier step, with its graph
    doubt: str = ""  # a sentence, if it may not show what the job did


def ancestors(ends: Iterable[Node], nodes: Sequence[Node]) -> list[Node]:
    """Those of `nodes` that lead to any of the ends, in their order."""
    needed = set(ends)
    for node in reversed(nodes):
        if node in needed:
            needed.update(value.node for value in node.inputs)
    return [node for node in nodes if node in needed]


def clean_name(name: str) -> str:
    """One segment of a node's name, without the characters that the protocol gives a meaning or refuses."""
    return re.sub(r'[<>"/:\x00-\x1f]', "_", name) or "_"


def gradient_name(parameter: str) -> str:
    return "/".join(["Gradients/Default", *filter(None, parameter.split(".")[:-1]), f"{parameter}.grad"])
