"""What the tracer must know of an ATen operator, read from its schema, and the names of nodes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from ...graph.nodes import MAX_NODES, clean_name
from ...places import Frame

# The names by which the protocol knows activations.
_RENAMED = {
    "hardsigmoid": "hsigmoid",
    "hardswish": "hswish",
    "leaky_relu": "leakyrelu",
    "log_sigmoid_forward": "logsigmoid",
    "log_softmax": "logsoftmax",
    "prelu_kernel": "prelu",
    "safe_softmax": "softmax",
}
_ALIASES = {"unsafe_view", "lift_fresh", "unsafe_split", "unsafe_chunk", "unsafe_split_with_sizes"}
_BOOKKEEPING = {"local_scalar_dense", "resize", "resize_as", "set", "record_stream", "is_same_size"}
_OVERWRITERS = {"copy", "fill", "zero", "normal", "uniform", "bernoulli", "random", "exponential"}
COLLECTIVES = {"c10d", "_c10d_functional", "c10d_functional", "_c10d_functional_autograd", "_dtensor"}
_SINGULAR = re.compile(
    r"r?sqrt|log(|2|10|1p|it)|pow|div|reciprocal|a(cos|sin|tan)[h2]?|std|(linalg_vector_)?norm|erfinv"
)
_UNDECLARED_WRITES = ("running_mean", "running_var", "dropout_state")
# Beside their result, these give their backward a table that has infinities on healthy steps: attention on
# a GPU pads its logsumexp with +Inf, and CTC marks the alignments that cannot occur with -Inf.
_WITH_SCRATCH = re.compile(
    r"scaled_dot_product_(efficient|flash|cudnn)_attention|scaled_dot_product_fused_attention_overrideable"
    r"|(efficient|flash|cudnn)_attention_forward|ctc_loss"
)
_SCRATCH = ("logsumexp", "log_alpha")


class Operator(NamedTuple):
    name: str
    is_node: bool  # views are folded into what they show, and empty tensors hold only garbage
    is_view: bool
    is_collective: bool
    reads_first: bool  # the values of its first argument matter, not only the shape
    writes: tuple[tuple[int, str], ...]  # arguments, by position and name
    is_random: bool
    is_singular: bool  # its backward has poles, which its input explains best
    output_count: int | None  # if the rest are scratch
    scratch: int | None  # the position at which a backward operator gets that

    def shown(self, args: tuple[Any, ...]) -> Sequence[Any]:
        """The arguments whose values matter."""
        first = 0 if self.reads_first else 1
        return args[first:] if self.scratch is None else (*args[: self.scratch], *args[self.scratch + 1 :])


@cache
def operator(function: Any) -> Operator:
    schema = function._schema
    namespace, _, name = schema.name.partition("::")
    name = name.strip("_")
    written = [
        (index, argument.name)
        for index, argument in enumerate(schema.arguments)
        if (argument.alias_info and argument.alias_info.is_write)
        or (argument.name in _UNDECLARED_WRITES and "backward" not in name)
    ]
    is_view = function.is_view or name in _ALIASES or "inplace_view" in map(_tag_name, function.tags)
    is_blank = name.startswith(("empty", "new_empty")) or name in _BOOKKEEPING or namespace == "profiler"
    takes_shape = (
        name.endswith("_like") or name.startswith("new_") or (name in _OVERWRITERS and bool(written))
    )
    return Operator(
        name=clean_name(name),
        is_node=not (is_view or is_blank),
        is_view=is_view,
        is_collective=namespace in COLLECTIVES,
        reads_first=not takes_shape,
        writes=tuple(written),
        is_random="nondeterministic_seeded" in map(_tag_name, function.tags)
        or any(argument.name == "generator" for argument in schema.arguments),
        is_singular=bool(_SINGULAR.fullmatch(name)),
        output_count=1 if _WITH_SCRATCH.fullmatch(name) else None,
        scratch=next((at for at, each in enumerate(schema.arguments) if each.name in _SCRATCH), None),
    )


def _tag_name(tag: Any) -> str:
    return str(tag.name)


def protocol_type(name: str, args: tuple[Any, ...]) -> str:
    return "relu6" if name == "hardtanh" and args[1:] == (0, 6) else _RENAMED.get(name, name)


class Names:
    """An operator keeps its name from step to step: it is known by scope, type, line and occurrence."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, str, Frame | None, int], str] = {}

    def get(self, stem: str, op: str, line: Frame | None, occurrence: int, shown: str = "") -> str:
        """`shown` takes the stem's place in a new name."""
        key = (stem, op, line, occurrence)
        name = self._known.get(key)
        if name is None:
            if len(self._known) >= MAX_NODES:
                raise OverflowError(f"the job has more than {MAX_NODES} operators")
            name = self._known[key] = f"{shown or stem}-op{len(self._known) + 1}"
        return name
