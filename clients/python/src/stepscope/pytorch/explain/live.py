"""Traces one of the job's own steps as it runs, so that a warning can be explained with nothing run twice.

It sees torch functions as the program wrote them, and autograd's nodes. It reads every result, which is slow.
"""

from __future__ import annotations

import contextlib
import functools
import weakref
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module

from ...graph import describe
from ...graph.nodes import INPUT, PARAMETER, Cut, Node, Trace, Value, clean_name, gradient_name
from .. import private, source
from ..model import Model, Weight
from ..observe.patches import End, Patches
from ..observe.recorder import Recorder, current, traits_of
from ..tensors import autograd_nodes, extremes, find_tensors, is_readable, shape_of, to_array, type_name

_MAX_NODES, _MAX_PASSES = 50_000, 64
_FREE_TRACES, _FIRST_GAP = 4, 8  # later ones come ever more seldom
_MAX_DESCRIBED = 16
# In eval mode these choose a faster kernel, with other rounding, unless a function mode is on.
_WARY = (torch.nn.MultiheadAttention, torch.nn.TransformerEncoderLayer, torch.nn.TransformerEncoder)
_READ_FIRST_ONLY = {"to", "type_as", "expand_as", "view_as", "reshape_as"}
_EXITS = {"numpy", "tolist", "array"}


