"""Turns the ATen operators of a replay into nodes."""

from __future__ import annotations

import functools
import math
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import BackwardCFunction
from torch.nn import Module
from torch.utils._python_dispatch import TorchDispatchMode

from ...graph import blame, causes, describe
from ...graph.arrays import Array
from ...graph.nodes import INPUT, PARAMETER, Node, Value, clean_name
from ...guard import Guard
from ...places import Frame, Stack
from .. import devices, private, source
from ..model import Model, Weight
from ..observe import samples
from ..observe.patches import End
from ..tensors import (
    address_of,
    extremes,
    find_tensors,
    is_finite,
    local,
    shape_of,
    size_of,
    to_array,
    type_name,
)
from .inputs import InputNames
from .isolation import Generators
from .memory import Memory, is_part, is_whole, offset_of
from .operators import COLLECTIVES, Names, Operator, operator, protocol_type

Observer = Callable[[Node, int, Tensor], None]
_MAX_DESCRIBED = 64
_MAX_BRANCH = 4  # operators from one with poles to the `where` that hides its result
_NOT_OF_ALL_RANKS = ("send", "recv", "wait")
_KERNEL = "kernel"  # what wrote to a tensor through its address, as Triton and C++ extensions do
_MAX_COPIED_BYTES, _MAX_KEPT_BYTES = 1 << 20, 64 << 20  # of inputs, in case they must be described


class Unrepeatable(Exception):
    """The step does something that one rank cannot do again by itself."""


class ReachedBackward(BaseException):
    """Ends the replay of a call that goes on to a backward pass and an update. Its argument is the roots."""


class _Scope(NamedTuple):
    path: str
    module: Module | None


def _is_culprit(value: Value, tensor: Tensor) -> bool:
    """The tensor may show less than the value, or more, so in doubt it is looked at."""
    if value.overwrote is None and (value.finite or math.prod(value.shape) == tensor.numel()):
        return not value.finite
    return not is_finite(tensor)


def _written(op: Operator, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Tensor]:
    return find_tensors([args[at] if at < len(args) else kwargs.get(name) for at, name in op.writes], [])


def _spells_infinity(args: Iterable[Any]) -> bool:
    return any(type(argument) is float and math.isinf(argument) for argument in args)


