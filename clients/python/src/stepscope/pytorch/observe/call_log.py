"""The outermost calls that the program makes, from which a step can be run again.

An entry is one call of a top-level module, or of a torch function outside any module. Activations are known
by the entry that made them, and are not kept alive; nor is what a teacher has just computed. Other tensors
that carry no gradient are held, so the entries that made those are needed only to explain them.
"""

from __future__ import annotations

import functools
import itertools
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module

from ... import speedups
from ...places import Stack
from .. import private, source
from ..tensors import ATOMS, find_tensors, is_parameter, size_of, substitute
from .state import ModuleState, Randomness, current_autocast

MAX_ENTRIES = 20_000
OPTIONAL_ENTRIES, _OPTIONAL_BYTES = 256, 64 << 20
_MAX_AGE = 16  # backward passes that an entry may sit out
_LIGHT_BYTES, _LIGHT_PASSES = 1 << 20, 8  # a log that holds less is pruned only this often
_MAX_REDONE = 64  # entries to be run again for one tensor that is not held; as in speedups/log.c
_NO_NODES = range(0)


class Slot:
    """A tensor in an entry's arguments."""

    __slots__ = ("held", "index", "is_tracked", "serial", "version", "weak")

    def __init__(self, serial: int, index: int, tensor: Tensor | None, is_weak: bool = False) -> None:
        self.serial, self.index = serial, index  # which result of which entry; the serial may be -1
        self.held = None if is_weak else tensor
        self.weak = weakref.ref(tensor) if is_weak and tensor is not None else None
        if tensor is None:
            self.is_tracked, self.version = True, -1
        else:
            self.is_tracked = not is_weak and not tensor.is_leaf
            self.version = -1 if tensor.is_inference() else tensor._version

    def tensor(self) -> Tensor | None:
        return self.held if self.weak is None else self.weak()


class Entry:
    __slots__ = (
        *("_function", "arguments", "autocast", "born", "grad_enabled", "is_random", "is_tracked", "load"),
        *("modules", "randomness", "redone", "results", "sequence", "serial", "site", "slots", "writes"),
        *("cleared_by", "leaves", "makers", "packing"),
    )

    def __init__(self, function: Callable[..., Any], serial: int, born: int, site: Stack) -> None:
        self._function: Any = function
        self.serial, self.born = serial, born
        self.site = site
        self.grad_enabled = torch.is_grad_enabled()
        self.autocast, self.packing = current_autocast(), private.saved_tensor_hooks()
        self.arguments: tuple[tuple[Any, ...], dict[str, Any]] = ((), {})  # with a Slot for each tensor
        self.slots: list[Slot] = []
        self.makers: list[int] = []  # the slots' serials
        self.leaves: tuple[Tensor, ...] = ()  # among the slots, those that want a gradient
        self.results: list[weakref.ref[Tensor]] = []
        self.modules: ModuleState | None = None
        self.randomness: Randomness | None = None
        self.sequence = _NO_NODES  # the numbers of the autograd nodes that it made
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


# `CallLog.begin` and `finish` in one, for a call that has changed nothing. It gives None to decline.
add_ordinary = speedups.bind(
    *("log", Tensor, torch.nn.Parameter, Entry, Slot, ATOMS, private.UNUSUAL_STATES),
    *(source.stack, torch.is_grad_enabled, private.next_sequence_number),
)


class LoggedCalls:
    """The calls that lead to one backward pass, or to an exception."""

    __slots__ = ("_notable", "entries", "is_inside", "root_gradients", "roots", "site")

    def __init__(
        self,
        entries: Sequence[Entry],
        roots: Sequence[Slot] = (),
        root_gradients: Sequence[Tensor | None] = (),
        site: Stack = (),
    ) -> None:
        self.entries, self.roots, self.root_gradients = entries, roots, root_gradients
        self.site = site  # of the backward pass
        self.is_inside = False  # the last entry makes the backward pass itself
        self._notable = [each for each in entries if each.modules or each.leaves or each.autocast]

    @property
    def module_calls(self) -> list[tuple[Module, Entry]]:
        return [(it, each) for each in self._notable if each.modules and (it := each.function) is not None]

    @property
    def uses_float16(self) -> bool:
        return torch.float16 in [dtype for each in self._notable for _, dtype in each.autocast]

    @property
    def loss_site(self) -> Stack:
        """Of the last call before the backward pass that did more than scale the loss."""
        for entry in reversed(self.entries):
            if entry.is_tracked and (len(entry.slots) > 1 or entry.modules):
                return entry.site
        return self.site

    @property
    def leaves(self) -> list[Tensor]:
        return [leaf for entry in self._notable for leaf in entry.leaves]


