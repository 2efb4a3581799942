"""Turns the ATen operators of a replay into nodes, and undoes their writes to memory from outside it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import Module
from torch.utils._python_dispatch import TorchDispatchMode

from .. import describe
from ..graph import INPUT, PARAMETER, Frame, Node, Value, clean_name
from . import private, source
from .model import Model, Weight
from .operators import Names, Operator, operator, protocol_type
from .tensors import extremes, find_tensors, is_finite, local, size_of, to_array, type_name

Observer = Callable[[Node, int, Tensor], None]
_MAX_DESCRIBED = 64
_MAX_KEPT_BYTES = 64 << 20


class Unrepeatable(Exception):
    """The step does something that one rank cannot do again by itself."""


class ReachedBackward(BaseException):
    """Ends the replay of a call that goes on to a backward pass and an update. Its argument is the roots."""


class _Memory(NamedTuple):
    pin: private.StorageWeakRef  # keeps the address from being used again, but not the bytes
    value: Value | None  # what last wrote it
    is_ours: bool  # made during the replay


def _address(tensor: Tensor) -> int:
    try:
        return int(private.storage_address(local(tensor)))
    except (RuntimeError, NotImplementedError):  # sparse tensors have no storage
        return id(tensor)


def _pin(tensor: Tensor) -> Any:
    return (
        tensor if _address(tensor) == id(tensor) else private.StorageWeakRef(local(tensor).untyped_storage())
    )


def _shape(tensor: Tensor) -> tuple[int, ...]:
    return (tensor.numel(),) if tensor.is_nested else tuple(local(tensor).shape)


def _is_part(tensor: Tensor) -> bool:
    return (
        _address(tensor) != id(tensor) and size_of(local(tensor)) < local(tensor).untyped_storage().nbytes()
    )


def _is_culprit(value: Value, tensor: Tensor) -> bool:
    """The tensor may show less than the value, or more, so in doubt it is looked at."""
    return (not value.finite or value.overwrote is not None) and not is_finite(tensor)


def _spells_infinity(args: Iterable[Any]) -> bool:
    return any(type(argument) is float and math.isinf(argument) for argument in args)


class Tracer(TorchDispatchMode):
    running: Tracer | None = None

    def __init__(self, model: Model, names: Names, observe: Observer | None, is_joint: bool) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.nodes: list[Node] = []
        self.site: tuple[Frame, ...] = ()  # of the outermost call that is being made again
        self.forwards: dict[int, Node] = {}  # by the number of the autograd node that each made
        self.wanted: set[int] = set()  # such numbers, whose outputs are to be put in `caught`
        self.stops_at_backward = False
        self.caught: list[Tensor] = []
        self.parameters: dict[Weight, Value] = {}
        self.has_empty_input: set[Node] = set()
        self._model, self._names, self._observe, self._is_joint = model, names, observe, is_joint
        self._scopes = ["Default"]
        self._memory: dict[int, _Memory] = {}
        self._weights: dict[int, list[tuple[Weight, Tensor]]] = {}
        self._inputs: dict[tuple[int, int, tuple[int, ...]], tuple[Any, Value]] = {}
        self._occurrences: Counter[tuple[str, str, Frame | None]] = Counter()
        self._originals: list[tuple[Tensor, Tensor, int]] = []
        self._generators: list[tuple[torch.Generator, Tensor]] = []
        self._forward_inputs: dict[Node | None, Sequence[Tensor]] = {}
        self._described = self._kept_bytes = 0

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # nothing is compiled during a replay, and PyTorch's guard against it is slow

    def call_module(self, call: Any, module: Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        scope = self._model.scope_of(module)
        if scope is None:
            self._scopes.append(f"{self._scopes[-1]}/{clean_name(type(module).__name__)}")
        else:
            self._scopes.append(f"Default/{scope}" if scope else "Default")
        try:
            return call(module, *args, **kwargs)
        finally:
            self._scopes.pop()

    def expect(self, weights: Iterable[Weight]) -> None:
        """Learns where these weights are in memory now."""
        for weight in weights:
            tensor = weight.tensor()
            if tensor is not None and not torch.nn.parameter.is_lazy(tensor):
                self._weights.setdefault(_address(tensor), []).append((weight, local(tensor)))

    def is_ours(self, tensor: Tensor) -> bool:
        memory = self._memory.get(_address(tensor))
        return memory is not None and memory.is_ours

    def equate(self, held: Tensor, replayed: Tensor) -> None:
        """The step's own tensor will stand in for the one that the replay made."""
        memory = self._memory.get(_address(replayed))
        if memory is not None and _address(held) != _address(replayed):
            self._memory[_address(held)] = _Memory(_pin(held), memory.value, False)

    def value_of(self, tensor: Tensor) -> Value:
        """What last wrote the tensor. One from outside the step becomes a parameter or an input."""
        address = _address(tensor)
        sharers = self._weights.get(address)
        if sharers and not (self._is_joint and self.is_ours(tensor)):
            offset = local(tensor).storage_offset() if len(sharers) > 1 else 0
            earlier = [pair for pair in sharers if pair[1].storage_offset() <= offset] or sharers
            return self.parameter(*max(earlier, key=lambda pair: pair[1].storage_offset()))
        memory = self._memory.get(address)
        if memory is not None and memory.value is not None:
            return memory.value
        key = (address, 0 if address == id(tensor) else local(tensor).storage_offset(), _shape(tensor))
        if key not in self._inputs:
            stack = source.stack() + self.site
            node = Node(self._name(f"{self._scopes[-1]}/input", INPUT, stack), INPUT, stack)
            self._inputs[key] = (_pin(tensor), self.add(node, [tensor]).outputs[0])
        return self._inputs[key][1]

    def parameter(self, weight: Weight, tensor: Tensor) -> Value:
        if weight not in self.parameters:
            self.parameters[weight] = self.add(Node(weight.name, PARAMETER), [tensor]).outputs[0]
        return self.parameters[weight]

    def add(self, node: Node, outputs: Sequence[Tensor]) -> Node:
        self.nodes.append(node)
        for slot, tensor in enumerate(outputs):
            value = Value(node, type_name(tensor), _shape(tensor), *extremes(tensor))
            node.outputs.append(value)
            if node.op in (INPUT, PARAMETER) and not value.finite:
                node.detail = f"It has {describe.nonfinite(to_array(tensor))}."
            if self._observe is not None:
                self._observe(node, slot, tensor)
        return node

    def undo(self) -> None:
        with torch.no_grad():
            for tensor, original, version in reversed(self._originals):
                tensor.copy_(original)
                private.set_versions((tensor,), (version,))
        for generator, state in reversed(self._generators):
            generator.set_state(state)
        self._originals, self._generators, self.caught, self._forward_inputs = [], [], [], {}

    def __torch_dispatch__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        op = operator(func)
        if op.is_collective and not self._is_joint:
            raise Unrepeatable(f"it calls {op.name}, which needs the other ranks")
        autograd_node = private.current_autograd_node()
        number = private.next_sequence_number() - 1
        if not op.is_node or (self._is_joint and (op.is_collective or source.is_sharding())):
            return self._pass_over(op, func(*args, **kwargs), number, autograd_node is None)

        operands = find_tensors(args if op.reads_first else args[1:], [])
        operands += find_tensors([item for key, item in kwargs.items() if key != "out"], []) if kwargs else ()
        inputs = [self.value_of(tensor) for tensor in operands]
        culprits = [v for v, t in zip(inputs, operands) if _is_culprit(v, t)]
        written = self._guard(op, args, kwargs) if op.writes or op.is_random else []
        if written and self._described < _MAX_DESCRIBED and size_of(written[0]) < 1 << 20:
            operands = [tensor.clone() if tensor is written[0] else tensor for tensor in operands]
        node = self._begin(op, args, number, autograd_node)
        returned = func(*args, **kwargs)

        outputs = [returned] if isinstance(returned, Tensor) else find_tensors(returned, []) or written
        if outputs:
            node.inputs = inputs
            self._record(node, outputs, written)
            if not all(value.finite for value in node.outputs):
                node.culprits, node.literal = culprits, _spells_infinity((*args, *kwargs.values()))
                self._describe(node, outputs, operands)
            if op.is_singular and not node.forward and self._kept_bytes < _MAX_KEPT_BYTES:
                self._forward_inputs[node] = operands
                self._kept_bytes += sum(map(size_of, operands))
            if any(0 in value.shape for value in inputs):
                self.has_empty_input.add(node)
            if number in self.wanted:
                self.caught += outputs
        return returned

    def _pass_over(self, op: Operator, returned: Any, number: int, is_forward: bool) -> Any:
        if not op.is_view:
            for tensor in find_tensors(returned, []):
                if _address(tensor) not in self._memory and not op.writes:
                    self._memory[_address(tensor)] = _Memory(_pin(tensor), None, True)
        elif is_forward and number not in self.forwards:
            self.forwards[number] = Node(f"{self._scopes[-1]}/{op.name}", op.name, source.stack() + self.site)
        if number in self.wanted:
            find_tensors(returned, self.caught)
        return returned

    def _guard(self, op: Operator, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Tensor]:
        """Saves what the operator is about to change and is not ours. Returns what it will write to."""
        written = find_tensors(
            [args[at] if at < len(args) else kwargs.get(name) for at, name in op.writes], []
        )
        for tensor in written:
            if not self.is_ours(tensor) and not tensor.is_inference():
                self._originals.append((tensor, tensor.clone(), tensor._version))
        for item in (*args, *kwargs.values()):
            if isinstance(item, torch.Generator):
                self._generators.append((item, item.get_state()))
        return written

    def _name(self, stem: str, op: str, stack: tuple[Frame, ...]) -> str:
        key = (stem, op, stack[0] if stack else None)
        self._occurrences[key] += 1
        return self._names.get(*key, self._occurrences[key])

    def _begin(self, op: Operator, args: tuple[Any, ...], number: int, autograd_node: Any) -> Node:
        kind, stack = protocol_type(op.name, args), source.stack()
        if autograd_node is None or (torch.is_grad_enabled() and stack and number not in self.forwards):
            scope = self._scopes[-1] if autograd_node is None else f"Recomputed/{self._scopes[-1]}"
            stack += self.site
            node = Node(self._name(f"{scope}/{op.name}", kind, stack), kind, stack)
            node.word = op.name
            self.forwards.setdefault(number, node)
            return node
        forward = self.forward_of(autograd_node)
        stack += forward.stack  # the backward of a custom Function has lines of its own
        stem = forward.name.rpartition("-op")[0] or forward.name
        node = Node(
            self._name(f"Gradients/{stem.removeprefix('Gradients/')}", op.name, stack), op.name, stack
        )
        node.forward = forward
        if torch.is_grad_enabled():
            self.forwards.setdefault(number, node)
        return node

    def forward_of(self, autograd_node: Any) -> Node:
        number = autograd_node._sequence_nr()
        # Writing to a view makes autograd nodes that no operator shows, just after the one that does.
        forward = next(filter(None, map(self.forwards.get, range(number, number - 4, -1))), None)
        if forward is None or isinstance(autograd_node, torch.autograd.function.BackwardCFunction):
            name = clean_name(type(autograd_node).__name__.removesuffix("Backward"))
            scope = forward.name.rpartition("/")[0] if forward else "Default"
            return Node(f"{scope}/{name}", name, forward.stack if forward else self.site)
        return forward

    def _record(self, node: Node, outputs: Sequence[Tensor], written: Sequence[Tensor]) -> None:
        for tensor, value in zip(outputs, self.add(node, outputs).outputs):
            address = _address(tensor)
            before = self._memory.get(address)
            if before is None:
                self._memory[address] = _Memory(
                    _pin(tensor), value, not any(tensor is each for each in written)
                )
                continue
            if before.value is not None and written and _is_part(tensor):
                value.overwrote = before.value
                node.inputs.append(before.value)
            self._memory[address] = _Memory(before.pin, value, before.is_ours)

    def _describe(self, node: Node, outputs: Sequence[Tensor], operands: Sequence[Tensor]) -> None:
        """Only where a fault could have begun, and while the tensors are at hand."""
        worst = max(range(len(outputs)), key=lambda i: (node.outputs[i].has_nan, not node.outputs[i].finite))
        is_new = not node.culprits or (
            node.outputs[worst].has_nan and not any(v.has_nan for v in node.culprits)
        )
        if is_new and not node.literal and self._described < _MAX_DESCRIBED:
            self._described += 1
            shown, roles = self._forward_inputs.get(node.forward, operands), []
            if node.forward and shown is operands:
                roles = [f"The {ordinal} input of its {node.op}" for ordinal in describe.ORDINALS]
            node.detail = describe.outcome(to_array(outputs[worst]), [*map(to_array, shown[:4])], roles)