class Tracer(TorchDispatchMode):
    def __init__(
        self,
        model: Model,
        names: Names,
        memory: Memory,
        generators: Generators,
        input_names: InputNames,
        observe: Observer | None,
        meet: Callable[[], None] | None,
    ) -> None:
        """With `meet`, every rank is replaying, so collectives may run. It raises if one has given up."""
        super().__init__()  # type: ignore[no-untyped-call]
        self.nodes: list[Node] = []
        self.parameters: dict[str, Value] = {}
        self.memory, self._generators = memory, generators
        self.errors: list[str] = []  # of our own
        self._protecting, self._tracing = Guard(self.errors.append), Guard(self.errors.append)
        self.site: Stack = ()  # of the outermost call that is being made again
        self.wanted: set[int] = set()  # numbers of autograd nodes, whose outputs are to be put in `caught`
        self.caught: list[Tensor] = []
        self.stops_at_backward = False
        self._model, self._names, self._observe, self._input_names = model, names, observe, input_names
        self._meet, self._is_joint = meet, meet is not None
        self._batches: set[samples.Batch | None] = set()  # of the inputs, with None for a part of one
        self.largest_kept = math.inf  # bytes of one operator's inputs
        self._scopes = [_Scope("Default", None)]
        self._forwards: dict[int, Node] = {}  # by the number of the autograd node that each made
        self._weights: dict[int, list[tuple[Weight, Tensor]]] = {}
        self._inputs: dict[tuple[int, int, tuple[int, ...]], tuple[Tensor, Value]] = {}
        self._occurrences: dict[tuple[str, str, Frame | None], int] = {}
        self._kept_inputs: dict[Node | None, Sequence[Tensor]] = {}
        self._patches: set[Value] = set()  # forward writes to a part of a tensor
        self._described = self._kept_bytes = 0
        self._kept_settings: dict[Node | None, Sequence[Any]] = {}
        self.is_over = False  # a thread that the step began may outlive the replay
        self._turn = threading.RLock()

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # nothing is compiled during a replay, and PyTorch's guard against it is slow

    def looks_inside(self, function: Any) -> bool:
        return True

    def begin_call(self, function: Any, args: tuple[Any, ...], _: object) -> End | None:
        if args and isinstance(args[0], type) and issubclass(args[0], torch.autograd.Function):
            return functools.partial(self._leave_function, args)
        if not isinstance(function, Module):
            return None
        self._scopes.append(_Scope(self._model.path_of(function, self._scopes[-1].path), function))
        return self._leave_module

    def _leave_module(self, *_: object) -> None:
        self._scopes.pop()

    def _leave_function(self, args: tuple[Any, ...], returned: Any, _: object) -> None:
        for tensor in find_tensors(returned, []):
            if self._was_written_unseen(tensor):
                inputs = [self.memory.values.get(address_of(each)) for each in find_tensors(args, [])]
                self._add_kernel(clean_name(args[0].__name__), tensor, [*filter(None, inputs)])

    def _was_written_unseen(self, tensor: Tensor) -> bool:
        value = self.memory.values.get(address_of(tensor))
        if value is None:
            return self.memory.is_ours(tensor) and tensor.numel() > 0
        return value.finite and value.overwrote is None and is_whole(tensor) and not is_finite(tensor)

    def _add_kernel(self, word: str, tensor: Tensor, inputs: Sequence[Value]) -> Value:
        stack, autograd_node = source.stack() + self.site, private.current_autograd_node()
        scope = self._scopes[-1].path if autograd_node is None else f"Gradients/{self._scopes[-1].path}"
        node = Node(self._name(f"{scope}/{word}", word, stack), word, stack)
        node.inputs = [*inputs]
        if word == _KERNEL:
            node.word = "a kernel that PyTorch does not see, before this line"
        if not self.add(node, [tensor]):
            node.culprits = [value for value in inputs if not value.finite]
            node.detail = f"It has {describe.nonfinite(to_array(tensor))}."
        self.memory.values[address_of(tensor)] = node.outputs[0]
        return node.outputs[0]

    def _guess_kernel(self, tensor: Tensor) -> Value:
        """Its inputs are not known. The last result that held a NaN stands for them, or else the last."""
        values = [value for node in self.nodes[-_MAX_DESCRIBED:] for value in node.outputs]
        return self._add_kernel(_KERNEL, tensor, ([each for each in values if each.has_nan] or values)[-1:])

    def begin_backward(self, roots: Sequence[Tensor]) -> None:
        if self.stops_at_backward:
            raise ReachedBackward(roots)

    def expect(self, weights: Iterable[Weight]) -> None:
        """Learns where these weights are in memory now."""
        for weight in weights:
            tensor = weight.tensor()
            if tensor is not None and not torch.nn.parameter.is_lazy(tensor):
                self._weights.setdefault(address_of(tensor), []).append((weight, local(tensor)))

    def value_of(self, tensor: Tensor) -> Value:
        """What last wrote the tensor. One from outside the step becomes a parameter or an input."""
        address = address_of(tensor)
        sharers = self._weights.get(address)
        if sharers:
            if len(sharers) > 1:  # they are parts of one flat tensor
                sharers = [pair for pair in sharers if offset_of(pair[1]) <= offset_of(tensor)] or sharers
                sharers = [max(sharers, key=lambda pair: offset_of(pair[1]))]
            return self.parameter(*sharers[0])
        value = self.memory.values.get(address)
        if value is not None:
            return self._merge(value, tensor) if value in self._patches and is_whole(tensor) else value
        if self._was_written_unseen(tensor):
            return self._guess_kernel(tensor)
        key = (address, offset_of(tensor), shape_of(tensor))
        if key not in self._inputs:
            self._inputs[key] = (tensor, self._add_input(tensor))
        return self._inputs[key][1]

    def _add_input(self, tensor: Tensor) -> Value:
        stack, (path, module) = source.stack() + self.site, self._scopes[-1]
        buffers = () if module is None else module.named_buffers(recurse=False)
        buffer = next((name for name, each in buffers if address_of(each) == address_of(tensor)), "")
        stem, label = f"{path}/{clean_name(buffer or 'input')}", buffer or self._input_names.label(tensor)
        node = Node(self._name(stem, INPUT, stack, label and f"{path}/{clean_name(label)}"), INPUT, stack)
        node.word = f"the buffer {buffer}" if buffer else INPUT
        value = self._add_source(node, tensor)
        if not value.finite:
            node.provenance = self._input_names.provenance(tensor)
        if mark := samples.mark_of(tensor):
            self._batches.add(mark.batch if value.shape[:1] == mark.shape[:1] or not value.shape else None)
        return value

    def let_go(self) -> None:
        """Of its tensors, at once: the job or the next replay needs the room before a collection comes."""
        self.is_over = True
        for kept in (self._inputs, self._kept_inputs, self.caught):
            kept.clear()

    def _merge(self, patch: Value, tensor: Tensor) -> Value:
        """A node for a tensor that was written in parts, since no operator's output shows all of it."""
        stack = patch.node.stack
        node = Node(self._name(f"{self._scopes[-1].path}/merge", "merge", stack), "merge", stack)
        node.inputs = [patch]
        if not self.add(node, [tensor]):
            node.culprits = [] if blame.tainted(patch).finite else [patch]
            node.detail = f"It has {describe.nonfinite(to_array(tensor))}."
        self.memory.values[address_of(tensor)] = node.outputs[0]
        return node.outputs[0]

    def parameter(self, weight: Weight, tensor: Tensor) -> Value:
        if weight.name not in self.parameters:
            self.parameters[weight.name] = self._add_source(Node(weight.name, PARAMETER), tensor)
            value = self.parameters[weight.name]
            if (
                not value.finite
                and value.dtype == "float16"
                and (found := self._model.epsilon_of(weight.tensor()))
            ):
                value.node.cause = causes.vanishing_epsilon(*found)
        return self.parameters[weight.name]

    def _add_source(self, node: Node, tensor: Tensor) -> Value:
        if not self.add(node, [tensor]):
            node.detail = f"It has {describe.nonfinite(to_array(tensor))}."
        return node.outputs[0]

    def add(self, node: Node, outputs: Sequence[Tensor]) -> bool:
        self.nodes.append(node)
        return self.measure(node, outputs)

    def measure(self, node: Node, outputs: Sequence[Tensor]) -> bool:
        """Returns whether they are all finite."""
        are_finite = True
        for slot, tensor in enumerate(outputs):
            value = Value(node, type_name(tensor), shape_of(tensor), *extremes(tensor))
            node.outputs.append(value)
            are_finite = are_finite and value.finite
            if self._observe is not None:
                self._observe(node, slot, tensor)
        return are_finite

    def add_failed_call(self, name: str, operands: Sequence[Tensor], stack: Stack) -> str:
        """A node with no outputs, from which the call's inputs can be reached. Returns its name."""

        def add() -> str:
            kind = clean_name(name)
            inputs = [self.value_of(tensor) for tensor in operands]
            node = Node(self._name(f"{self._scopes[-1].path}/{kind}", kind, stack), kind, stack)
            node.inputs = inputs
            self.add(node, [])
            return node.name

        with private.without_dispatch_modes():
            return Guard().run(add) or ""

    def __torch_dispatch__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        if self.is_over:
            return func(*args, **(kwargs or {}))
        with self._turn:
            return self._trace_operator(func, args, kwargs or {})

    def _trace_operator(self, func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if func.namespace in COLLECTIVES and self._meet is None:
            raise Unrepeatable(f"it calls {func._opname.strip('_')}, which needs the other ranks")
        call = self._protecting.run(self._protect, func, args, kwargs) or func
        finish = self._tracing.run(self._begin_operator, func, args, kwargs)
        if self.errors:
            raise Unrepeatable(self.errors[0])
        if self._meet and func.namespace in COLLECTIVES and not func._opname.startswith(_NOT_OF_ALL_RANKS):
            self._meet()
        returned = call(*args, **kwargs)
        if finish is not None:
            self._tracing.run(finish, returned)
        return returned

    def _is_node(self, op: Operator) -> bool:
        return op.is_node and not (self._is_joint and (op.is_collective or source.is_sharding()))

    def _protect(self, func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Callable[..., Any] | None:
        op = operator(func)
        if (op.writes or op.is_random) and self._is_node(op):
            self.memory.protect(_written(op, args, kwargs), (*args, *kwargs.values()))
        return self._generators.redirect(func, args, kwargs) if op.is_random else None

    def _begin_operator(
        self, func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Callable[[Any], None]:
        op, number = operator(func), private.next_sequence_number() - 1
        if not self._is_node(op):
            return functools.partial(self._finish_other, op, number)
        operands = find_tensors(op.shown(args), [])
        if kwargs:
            find_tensors([item for key, item in kwargs.items() if key != "out"], operands)
        inputs = [self.value_of(tensor) for tensor in operands]
        culprits = [value for value, tensor in zip(inputs, operands) if _is_culprit(value, tensor)]
        written = _written(op, args, kwargs) if op.writes else []
        if written and not culprits and size_of(written[0]) < _MAX_COPIED_BYTES:
            operands = [tensor.clone() if tensor is written[0] else tensor for tensor in operands]
        node = self._begin(op, args, number)

        def finish(returned: Any) -> None:
            outputs = [returned] if isinstance(returned, Tensor) else find_tensors(returned, []) or written
            outputs, scratch = outputs[: op.output_count], outputs[op.output_count or len(outputs) :]
            if outputs:
                node.inputs = inputs
                settings = [each for each in args if isinstance(each, (int, float))]
                if not self.add(node, outputs):
                    if not (culprits or written):
                        self._find_unseen_writes(node, operands, culprits)
                    node.culprits, node.literal = culprits, _spells_infinity((*args, *kwargs.values()))
                    with devices.unless_full():
                        self._describe(node, outputs, operands, settings)
                self._place(node, outputs, written)
                for tensor in scratch:
                    self._place(node, [tensor], ())
                if op.name == "where" and not node.forward and node.outputs[0].finite:
                    self._note_hidden(node)
                if op.is_singular and not node.forward and self._kept_bytes < _MAX_KEPT_BYTES:
                    self._keep(node, operands, settings)
            if number in self.wanted:
                find_tensors(returned, self.caught)

        return finish

    def _keep(self, node: Node, operands: Sequence[Tensor], settings: Sequence[Any]) -> None:
        if (size := sum(map(size_of, operands))) <= self.largest_kept:
            self._kept_inputs[node], self._kept_settings[node] = operands, settings
            self._kept_bytes += size

    def _find_unseen_writes(self, node: Node, operands: Sequence[Tensor], culprits: list[Value]) -> None:
        """Before an operator is blamed: its inputs were finite when made, but may not have stayed so."""
        self.nodes.pop()  # it comes after the kernels
        for at, tensor in enumerate(operands):
            if self.memory.is_ours(tensor) and self._was_written_unseen(tensor):
                node.inputs[at] = self._guess_kernel(tensor)
                culprits.append(node.inputs[at])
        self.nodes.append(node)

    def _note_hidden(self, where: Node) -> None:
        nodes = {value.node for value in where.inputs if value.dtype != "bool"}
        for _ in range(_MAX_BRANCH):
            for node in nodes:
                if not node.literal and node.inputs and not all(value.finite for value in node.outputs):
                    node.cause = causes.HIDDEN_BRANCH
            nodes = {value.node for node in nodes for value in node.inputs}

    def _finish_other(self, op: Operator, number: int, returned: Any) -> None:
        if op.name == "lift_fresh":  # of data from outside PyTorch, which may be NumPy's own memory
            self.memory.values.pop(address_of(returned), None)
            self.memory.ours.discard(address_of(returned))
        elif not op.is_view and not op.writes:
            self.memory.add_blank(find_tensors(returned, []))
        elif number not in self._forwards and private.current_autograd_node() is None:
            self._forwards[number] = Node(
                f"{self._scopes[-1].path}/{op.name}", op.name, source.stack() + self.site
            )
        if number in self.wanted:
            find_tensors(returned, self.caught)

    def _name(self, stem: str, op: str, stack: Stack, shown: str = "") -> str:
        key = (stem, op, stack[0] if stack else None)
        occurrence = self._occurrences[key] = self._occurrences.get(key, 0) + 1
        return self._names.get(*key, occurrence, shown)

    def _begin(self, op: Operator, args: tuple[Any, ...], number: int) -> Node:
        autograd_node, stack = private.current_autograd_node(), source.stack()
        is_tracking = autograd_node is None or torch.is_grad_enabled()
        if autograd_node is None or (is_tracking and stack):
            scope = self._scopes[-1].path
            stem = f"{scope}/{op.name}" if autograd_node is None else f"Recomputed/{scope}/{op.name}"
            kind, stack = protocol_type(op.name, args), stack + self.site
            node = Node(self._name(stem, kind, stack), kind, stack)
            node.word = op.name
        else:
            forward = self.forward_of(autograd_node)
            stack += forward.stack  # the backward of a custom Function has lines of its own
            stem = (forward.name.rpartition("-op")[0] or forward.name).removeprefix("Gradients/")
            node = Node(self._name(f"Gradients/{stem}", op.name, stack), op.name, stack)
            node.forward = forward
        if is_tracking:
            self._forwards.setdefault(number, node)
        return node

    def forward_of(self, autograd_node: Any) -> Node:
        number = autograd_node._sequence_nr()
        # Writing to a view makes autograd nodes that no operator shows, just after the one that does.
        forward = self._forwards.get(number)
        forward = forward or next(filter(None, map(self._forwards.get, range(number, number - 4, -1))), None)
        if forward is None or isinstance(autograd_node, BackwardCFunction):
            name = clean_name(type(autograd_node).__name__.removesuffix("Backward"))
            scope = forward.name.rpartition("/")[0] if forward else "Default"
            return Node(f"{scope}/{name}", name, forward.stack if forward else self.site)
        return forward

    def _place(self, node: Node, outputs: Sequence[Tensor], written: Sequence[Tensor]) -> None:
        memory = self.memory
        for tensor, value in zip(outputs, node.outputs):
            address = address_of(tensor)
            if written and not node.forward and (old := memory.values.get(address)):
                old.node.written_by = old.node.written_by or node
            if not (written and address in map(address_of, written)):
                memory.ours.add(address)
            elif is_part(tensor):
                value.overwrote = memory.values.get(address)
                node.inputs += filter(None, [value.overwrote])
                if not node.forward:
                    self._patches.add(value)
            memory.values[address] = value

    def _name_rows(self, output: Array) -> str:
        """If it has as many rows as the step's only batch, and just some of them are bad."""
        batch = next(iter(self._batches)) if len(self._batches) == 1 else None
        if batch is None or not output.values.ndim or not batch.has_rows(len(output.values)):
            return ""
        rows = describe.bad_rows(output)
        return batch.name_rows(rows).sentence if 0 < len(rows) < len(output.values) else ""

    def _describe(
        self, node: Node, outputs: Sequence[Tensor], operands: Sequence[Tensor], settings: Sequence[Any]
    ) -> None:
        """Only where a fault could have begun, and while the tensors are at hand."""
        if node.literal or self._described == _MAX_DESCRIBED or any(v.has_nan for v in node.culprits):
            return
        worst = max(node.outputs, key=lambda value: (value.has_nan, not value.finite))
        if worst.has_nan or not node.culprits:
            self._described += 1
            shown, roles = self._kept_inputs.get(node.forward, operands), []
            if node.forward and shown is operands:
                roles = [f"The {ordinal} input of its {node.op}" for ordinal in describe.ORDINALS]
            output = to_array(outputs[node.outputs.index(worst)])
            arrays = [*map(to_array, shown[:4])]
            node.detail = describe.outcome(output, arrays, roles)
            node.detail = f"{node.detail} {self._name_rows(output)}".rstrip()
            evidence = causes.Evidence(
                [each.values for each in arrays],
                self._kept_settings.get(node.forward, settings),
                output.values.size,
            )
            if node.forward and node.forward.cause is causes.HIDDEN_BRANCH:
                node.cause = causes.HIDDEN_BRANCH
            elif not roles:
                node.cause = causes.find_cause(
                    (node.forward or node).word, node.forward is not None, evidence
                )