class CallLog:
    def __init__(self) -> None:
        self._entries: dict[int, Entry] = {}
        self._made: dict[int, tuple[weakref.ref[Tensor], int, int]] = {}
        self.serial = self._pruned_at = self._passes = self._now = self._load = 0
        self._max_count, self._max_load = 2 * OPTIONAL_ENTRIES, _OPTIONAL_BYTES
        self._module_calls = 0  # that are new since it was pruned, or await a backward pass
        self._is_heavy = False  # it holds a tensor with its graph

    def begin(
        self, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], site: Stack
    ) -> Entry:
        self.serial += 1
        entry = Entry(function, self.serial, self._passes, site)
        given = []
        for each in args:
            if type(each) is Tensor:
                each = self._add_slot(entry, each)
            elif type(each) not in ATOMS:
                each = substitute(each, Tensor, functools.partial(self._add_slot, entry))
            given.append(each)
        if kwargs and not ATOMS.issuperset(map(type, kwargs.values())):
            kwargs = substitute(kwargs, Tensor, functools.partial(self._add_slot, entry))
        entry.arguments = (tuple(given), kwargs)
        return entry

    def _add_slot(self, entry: Entry, tensor: Tensor) -> Slot:
        slot = self.slot(tensor)
        entry.slots.append(slot)
        entry.makers.append(slot.serial)
        if slot.held is not None:
            if slot.is_tracked:
                self._is_heavy = True
            elif slot.held.requires_grad:
                entry.leaves += (tensor,)
            if not is_parameter(tensor):
                entry.load += size_of(tensor)
        return slot

    def finish(self, entry: Entry, results: Sequence[Tensor], first_sequence: int) -> None:
        for tensor in results:
            if not tensor.is_leaf:
                entry.is_tracked = True
        if not entry.is_tracked:
            reads_graph = reads_teacher = False
            for slot in entry.slots:
                if slot.is_tracked and slot.serial < 0:
                    return  # it reads a past step's result, whose graph it would keep alive
                reads_graph, reads_teacher = reads_graph or slot.is_tracked, reads_teacher or bool(slot.weak)
            if not reads_graph and (reads_teacher or entry.modules):
                self._weigh(entry)
        entry.sequence = range(first_sequence, private.next_sequence_number())
        for index, tensor in enumerate(results):
            if not is_parameter(tensor):
                entry.results.append(result := weakref.ref(tensor))
                self._made[id(tensor)] = (result, entry.serial, index)
        self._entries[entry.serial] = entry
        self._module_calls += entry.modules is not None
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
        try:
            is_leaf = tensor.is_leaf
        except RuntimeError:  # a view whose base was since written to, which the job may still use as data
            return Slot(-1, 0, tensor.detach())
        made = self._made.get(id(tensor))
        if made is not None and made[0]() is tensor and made[1] in self._entries:
            is_weak = self._entries[made[1]].redone > 0
            return Slot(made[1], made[2], tensor if is_leaf else None, is_weak)
        slot = Slot(-1, 0, tensor)
        if (
            slot.is_tracked and tensor.grad_fn is not None
        ):  # it left a module by a side door: an attribute, or a hook
            number = tensor.grad_fn._sequence_nr()
            maker = next((e for e in reversed(self._entries.values()) if e.sequence.start <= number), None)
            if maker is not None and number in maker.sequence:
                slot.serial, slot.index = maker.serial, -1
        return slot

    def add_stand_in(self, result: Tensor, stand_in: Tensor) -> None:
        """It counts as that result, which the job may free before its backward pass."""
        slot = self.slot(result)
        if (maker := self.maker_of(slot)) is not None:
            maker.results.append(weakref.ref(stand_in))
            if slot.index >= 0:
                self._made[id(stand_in)] = (maker.results[-1], slot.serial, slot.index)

    def forget_maker(self, tensor: Tensor) -> None:
        self._made.pop(id(tensor), None)

    def maker_of(self, slot: Slot) -> Entry | None:
        return self._entries.get(slot.serial)

    def tensor_of(self, slot: Slot) -> Tensor | None:
        """If it is still alive."""
        held, maker = slot.tensor(), self.maker_of(slot)
        is_result = held is None and maker is not None and 0 <= slot.index < len(maker.results)
        return maker.results[slot.index]() if maker and is_result else held

    def peek(self, roots: Sequence[Tensor], gradients: Sequence[Tensor | None]) -> LoggedCalls:
        slots = [self.slot(root) for root in roots]
        return LoggedCalls(self._ancestors({slot.serial for slot in slots}), slots, gradients, source.stack())

    def take(
        self, roots: Sequence[Tensor], gradients: Sequence[Tensor | None], retained: bool
    ) -> LoggedCalls:
        """For a backward pass from these roots. What it uses up leaves the log."""
        logged = self.peek(roots, gradients)
        self._passes += 1
        # A pipeline makes many forward passes ahead, and those do not age while they wait their turn.
        self._now = logged.entries[-1].born + 1 if logged.entries else self._passes
        if not retained:
            used = {slot.serial for slot in logged.roots}
            for entry in reversed(logged.entries):
                if entry.is_tracked and entry.serial in used:
                    used.update(entry.makers)
                    del self._entries[entry.serial]
                    self._module_calls -= entry.modules is not None
        has_grown = self._is_heavy or self._module_calls or self._load > _LIGHT_BYTES
        if has_grown or self._passes % _LIGHT_PASSES == 0 or private.is_profiling():
            self._prune(keep_recent=False)
        return logged

    def leading_to(self, entry: Entry) -> LoggedCalls:
        return LoggedCalls([*self._ancestors(set(entry.makers)), entry])

    def latest(self) -> LoggedCalls:
        """What leads to the last result that carries a gradient."""
        last = next((entry for entry in reversed(self._entries.values()) if entry.is_tracked), None)
        return self.leading_to(last) if last else LoggedCalls(())

    def _ancestors(self, serials: set[int], tracked_only: bool = False) -> list[Entry]:
        """With the entries of those serials themselves, oldest first. It adds to the set."""
        found = []
        for serial in reversed(self._entries):
            if serial in serials and ((entry := self._entries[serial]).is_tracked or not tracked_only):
                found.append(entry)
                serials.update(entry.makers)
        return found[::-1]

    def _prune(self, keep_recent: bool = True) -> None:
        """Keeps what a backward pass may yet need and, within a budget, what would explain its inputs."""
        kept, count, load, oldest = [], 0, 0, self._now - _MAX_AGE
        room = 0 if private.is_profiling() else OPTIONAL_ENTRIES  # or a profile would show a leak in the job
        wanted: set[int] = set()  # all that leads to a result that is alive
        tracked: set[int] = set()  # what leads to one by gradients
        redone: set[int] = set()  # what makes a tensor that a kept entry does not hold
        self._is_heavy = False
        for entry in itertools.islice(reversed(self._entries.values()), MAX_ENTRIES):
            if entry.born < oldest:
                break
            serial, is_end = entry.serial, False
            if entry.is_tracked or keep_recent or not entry.modules:
                for result in entry.results:
                    if is_end := result() is not None:
                        break
            if not is_end and serial not in wanted:
                continue
            wanted.update(entry.makers)
            is_needed = entry.is_tracked and (is_end or serial in tracked)
            if is_needed:
                tracked.update(entry.makers)
            if is_needed or serial in redone or (count < room and load + entry.load <= _OPTIONAL_BYTES // 2):
                kept.append(entry)
                for slot in entry.slots:
                    if slot.weak:
                        redone.add(slot.serial)
                    elif slot.is_tracked and slot.held is not None:
                        self._is_heavy = True
                if not entry.is_tracked:
                    count, load = count + 1, load + entry.load
        entries = self._entries = {entry.serial: entry for entry in reversed(kept)}
        self._made = {key: made for key, made in self._made.items() if made[1] in entries}
        self._load = sum([entry.load for entry in kept])
        self._module_calls = sum([entry.is_tracked for entry in kept if entry.modules])
        self._pruned_at = self.serial
        self._max_count = 2 * max(len(kept), OPTIONAL_ENTRIES)
        self._max_load = max(2 * self._load, _OPTIONAL_BYTES)
