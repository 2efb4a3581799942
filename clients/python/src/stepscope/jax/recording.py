"""Makes the nodes of a step's graph from the primitives that a replay runs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..graph import describe
from ..graph.arrays import Array
from ..graph.nodes import INPUT, MAX_NODES, PARAMETER, Node, Value
from ..places import Stack, choose_frames
from . import causes
from .equations import Context, Pass

_KEPT_BYTES = 1 << 30  # of values, for the debugger


class Unreplayable(Exception):
    """Its text goes on from "since"."""


class Held(NamedTuple):
    """A variable of the replay."""

    shards: Sequence[Any]  # one or, inside shard_map, one for each device. Only random keys are not NumPy's
    value: Value | None = None  # None for a finite constant

    @property
    def is_finite(self) -> bool:
        return self.value is None or self.value.finite

    @property
    def array(self) -> Array | None:
        """The shards make a first axis."""
        first = self.shards[0]
        if not isinstance(first, np.ndarray) or not first.dtype.itemsize:
            return None
        return Array.of(np.stack(self.shards) if len(self.shards) > 1 else first)


def _selected(operands: Sequence[Held]) -> list[Held]:
    """The cases of a select_n from which it takes something that is not finite."""
    choice, *cases = operands
    return [
        case
        for number, case in enumerate(cases)
        if any(
            (~np.isfinite(shard) & (pick == number)).any() for pick, shard in zip(choice.shards, case.shards)
        )
    ]


class Recording:
    def __init__(self, called_at: Stack) -> None:
        self._called_at = called_at
        self.nodes: list[Node] = []
        self.arrays: dict[str, Array] = {}  # by a node's name, with ":1" and so on for further outputs
        self._contexts: dict[Node, Context] = {}
        self._stacks: dict[object, Stack] = {}
        self._hidden: set[Node] = set()
        self._count, self._room = 0, _KEPT_BYTES

    def given(self, name: str, word: str, shard: Any) -> Held:
        """A parameter, if there is no `word` to describe it."""
        node = Node(name, INPUT if word else PARAMETER)
        node.word = word or node.word
        (held,) = self._add(node, [[shard]])
        if not held.is_finite and (array := held.array):
            node.detail = f"It has {describe.nonfinite(array)}."
        return held

    def constant(self, shards: Sequence[Any], context: Context) -> Held:
        if not isinstance(shards[0], np.ndarray) or not shards[0].itemsize or np.isfinite(shards[0]).all():
            return Held(shards)
        (held,) = self.operator("constant", context, (), [shards])
        self.nodes[-1].literal, self.nodes[-1].detail = True, "The program spells it out."
        return held

    def operator(
        self, word: str, context: Context, operands: Sequence[Held], results: Sequence[Sequence[Any]]
    ) -> list[Held]:
        if len(self.nodes) >= MAX_NODES:
            raise Unreplayable(f"it has over {MAX_NODES:,} operators")
        if context.frames not in self._stacks:
            self._stacks[context.frames] = choose_frames((*context.stack, *self._called_at))
        self._count += 1
        scopes = ("Gradients",) * (context.side is Pass.BACKWARD) + ("Default", *context.scopes)
        node = Node("/".join([*scopes, f"{word}-op{self._count}"]), word, self._stacks[context.frames])
        node.inputs, self._contexts[node] = [each.value for each in operands if each.value], context
        made = self._add(node, results)
        culprits = [each for each in operands if not each.is_finite]
        if word == "select_n" and culprits:
            taken = [each.value for each in _selected(operands)]
            self._hidden.update(
                each.value.node for each in culprits if each.value and each.value not in taken
            )
            culprits = [each for each in culprits if each.value in taken]
        if bad := next((each for each in made if not each.is_finite), None):
            node.culprits = [each.value for each in culprits if each.value]
            self._describe(node, context, operands, bad)
        return made

    def forget_since(self, mark: int) -> None:
        for node in self.nodes[mark:]:
            del self._contexts[node]
            for slot in range(len(node.outputs)):
                array = self.arrays.pop(f"{node.name}:{slot}" if slot else node.name, None)
                self._room += array.values.nbytes if array else 0
        del self.nodes[mark:]

    def _add(self, node: Node, results: Sequence[Sequence[Any]]) -> list[Held]:
        for slot, shards in enumerate(results):
            array = Held(shards).array or Array(np.zeros((*shards[0].shape, 0), np.uint32), "uint32")
            values = array.values
            low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 0.0)
            node.outputs.append(Value(node, array.dtype, values.shape, low, high))
            if values.nbytes <= self._room or node.op == PARAMETER:
                self._room -= values.nbytes * (node.op != PARAMETER)
                self.arrays[f"{node.name}:{slot}" if slot else node.name] = array
        self.nodes.append(node)
        return [Held(shards, value) for shards, value in zip(results, node.outputs)]

    @staticmethod
    def _describe(node: Node, context: Context, operands: Sequence[Held], bad: Held) -> None:
        if any(culprit.has_nan for culprit in node.culprits) or not (made := bad.array):
            return  # it only passes a NaN on
        arrays = [array for each in operands if (array := each.array)]
        node.detail = describe.outcome(made, arrays)
        if len(bad.shards) > 1:
            node.detail += " The first axis counts the devices."
        if context.side is not Pass.BACKWARD and arrays:
            node.cause = causes.find(
                node.word, context.function, [it.values for it in arrays], made.values.size
            )

    # Once all has run

    def last_forward_scalar(self) -> Value | None:
        """The loss, of a step that does not return it."""
        found = None
        for node, context in self._contexts.items():
            if context.side is Pass.BACKWARD:
                break
            if context.side is Pass.FORWARD and node.outputs and math.prod(node.outputs[0].shape) == 1:
                found = node.outputs[0] if "float" in node.outputs[0].dtype else found
        return found

    def link_passes(self, results: Sequence[Held]) -> None:
        """Gives each backward operator its forward one, which JAX gave the same traceback."""
        slopes = self._find_slopes(results)
        latest: dict[object, Node] = {}
        for node, context in self._contexts.items():
            keys, function = context.sites, context.function
            forward = next((latest[key] for key in keys if key in latest), None)
            if context.side is Pass.BACKWARD or (forward and node in slopes):
                node.forward = forward
                subject = f"Its {node.word}" if node.forward else "This is in the backward pass. It"
                node.detail = node.detail.replace("It", subject, 1)
                node.cause = None if node.forward else node.cause
                function = self._contexts[node.forward].function if node.forward else function
            elif context.side is Pass.FORWARD:
                latest.update(dict.fromkeys(keys, node))
            if node.detail and function and function not in (node.forward or node).word:
                node.detail += f" It is part of JAX's {function}."
            if (node.forward or node) in self._hidden and node.detail:
                node.cause = causes.HIDDEN_BRANCH

    def _find_slopes(self, results: Sequence[Held]) -> set[Node]:
        """JAX computes derivatives along with the forward pass. Only the backward pass reads those."""
        is_slope = {each.value.node: False for each in results if each.value}
        for node, context in reversed(self._contexts.items()):
            is_backward = context.side is Pass.BACKWARD or (
                context.side is Pass.FORWARD and is_slope.get(node, False)
            )
            for value in node.inputs:
                is_slope[value.node] = is_backward and is_slope.get(value.node, True)
        return {node for node, it in self._contexts.items() if it.side is Pass.FORWARD and is_slope.get(node)}
