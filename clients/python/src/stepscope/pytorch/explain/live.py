"""Traces one of the job's own steps as it runs, to check and explain it with nothing run twice.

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
from ...graph.nodes import (
    GRADIENT,
    INPUT,
    PARAMETER,
    Cut,
    Node,
    Trace,
    Value,
    ancestors,
    clean_name,
    gradient_name,
)
from ...readings import Inspection
from .. import private, source
from ..model import Model, Weight, unwrapped
from ..observe.call_logger import CallLogger, current
from ..observe.patches import End, Patches
from ..observe.pipelines import Released
from ..observe.traits import name_of, traits_of
from ..tensors import autograd_nodes, extremes, find_tensors, is_readable, shape_of, to_array, type_name
from .experiments import Edge, GraphExperiments
from .inputs import InputNames
from .options import describe_call, describe_opaque

_MAX_NODES, _MAX_UNTRACKED = 50_000, 2_000
_MAX_PASSES, _MAX_ROUTINE_PASSES = 64, 8
_FREE_PHASES = 8
_FREE_TRACES, _FIRST_GAP = 4, 8  # later ones come ever more seldom
_MAX_DESCRIBED = 16
# In eval mode these choose a faster kernel, with other rounding, unless a function mode is on.
_WARY = (torch.nn.MultiheadAttention, torch.nn.TransformerEncoderLayer, torch.nn.TransformerEncoder)
_READ_FIRST_ONLY = {"to", "type_as", "expand_as", "view_as", "reshape_as"}
_EXITS = {"numpy", "tolist", "array"}


def _maker_of(tensor: Tensor) -> Any:
    try:
        return tensor.grad_fn
    except RuntimeError:  # a view whose base was since written to, which the job may still use as data
        return None


class _Tracer:
    def __init__(self, model: Model, patches: Patches, has_gradients: bool) -> None:
        self.trace, self.has_gradients = Trace(), has_gradients
        self.gradients: dict[int, list[Value]] | None = None  # of the last backward pass, by the leaf's id
        self.outputs: list[Value] = []  # of the outermost modules
        self.edges: dict[Value, Edge] = {}
        self.obstacle = ""  # to experiments
        self._model, self._patches = model, patches
        self._untracked = 0  # calls under no_grad, as in rollouts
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
        self._untracked += not torch.is_grad_enabled()
        is_excess = self._untracked > _MAX_UNTRACKED and not torch.is_grad_enabled()
        if self.is_full or is_excess or private.inside_functorch():
            return None
        is_module, first = isinstance(function, Module), private.next_sequence_number()
        scope = self._model.scope_of(function) if is_module else None
        word = name_of(unwrapped(function))
        path = self._scopes[-1] if scope is None else f"Default/{scope}".rstrip("/")
        node = Node(f"{path}/{clean_name(word)}", word, source.stack())
        if self.looks_inside(function):
            self._scopes.append(path)
            return functools.partial(self._leave_module, node, first)
        takes_shape = word.endswith("_like") or word.startswith("new_")
        operands = find_tensors(args[:1] if word in _READ_FIRST_ONLY else (args[takes_shape:], kwargs), [])
        operands += function.parameters() if is_module else ()
        node.inputs = [self.value_of(tensor) for tensor in operands]
        node.literal = any(
            type(each) is float and abs(each) == torch.inf for each in (*args, *kwargs.values())
        )
        is_opaque = is_module or hasattr(function, "_torchdynamo_orig_callable")
        describe_call(node, args, kwargs, operands, is_opaque)
        written = args[0] if args and not is_module and traits_of(function).writes else None

        def end(returned: Any, _: BaseException | None) -> None:
            results = find_tensors(returned if written is None else written, [])
            self._claim(node, first)
            if word in _EXITS and len(self._scopes) > 1:
                self.trace.exits.append(node)
            if results or word in _EXITS:
                self._add(node, results, () if written is not None else operands)
                self._note_cut(node, results)
            if is_opaque and results and results[0].requires_grad:
                node.options = describe_opaque(function, operands, results)

        return end

    def _leave_module(self, node: Node, first: int, returned: Any, _: object) -> None:
        self._scopes.pop()
        if len(self._scopes) == 1:
            self.outputs += [self.value_of(each) for each in find_tensors(returned, []) if each.requires_grad]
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
        if tensor.requires_grad and node.forward is None:
            if type(tensor) not in (Tensor, torch.nn.Parameter):
                self.obstacle = f"the model computes with {type(tensor).__name__}"
            elif (made_by := _maker_of(tensor)) is not None:
                self.edges[value] = (made_by._sequence_nr(), tensor.output_nr)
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

    def value_of(self, tensor: Tensor) -> Value:
        if isinstance(tensor, torch.nn.Parameter):
            if id(tensor) not in self._parameters:
                self._add(node := Node("", PARAMETER), [tensor])
                self._parameters[id(tensor)] = node.outputs[0]
            return self._parameters[id(tensor)]
        if isinstance(tensor, Released) and (made_by := _maker_of(tensor)) is not None:
            place = (made_by._sequence_nr(), tensor.output_nr)
            if value := next((value for value, edge in reversed(self.edges.items()) if edge == place), None):
                return value
        known = self._values.get(id(tensor))
        if known is None or known[0]() is not tensor:
            self._add(node := Node(f"{self._scopes[-1]}/input", INPUT, source.stack()), [tensor])
            if not node.outputs[0].finite and self._described < _MAX_DESCRIBED:
                node.provenance = InputNames().provenance(tensor)
        return self._values[id(tensor)][1]

    # The backward pass

    def has_seen(self, roots: Sequence[Tensor]) -> bool:
        """Not if their forward pass came before the tracing began."""
        numbers = [maker._sequence_nr() for maker in map(_maker_of, roots) if maker is not None]
        return not self.is_full and max(numbers, default=-1) >= self._first_node

    def begin_backward(self, roots: Sequence[Tensor]) -> End | None:
        if not self.has_seen(roots):
            return None
        nodes = [node for node in autograd_nodes(roots) if not hasattr(node, "variable")]
        self.trace.losses = [self.value_of(root) for root in roots]
        self.trace.is_whole = not any(type(node).__name__ == "CheckpointFunctionBackward" for node in nodes)
        arrived: dict[Any, list[Value]] = {}
        hooks = contextlib.ExitStack()
        for node in nodes if self.has_gradients else ():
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
                node = trace.gradients[weight.name] = Node(gradient_name(weight.name), GRADIENT)
                span = min(part.low for part in parts), max(part.high for part in parts)
                node.inputs, node.outputs = parts, [Value(node, parts[0].dtype, parts[0].shape, *span)]
                trace.ends += parts
        return trace


class Tracing:
    """When to trace: from one update to the next of the same optimizer, and ever more seldom."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._has_gradients = False  # or only forward passes are traced
        self._tracer: _Tracer | None = None
        self._logger: CallLogger | None = None
        self._until = 0  # the id of an optimizer
        self._phases = self._most_passes = 0
        self._count = self._turns = self._next_turn = self._passes = self._traced = 0

    @property
    def is_on(self) -> bool:
        return self._tracer is not None

    def request(self, optimizer: object) -> None:
        if self._tracer is None and self._turns >= self._next_turn:
            self._count += 1
            gap = _FIRST_GAP << (self._count - _FREE_TRACES) if self._count >= _FREE_TRACES else 0
            self._next_turn = self._turns + gap
            self._start(optimizer, _MAX_PASSES)

    def note_phase(self, optimizer: object) -> None:
        """Its second step is inspected. In a job with many phases, ever fewer are."""
        self._phases += 1
        if self._tracer is None and (self._phases <= _FREE_PHASES or self._phases & (self._phases - 1) == 0):
            self._start(optimizer, _MAX_ROUTINE_PASSES)

    def _start(self, optimizer: object, most_passes: int) -> None:
        if (logger := current.logger) is not None:
            self._until, self._passes, self._traced, self._most_passes = id(optimizer), 0, 0, most_passes
            self._logger = logger
            self._tracer = logger.listener = _Tracer(self._model, logger.patches, self._has_gradients)

    def add_gradients(self) -> None:
        self._has_gradients = True
        if self._tracer is not None:
            self._tracer.has_gradients = True

    def note_obstacle(self, obstacle: str) -> None:
        if self._tracer is not None:
            self._tracer.obstacle = obstacle

    def inspect(self, roots: Sequence[Tensor], step: int, phase: int, obstacle: str) -> Inspection | None:
        """The forward pass that leads to these, if it was traced."""
        tracer = self._tracer
        if tracer is None or not tracer.has_seen(roots):
            return None
        nodes = ancestors([tracer.value_of(root).node for root in roots], tracer.trace.nodes)
        present = set(nodes)
        outputs = [value for value in tracer.outputs if value.node in present]
        experiments = GraphExperiments(roots, tracer.edges, obstacle or tracer.obstacle)
        return Inspection(step, phase, nodes, outputs, experiments)

    def trace_to(self, loss: Tensor) -> Trace | None:
        """For a loss that will get no backward pass."""
        if self._tracer is None or not self._tracer.has_seen([loss]):
            return None
        return Trace(self._tracer.trace.nodes, [self._tracer.value_of(loss)])

    def take(self, weights: dict[Weight, Tensor], needs_gradients: bool) -> Trace | None:
        """`needs_gradients` is for a pass that its forward half cannot explain."""
        if self._tracer is None:
            return None
        trace = self._tracer.finish(weights)
        is_useful = self._tracer.has_gradients or not needs_gradients
        self._passes, self._traced = self._passes + 1, self._traced + (trace is not None)
        if self._passes == self._most_passes or self._tracer.is_full:
            self.stop()
        return trace if is_useful else None

    def note_turn(self, optimizer: object) -> None:
        """An update, or with None one that was made by hand or skipped."""
        self._turns += 1
        if self._traced and (optimizer is None or self._until in (id(optimizer), id(None))):
            self.stop()

    def stop(self) -> None:
        if self._logger is not None:
            self._logger.listener = None
        self._tracer = self._logger = None
        self._traced = 0
