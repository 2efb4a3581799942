"""Saves what a faulty step was given: its inputs, its weights and its random state."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import Module

from ...findings import listing
from ..explain.step import Step
from ..observe.call_log import Entry, Slot
from ..observe.state import ModuleState, Randomness
from ..tensors import is_finite, local, size_of, type_name
from . import calls
from .first_step import FirstStep, places_of
from .record import Call, Input, Network, Record, Stored, Writer, is_storable

_MAX_DEPTH = 32  # of calls that prepare an input


def _mebibytes(size: int) -> str:
    return f"{size / 2**20:.3g} MiB" if size < 2**29 else f"{size / 2**30:.3g} GiB"


@contextlib.contextmanager
def _as_called(states: Sequence[ModuleState]) -> Iterator[None]:
    """With the attributes and buffers that the step found, and not those that it left."""
    with contextlib.ExitStack() as undo:
        for module in {module for state in states for module in state.modules}:
            undo.callback(vars(module).update, vars(module).copy())
            undo.callback(vars(module).clear)
        for state in reversed(states):
            state.apply()
        yield


class Capture:
    def __init__(self, step: Step, first: FirstStep, record: Record, budget: int) -> None:
        self._step, self._first, self._record, self._writer = step, first, record, Writer(budget)
        self._entries = {entry.serial: entry for entry in step.logged.entries}
        self._places = dict(places_of(step.logged.entries))
        self._training: set[int] = set()
        self._roots: dict[Module, None] = {}
        self._owned: set[int] = set()  # the parameters of those
        self._indices: dict[tuple[int, int], int] = {}  # of the inputs
        self._tensors: list[Tensor | None] = []  # of each input, if it is still as the step had it
        self._states: dict[bytes, Stored | None] = {}

    def save(self, folder: Path, history_per_byte: float) -> int:
        """Returns the bytes that it took. Each byte of the budget takes `history_per_byte` of history."""
        record = self._record
        for entry in self._entries.values():
            if calls.trains(entry.function, entry.slots, entry.grad_enabled, self._training):
                self._add_call(entry)
        record.obstacle = record.obstacle or self._find_obstacle()
        if not record.obstacle:
            self._store_inputs(is_direct=True)
            self._store_networks(history_per_byte)
            self._store_inputs(is_direct=False)
        self._writer.write(folder, record)
        return self._writer.size

    def _find_obstacle(self) -> str:
        if not self._record.calls:
            return "the fault is not in a forward pass that trains, or that was not recorded"
        if any(each.is_tracked and each.serial not in self._entries for each in self._slots()):
            return "the step goes on from the graph of an earlier one"
        weights = self._step.weights.items()
        spoiled = [weight.name for weight, it in weights if is_storable(it) and not is_finite(it)]
        if spoiled and self._record.fault and self._record.fault["name"] in spoiled:
            return f"the fault came before it, since {listing(spoiled, 2)} began it with NaN or Inf"
        return ""

    def _slots(self) -> Iterator[Slot]:
        return (slot for serial in self._training for slot in self._entries[serial].slots)

    # Calls

    def _add_call(self, entry: Entry) -> None:
        name = calls.call_name(entry.function)
        for place, slot in enumerate(entry.slots):
            if slot.serial not in self._training and not slot.is_tracked and id(slot.held) not in self._owned:
                self._add_input(slot, f"{name}/{place}", f"{name}/{place}", _MAX_DEPTH)
        self._training.add(entry.serial)
        self._note_network(entry.function)
        numbers = calls.numbers_in(entry.arguments)
        first = self._first.numbers.get(self._places[entry], numbers)
        changed = (first, numbers) if first != numbers and len(first) == len(numbers) else ([], [])
        call = Call(name, calls.code_at(entry.site), *changed, [], None)
        if entry.randomness is not None:
            self._add_randomness(call, entry.randomness)
        self._record.calls.append(call)

    def _add_randomness(self, call: Call, randomness: Randomness) -> None:
        for _, state in randomness.states:
            key = state.numpy().tobytes()
            if key not in self._states:
                self._states[key] = self._writer.add(state)
            call.generators += filter(None, [self._states[key]])
        if randomness.host:
            python, (kind, keys, *rest) = randomness.host
            call.host = [python, [kind, keys.tolist(), *rest]]  # type: ignore[attr-defined]

    def _note_network(self, function: object) -> None:
        for root in calls.roots_used_by(function, self._step.context.model):
            if root not in self._roots:
                self._roots[root] = None
                self._owned.update(map(id, calls.parameters_of(root).values()))

    # Inputs

    def _add_input(self, slot: Slot, use: str, feeds: str, depth: int) -> int:
        tensor, maker = slot.tensor(), self._entries.get(slot.serial)
        key = (slot.serial, slot.index) if maker else (-1, id(tensor))
        if key in self._indices:
            return self._indices[key]
        index = self._indices[key] = len(self._tensors)
        is_parameter = isinstance(tensor, torch.nn.Parameter)
        is_constant = (
            tensor is not None and not tensor.requires_grad and self._first.had(tensor, slot.version)
        )
        is_constant &= self._record.step > 1
        form = (
            (type_name(tensor), [*local(tensor).shape])
            if tensor is not None and is_storable(tensor)
            else ("", [])
        )
        self._record.inputs.append(it := Input(*form, use, feeds, is_parameter, is_constant))
        is_unchanged = tensor is not None and (tensor.is_inference() or tensor._version == slot.version)
        self._tensors.append(tensor if is_unchanged or use == feeds else None)
        if maker is not None and depth and not is_constant and not calls.picks_rows(maker, tensor):
            self._add_maker(it, maker, slot.index, depth)
            if calls.is_network(maker.function):  # a teacher, which is run again
                self._tensors[index] = None
        return index

    def _add_maker(self, it: Input, maker: Entry, result: int, depth: int) -> None:
        name, numbers = calls.call_name(maker.function), calls.numbers_in(maker.arguments)
        first = self._first.numbers.get(self._places[maker])
        it.maker, it.is_occasional = f"{name}/{result}", first is None and bool(self._first.numbers)
        it.numbers = numbers if first in (None, numbers) else None
        it.operands = [
            self._add_input(slot, f"{name}/{place}", it.feeds, depth - 1)
            for place, slot in enumerate(maker.slots)
        ]
        self._note_network(maker.function)

    def _store_inputs(self, is_direct: bool) -> None:
        """Those that they were prepared from come last, and serve only if the preparation is edited."""
        for it, tensor in zip(self._record.inputs, self._tensors):
            if tensor is not None and (it.use == it.feeds) == is_direct and (is_direct or not it.is_constant):
                it.value = self._writer.add(tensor)
                if it.value is None and is_direct:
                    why = "did not fit" if is_storable(tensor) else "is no plain, dense tensor"
                    self._record.gaps.append(
                        f"An input of {it.use.partition('/')[0]} {why}, and was not saved."
                    )

    # Weights

    def _store_networks(self, history_per_byte: float) -> None:
        parameters = {id(it): it for root in self._roots for it in calls.parameters_of(root).values()}
        sizes = [(size_of(local(it)), it.requires_grad) for it in parameters.values()]
        trained, room = sum(size for size, is_trained in sizes if is_trained), self._writer.room
        if trained > room:
            needed = math.ceil((trained + self._writer.size) * history_per_byte * 1.1 / 2**20)
            self._record.gaps.append(
                f"The weights take {_mebibytes(trained)} and did not fit the history, so the script's"
                f" own were used. To keep them, run the job with --history-size {needed}M."
            )
            return
        takes_frozen = sum(size for size, _ in sizes) <= room
        changed = {root: self._find_changes(root) for root in self._roots}
        states = [entry.modules for _, entry in self._step.logged.module_calls if entry.modules]
        with _as_called(states):
            self._record.networks = [self._store(root, *changed[root], takes_frozen) for root in self._roots]

    def _find_changes(self, root: Module) -> tuple[list[str], list[str]]:
        """The buffers and attributes that are not as after the first step, and any flag that it set."""
        sums, numbers = self._first.checksums.get(root, {}), self._first.attributes.get(root, {})
        buffers = [
            name
            for name, buffer in calls.buffers_of(root).items()
            if is_storable(buffer)
            if name not in sums
            or (buffer.numel() == 1 and not buffer.is_floating_point())
            or repr(sums[name].item()) != repr(calls.checksum(buffer).item())
        ]
        attributes = calls.attributes_of(root).items()
        return buffers, [
            name for name, (at, key) in attributes if numbers.get(name, vars(at)[key]) != vars(at)[key]
        ]

    def _store(self, root: Module, buffers: list[str], attributes: list[str], takes_frozen: bool) -> Network:
        parameters, kept = calls.parameters_of(root), calls.buffers_of(root)
        network = Network({name: [*local(it).shape] for name, it in parameters.items()})
        tensors = {name: it for name, it in parameters.items() if it.requires_grad or takes_frozen}
        # Running statistics that this very step has spoiled are no cause of it.
        tensors.update({name: kept[name] for name in buffers if name in kept and is_finite(kept[name])})
        left_out = []
        for name, tensor in tensors.items():
            if stored := self._writer.add(tensor):
                network.tensors[name] = stored
            else:
                left_out.append(name)
        if left_out:
            self._record.gaps.append(f"{listing(left_out)} could not be saved.")
        for name, tensor in parameters.items():
            if name not in tensors and is_storable(tensor):
                network.sums[name] = calls.spell(calls.checksum(tensor).item())
        places = calls.attributes_of(root)
        for name in places.keys() & attributes:
            module, key = places[name]
            network.attributes[name] = calls.spell(vars(module)[key])
        return network
