"""Runs a replay's backward pass. Each gradient goes into the trace once it is whole, and is then let go,
since the job's own gradients are still there and may leave no room for a second set."""

from __future__ import annotations

import contextlib
import functools
from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor

from ...graph.nodes import GRADIENT, Node, Trace, gradient_name
from .. import private
from ..model import Weight
from ..tensors import is_plain, local
from .sharding import is_flat
from .tracer import Tracer


class Gradients:
    def __init__(self, tracer: Tracer, weights: dict[Weight, Tensor], scale: float, is_joint: bool) -> None:
        """In a joint replay they are sums over the ranks, and so no end of this rank's trail."""
        self._tracer, self._scale, self._is_joint = tracer, scale, is_joint
        self._weights = {weight: tensor for weight, tensor in weights.items() if tensor.requires_grad}
        self._sharers: dict[int, list[Weight]] = {}  # by the tensor's id
        for weight, tensor in self._weights.items():
            self._sharers.setdefault(id(tensor), []).append(weight)
        self._leaves = {id(tensor): tensor for tensor in self._weights.values()}
        self._nodes: dict[Weight, Node] = {}

    def derive(
        self, roots: list[Tensor], seeds: list[Tensor], others: Sequence[Tensor], retain: bool
    ) -> None:
        """With autograd.grad, which fires none of DDP's hooks."""
        leaves = {**self._leaves, **{id(leaf): leaf for leaf in others}}
        with contextlib.ExitStack() as hooks:
            for leaf in self._leaves.values():
                hook = functools.partial(self._exchange, leaf)
                hooks.enter_context(leaf.register_hook(hook))  # type: ignore[no-untyped-call]
            with self._tracer:
                torch.autograd.grad(roots, [*leaves.values()], seeds, retain, allow_unused=True)

    def accumulate(self, roots: list[Tensor], seeds: list[Tensor], retain: bool) -> None:
        """Into `grad`, as FSDP and reentrant checkpoints demand. That must have been set aside."""
        reads = Counter(value.node.name for node in self._tracer.nodes for value in node.inputs)
        with contextlib.ExitStack() as hooks:
            for key, leaf in self._leaves.items():
                # One that several operators read may get its gradient in parts, and the last is not marked.
                is_read_once = sum(reads[weight.name] for weight in self._sharers[key]) == 1
                if is_read_once and leaf.is_leaf and not is_flat(leaf):
                    hooks.enter_context(leaf.register_post_accumulate_grad_hook(self._drain))  # type: ignore[no-untyped-call]
            with self._tracer:
                torch.autograd.backward(roots, seeds, retain_graph=retain)
        for leaf in self._leaves.values():
            self._add(leaf, leaf.grad)

    def _exchange(self, leaf: Tensor, gradient: Tensor | None) -> Tensor | None:
        """For one that takes no memory, which autograd keeps in its place."""
        with private.without_dispatch_modes():
            self._add(leaf, gradient)
            is_dense = gradient is not None and is_plain(gradient)
            return gradient.new_zeros(()).expand_as(gradient) if gradient is not None and is_dense else None

    def _drain(self, leaf: Tensor) -> None:
        with private.without_dispatch_modes():
            self._add(leaf, leaf.grad)
        leaf.grad = None

    def _add(self, leaf: Tensor, gradient: Tensor | None) -> None:
        if gradient is None:
            return
        tracer = self._tracer
        for weight in self._sharers[id(leaf)]:
            node = Node(gradient_name(weight.name), GRADIENT)
            node.inputs = [tracer.parameter(weight, local(leaf))]
            if not self._is_joint:
                node.inputs.insert(0, tracer.value_of(gradient))
                node.stack, node.culprits = node.inputs[0].node.stack, node.inputs[:1]
            tracer.measure(node, [gradient if self._scale == 1 else gradient / self._scale])
            self._nodes[weight] = node

    def add_to(self, trace: Trace) -> None:
        """Those that have come, at its end and in the order of the weights."""
        if self._is_joint:
            read = {value for node in trace.nodes for value in node.inputs}
            trace.ends = [
                value for node in trace.nodes if node.forward for value in node.outputs if value not in read
            ]
        for weight in self._weights:
            if (node := self._nodes.get(weight)) is not None:
                trace.gradients[weight.name] = node
                trace.nodes.append(node)
                trace.ends += [] if self._is_joint else node.outputs