class _Tracer:
    def __init__(self, model: Model, patches: Patches) -> None:
        self.trace = Trace()
        self.gradients: dict[int, list[Value]] | None = None  # of the last backward pass, by the leaf's id
        self._model, self._patches = model, patches
        self._values: dict[int, tuple[weakref.ref[Tensor], Value]] = {}
        self._parameters: dict[int, Value] = {}
        self._forwards: dict[int, Node] = {}  # by the number of each autograd node that they made
        self._scopes = ["Default"]
        self._first_node = private.next_sequence_number()
        self._described = 0

    @property
    def is_full(self) -> bool:
        return len(self.trace.nodes) > _MAX_NODES

    def looks_inside(self, function: Any) -> bool:
        if not isinstance(function, Module) or not torch.is_grad_enabled() or self.is_full:
            return False
        is_compiled = "_orig_mod" in function._modules or getattr(function, "_compiled_call_impl", None)
        return not is_compiled and (function.training or not isinstance(function, _WARY))

    def begin_call(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> End | None:
        if self.is_full or private.inside_functorch():
            return None
        is_module, first = isinstance(function, Module), private.next_sequence_number()
        scope = self._model.scope_of(function) if is_module else None
        word = type(function).__name__ if is_module else traits_of(function).name.strip("_")
        path = self._scopes[-1] if scope is None else f"Default/{scope}".rstrip("/")
        node = Node(f"{path}/{clean_name(word)}", word, source.stack())
        if self.looks_inside(function):
            self._scopes.append(path)
            return functools.partial(self._leave_module, node, first)
        takes_shape = word.endswith("_like") or word.startswith("new_")
        operands = find_tensors(args[:1] if word in _READ_FIRST_ONLY else (args[takes_shape:], kwargs), [])
        operands += function.parameters() if is_module else ()
        node.inputs = [self._value_of(tensor) for tensor in operands]
        node.literal = any(
            type(each) is float and abs(each) == torch.inf for each in (*args, *kwargs.values())
        )
        written = args[0] if not is_module and traits_of(function).writes else None

        def end(returned: Any, _: BaseException | None) -> None:
            results = find_tensors(returned if written is None else written, [])
            self._claim(node, first)
            if word in _EXITS and len(self._scopes) > 1:
                self.trace.exits.append(node)
            if results or word in _EXITS:
                self._add(node, results, () if written is not None else operands)
                self._note_cut(node, results)

        return end

    def _leave_module(self, node: Node, first: int, *_: object) -> None:
        self._scopes.pop()
        self._claim(node, first)

    def _claim(self, node: Node, first: int) -> None:
        for number in range(first, private.next_sequence_number()):
            self._forwards.setdefault(number, node)

    def _note_cut(self, node: Node, results: Sequence[Tensor]) -> None:
        carriers = [value for value in node.inputs if value.carries_gradient]
        if carriers and results and not any(result.requires_grad for result in results):
            is_of_parameter = all(value.node.op == PARAMETER for value in carriers)
            self.trace.cuts.append(Cut(node, not torch.is_grad_enabled(), is_of_parameter))

    def _measure(self, node: Node, tensor: Tensor) -> Value:
        span = extremes(tensor) if is_readable(tensor) else (1.0, 1.0)
        value = Value(node, type_name(tensor), shape_of(tensor), *span)
        value.carries_gradient = tensor.requires_grad
        node.outputs.append(value)
        return value

    def _add(self, node: Node, results: Sequence[Tensor], operands: Sequence[Tensor] = ()) -> None:
        self.trace.nodes.append(node)
        for tensor in results:
            value = self._measure(node, tensor)
            if not isinstance(tensor, torch.nn.Parameter) and node.forward is None:
                self._values[id(tensor)] = (weakref.ref(tensor), value)
            if not value.finite:
                node.culprits = [each for each in node.inputs if not each.finite]
            if (
                not value.finite
                and not node.culprits
                and not node.literal
                and self._described < _MAX_DESCRIBED
            ):
                self._described += 1
                shown = [to_array(each) for each in operands[:4] if is_readable(each)]
                node.detail = describe.outcome(to_array(tensor), shown)

    def _value_of(self, tensor: Tensor) -> Value:
        if isinstance(tensor, torch.nn.Parameter):
            if id(tensor) not in self._parameters:
                self._add(node := Node("", PARAMETER), [tensor])
                self._parameters[id(tensor)] = node.outputs[0]
            return self._parameters[id(tensor)]
        known = self._values.get(id(tensor))
        if known is None or known[0]() is not tensor:
            self._add(Node(f"{self._scopes[-1]}/input", INPUT, source.stack()), [tensor])
        return self._values[id(tensor)][1]

    # The backward pass

    def begin_backward(self, roots: Sequence[Tensor]) -> End | None:
        nodes = [node for node in autograd_nodes(roots) if not hasattr(node, "variable")]
        if self.is_full or not nodes or max(node._sequence_nr() for node in nodes) < self._first_node:
            return None  # its forward pass came before the tracing began
        self.trace.losses = [self._value_of(root) for root in roots]
        self.trace.is_whole = not any(type(node).__name__ == "CheckpointFunctionBackward" for node in nodes)
        arrived: dict[Any, list[Value]] = {}
        hooks = contextlib.ExitStack()
        for node in nodes:
            hooks.enter_context(
                node.register_hook(self._patches.hook(functools.partial(self._after, node, arrived)))
            )

        def end(*_: object) -> None:
            hooks.close()
            self.gradients = {
                id(node.variable): got for node, got in arrived.items() if hasattr(node, "variable")
            }

        return end

    def _after(
        self, autograd_node: Any, arrived: dict[Any, list[Value]], made: Sequence[Any], _: object
    ) -> None:
        word = type(autograd_node).__name__.partition("Backward")[0].lower()
        forward = self._forwards.get(autograd_node._sequence_nr()) or Node(f"Default/{word}", word)
        node = Node(f"Gradients/{forward.name}", forward.op, forward.stack)
        node.forward, node.inputs = (
            forward,
            [*arrived.get(autograd_node, ()), *forward.inputs, *forward.outputs],
        )
        sent = [(edge[0], each) for edge, each in zip(autograd_node.next_functions, made) if each is not None]
        if sent:
            self._add(node, [gradient for _, gradient in sent])
        for (target, _), value in zip(sent, node.outputs):
            arrived.setdefault(target, []).append(value)

    def finish(self, weights: dict[Weight, Tensor]) -> Trace | None:
        """For the backward pass that has just ended, if it was traced."""
        gradients, self.gradients, trace = self.gradients, None, self.trace
        if gradients is None:
            return None
        trace.gradients, trace.ends = {}, []
        for weight, tensor in weights.items():
            if value := self._parameters.get(id(tensor)):
                value.node.name, trace.parameters[weight.name] = weight.name, value
            if parts := gradients.get(id(tensor)):
                node = trace.gradients[weight.name] = Node(gradient_name(weight.name), "Gradient")
                span = min(part.low for part in parts), max(part.high for part in parts)
                node.inputs, node.outputs = parts, [Value(node, parts[0].dtype, parts[0].shape, *span)]
                trace.ends += parts
        return trace


class Tracing:
    """When to trace: from one update to the next of the same optimizer, and ever more seldom."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._tracer: _Tracer | None = None
        self._recorder: Recorder | None = None
        self._until = 0  # the id of an optimizer
        self._count = self._turns = self._next_turn = self._passes = self._traced = 0

    def request(self, optimizer: object) -> None:
        recorder = current.recorder
        if self._tracer is None and recorder is not None and self._turns >= self._next_turn:
            self._count, self._until, self._passes, self._traced = self._count + 1, id(optimizer), 0, 0
            self._next_turn = self._turns + (_FIRST_GAP << max(self._count - _FREE_TRACES, 0)) * (
                self._count >= _FREE_TRACES
            )
            self._recorder = recorder
            self._tracer = recorder.listener = _Tracer(self._model, recorder.patches)

    def take(self, weights: dict[Weight, Tensor]) -> Trace | None:
        if self._tracer is None:
            return None
        trace = self._tracer.finish(weights)
        self._passes, self._traced = self._passes + 1, self._traced + (trace is not None)
        if self._passes == _MAX_PASSES or self._tracer.is_full:
            self.stop()
        return trace

    def note_turn(self, optimizer: object) -> None:
        """An update, or with None one that was made by hand or skipped."""
        self._turns += 1
        if self._traced and (optimizer is None or self._until in (id(optimizer), id(None))):
            self.stop()

    def stop(self) -> None:
        if self._recorder is not None:
            self._recorder.listener = None
        self._tracer = self._recorder = None
        self._traced = 0
