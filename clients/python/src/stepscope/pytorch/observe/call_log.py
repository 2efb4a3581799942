"""The outermost calls that the program makes, from which a step can be run again.

An entry is one call of a top-level module, or of a torch function outside any module. Activations are known
by the entry that made them, and are not kept alive; nor is what a teacher has just computed. Other tensors
that carry no gradient are held, so the entries that made those are needed only to explain them.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import Module

from ...places import Stack
from .. import private, source
from ..tensors import find_tensors, size_of, substitute
from .state import ModuleState, Randomness, current_autocast

MAX_ENTRIES = 20_000
_OPTIONAL_ENTRIES, _OPTIONAL_BYTES = 256, 64 << 20
_MAX_AGE = 16  # backward passes that an entry may sit out
_MAX_REDONE = 64  # entries to be run again for one tensor that is not held


class Slot:
    """A tensor in an entry's arguments."""

    __slots__ = ("held", "index", "serial", "version", "weak")

    def __init__(self, serial: int, index: int, tensor: Tensor | None, is_weak: bool = False) -> None:
        self.serial, self.index = serial, index  # which result of which entry; the serial may be -1
        self.held = None if is_weak else tensor
        self.weak = weakref.ref(tensor) if is_weak and tensor is not None else None
        self.version = -1 if tensor is None or tensor.is_inference() else tensor._version

    def tensor(self) -> Tensor | None:
        return self.held if self.weak is None else self.weak()

    @property
    def is_tracked(self) -> bool:
        return self.weak is None and (self.held is None or self.held.grad_fn is not None)


class Entry:
    __slots__ = (
        *("_function", "arguments", "autocast", "born", "grad_enabled", "is_random", "is_tracked", "load"),
        *("modules", "randomness", "redone", "results", "sequence", "serial", "site", "slots", "writes"),
        "cleared_by",
    )

    def __init__(self, function: Callable[..., Any], serial: int, born: int) -> None:
        self._function: Any = function
        self.serial, self.born = serial, born
        self.site = source.stack()
        self.grad_enabled = torch.is_grad_enabled()
        self.autocast = current_autocast()
        self.arguments: tuple[tuple[Any, ...], dict[str, Any]] = ((), {})  # with a Slot for each tensor
        self.slots: list[Slot] = []
        self.results: list[weakref.ref[Tensor]] = []
        self.modules: ModuleState | None = None
        self.randomness: Randomness | None = None
        self.sequence = range(0)  # the numbers of the autograd nodes that it made
        self.writes = False  # to its first argument
        self.is_random = False
        self.is_tracked = False  # a result carries a gradient
        self.cleared_by: object = None  # the screen that saw all of it, and nothing that may be a hit
        self.load = 0  # bytes held
        self.redone = 0  # if its results are not to be held: the entries that it takes to make them again

    @property
    def function(self) -> Any:
        """None for a teacher that the job has let go."""
        return self._function() if type(self._function) is weakref.ref else self._function

    def let_module_go(self) -> None:
        self._function = weakref.ref(self._function)


def results_of(returned: Any, written: Tensor | None) -> list[Tensor]:
    if written is None:
        return find_tensors(returned, [])
    return [written] if written._base is None else [written, written._base]


class LoggedCalls(NamedTuple):
    """The calls that lead to one backward pass, or to an exception."""

    entries: Sequence[Entry]
    roots: Sequence[Slot] = ()
    root_gradients: Sequence[Tensor | None] = ()
    site: Stack = ()  # of the backward pass
    is_inside: bool = False  # the last entry makes the backward pass itself

    @property
    def module_calls(self) -> list[tuple[Module, Entry]]:
        calls = [(entry.function, entry) for entry in self.entries if entry.modules]
        return [call for call in calls if call[0] is not None]

    @property
    def uses_float16(self) -> bool:
        return any(dtype is torch.float16 for entry in self.entries for _, dtype in entry.autocast)

    @property
    def loss_site(self) -> Stack:
        """Of the last call before the backward pass that did more than scale the loss."""
        calls = [
            entry for entry in self.entries if entry.is_tracked and (len(entry.slots) > 1 or entry.modules)
        ]
        return calls[-1].site if calls else self.site

    @property
    def leaves(self) -> list[Tensor]:
        held = [slot.held for entry in self.entries for slot in entry.slots]
        return [tensor for tensor in held if tensor is not None and tensor.requires_grad and tensor.is_leaf]


class CallLog:
    def __init__(self) -> None:
        self._entries: dict[int, Entry] = {}
        self._made: dict[int, tuple[weakref.ref[Tensor], int, int]] = {}
        self.serial = self._pruned_at = self._passes = self._load = 0
        self._max_count, self._max_load = 2 * _OPTIONAL_ENTRIES, _OPTIONAL_BYTES

    def begin(self, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Entry:
        self.serial += 1
        entry = Entry(function, self.serial, self._passes)

        def take(tensor: Tensor) -> Slot:
            slot = self.slot(tensor)
            entry.slots.append(slot)
            if slot.held is not None and not isinstance(tensor, torch.nn.Parameter):
                entry.load += size_of(tensor)
            return slot

        entry.arguments = (substitute(args, Tensor, take), substitute(kwargs, Tensor, take))
        return entry

    def finish(self, entry: Entry, results: Sequence[Tensor], first_sequence: int) -> None:
        entry.is_tracked = any(tensor.grad_fn is not None for tensor in results)
        if not entry.is_tracked and any(slot.serial < 0 and slot.is_tracked for slot in entry.slots):
            return  # it reads a past step's result, whose graph it would keep alive
        if not entry.is_tracked and not any(slot.is_tracked for slot in entry.slots):
            self._weigh(entry)
        entry.sequence = range(first_sequence, private.next_sequence_number())
        for index, tensor in enumerate(results):
            if not isinstance(tensor, torch.nn.Parameter):
                entry.results.append(weakref.ref(tensor))
                self._made[id(tensor)] = (entry.results[-1], entry.serial, index)
        self._entries[entry.serial] = entry
        self._load += entry.load
        if len(self._entries) > self._max_count or self._load > self._max_load:
            self._prune()

    def _weigh(self, entry: Entry) -> None:
        """What a model has computed without a gradient is large, and quickly made again."""
        makers = [
            self._entries[slot.serial] for slot in entry.slots if slot.weak and slot.serial in self._entries
        ]
        is_model = entry.modules is not None and next(entry.function.parameters(), None) is not None
        if is_model:
            entry.let_module_go()
        if is_model or makers:
            redone = 1 + sum(maker.redone for maker in makers)
            entry.redone = redone if redone <= _MAX_REDONE else 0

    def tidy(self) -> None:
        if self._pruned_at != self.serial:
            self._prune()

    def slot(self, tensor: Tensor) -> Slot:
        made = self._made.get(id(tensor))
        if made is not None and made[0]() is tensor and made[1] in self._entries:
            is_weak = self._entries[made[1]].redone > 0
            return Slot(made[1], made[2], tensor if tensor.grad_fn is None else None, is_weak)
        slot = Slot(-1, 0, tensor)
        if tensor.grad_fn is not None:  # it left a module by a side door: an attribute, or a hook
            number = tensor.grad_fn._sequence_nr()
            maker = next((e for e in reversed(self._entries.values()) if e.sequence.start <= number), None)
            if maker is not None and number in maker.sequence:
                slot.serial, slot.index = maker.serial, -1
        return slot

    def maker_of(self, slot: Slot) -> Entry | None:
        return self._entries.get(slot.serial)

    def tensor_of(self, slot: Slot) -> Tensor | None:
        """If it is still alive."""
        held, maker = slot.tensor(), self.maker_of(slot)
        is_result = held is None and maker is not None and 0 <= slot.index < len(maker.results)
        return maker.results[slot.index]() if maker and is_result else held

    def peek(self, roots: Sequence[Tensor], gradients: Sequence[Tensor | None]) -> LoggedCalls:
        slots = [self.slot(root) for root in roots]
        return LoggedCalls(self._ancestors(slots), slots, gradients, source.stack())

    def take(
        self, roots: Sequence[Tensor], gradients: Sequence[Tensor | None], retained: bool
    ) -> LoggedCalls:
        """For a backward pass from these roots. What it uses up leaves the log."""
        logged = self.peek(roots, gradients)
        self._passes += 1
        if not retained:
            for entry in self._ancestors(logged.roots, tracked_only=True):
                del self._entries[entry.serial]
        self._prune(keep_recent=False)
        return logged

    def leading_to(self, entry: Entry) -> LoggedCalls:
        return LoggedCalls([*self._ancestors(entry.slots), entry])

    def latest(self) -> LoggedCalls:
        """What leads to the last result that carries a gradient."""
        last = next((entry for entry in reversed(self._entries.values()) if entry.is_tracked), None)
        return self.leading_to(last) if last else LoggedCalls(())

    def _ancestors(self, slots: Iterable[Slot], tracked_only: bool = False) -> list[Entry]:
        found: dict[int, Entry] = {}
        pending = [slot.serial for slot in slots]
        while pending:
            entry = self._entries.get(pending.pop())
            if entry is not None and entry.serial not in found and (entry.is_tracked or not tracked_only):
                found[entry.serial] = entry
                pending += [slot.serial for slot in entry.slots]
        return [found[serial] for serial in sorted(found)]

    def _prune(self, keep_recent: bool = True) -> None:
        """Keeps what a backward pass may yet need and, within a budget, what would explain its inputs."""
        young = [entry for entry in self._entries.values() if self._passes - entry.born <= _MAX_AGE]
        self._entries = {entry.serial: entry for entry in young[-MAX_ENTRIES:]}
        live = [e for e in self._entries.values() if any(result() is not None for result in e.results)]
        ends = [Slot(e.serial, 0, None) for e in live if e.is_tracked or keep_recent or not e.modules]
        needed = {entry.serial for entry in self._ancestors(ends, tracked_only=True)}
        kept, count, load = [], 0, 0
        room = 0 if private.is_profiling() else _OPTIONAL_ENTRIES  # or a profile would show a leak in the job
        for entry in reversed(self._ancestors(ends)):
            fits = count < room and load + entry.load <= _OPTIONAL_BYTES // 2
            if fits or entry.serial in needed:
                kept.append(entry)
                needed.update(slot.serial for slot in entry.slots if slot.weak)
                if not entry.is_tracked:
                    count, load = count + 1, load + entry.load
        self._entries = {entry.serial: entry for entry in reversed(kept)}
        self._made = {key: made for key, made in self._made.items() if made[1] in self._entries}
        self._load, self._pruned_at = sum(entry.load for entry in kept), self.serial
        self._max_count = 2 * max(len(kept), _OPTIONAL_ENTRIES)
        self._max_load = max(2 * self._load, _OPTIONAL_BYTES)
