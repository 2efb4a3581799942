"""The outermost calls that the program makes, from which a step can be run again.

An entry is one call of a top-level module, or of a torch function outside any module. Activations are known
by the entry that made them, and are not kept alive. Tensors that carry no gradient are held, so the entries
that made those are needed only to explain them, and any of them can be dropped.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..graph import Frame
from . import private, source
from .state import ModuleState, Randomness, current_autocast
from .tensors import find_tensors, size_of, substitute

MAX_ENTRIES = 20_000
_OPTIONAL_ENTRIES, _OPTIONAL_BYTES = 256, 64 << 20
_MAX_AGE = 16  # backward passes that an entry may sit out


class Slot:
    """A tensor in an entry's arguments."""

    __slots__ = ("held", "index", "serial", "version")

    def __init__(self, serial: int, index: int, held: Tensor | None) -> None:
        self.serial, self.index = serial, index  # which result of which entry; the serial may be -1
        self.held = held
        self.version = -1 if held is None or held.is_inference() else held._version

    @property
    def is_tracked(self) -> bool:
        return self.held is None or self.held.grad_fn is not None


class Entry:
    __slots__ = (
        *("arguments", "autocast", "born", "function", "grad_enabled", "is_tracked", "load", "modules"),
        *("randomness", "results", "sequence", "serial", "site", "slots", "writes"),
    )

    def __init__(self, function: Callable[..., Any], serial: int, born: int) -> None:
        self.function, self.serial, self.born = function, serial, born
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
        self.is_tracked = False  # a result carries a gradient
        self.load = 0  # bytes held


def results_of(returned: Any, written: Tensor | None) -> list[Tensor]:
    if written is None:
        return find_tensors(returned, [])
    return [written] if written._base is None else [written, written._base]


class Recording(NamedTuple):
    """The calls that lead to one backward pass, or to an exception."""

    entries: Sequence[Entry]
    roots: Sequence[Slot] = ()
    root_gradients: Sequence[Tensor | None] = ()
    site: tuple[Frame, ...] = ()  # of the backward pass
    is_inside: bool = False  # the last entry makes the backward pass itself

    @property
    def modules(self) -> list[torch.nn.Module]:
        return [entry.function for entry in self.entries if isinstance(entry.function, torch.nn.Module)]

    @property
    def leaves(self) -> list[Tensor]:
        held = [slot.held for entry in self.entries for slot in entry.slots]
        return [tensor for tensor in held if tensor is not None and tensor.requires_grad and tensor.is_leaf]


class Tape:
    def __init__(self) -> None:
        self._entries: dict[int, Entry] = {}
        self._made: dict[int, tuple[weakref.ref[Tensor], int, int]] = {}
        self._serial = self._pruned_at = self._passes = self._load = 0
        self._max_count, self._max_load = 2 * _OPTIONAL_ENTRIES, _OPTIONAL_BYTES

    def begin(self, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Entry:
        self._serial += 1
        entry = Entry(function, self._serial, self._passes)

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
        entry.sequence = range(first_sequence, private.next_sequence_number())
        for index, tensor in enumerate(results):
            if not isinstance(tensor, torch.nn.Parameter):
                entry.results.append(weakref.ref(tensor))
                self._made[id(tensor)] = (entry.results[-1], entry.serial, index)
        self._entries[entry.serial] = entry
        self._load += entry.load
        if len(self._entries) > self._max_count or self._load > self._max_load:
            self._prune()

    def tidy(self) -> None:
        if self._pruned_at != self._serial:
            self._prune()

    def slot(self, tensor: Tensor) -> Slot:
        made = self._made.get(id(tensor))
        if made is not None and made[0]() is tensor and made[1] in self._entries:
            return Slot(made[1], made[2], tensor if tensor.grad_fn is None else None)
        slot = Slot(-1, 0, tensor)
        if tensor.grad_fn is not None:  # it left a module by a side door: an attribute, or a hook
            number = tensor.grad_fn._sequence_nr()
            maker = next((e for e in reversed(self._entries.values()) if e.sequence.start <= number), None)
            if maker is not None and number in maker.sequence:
                slot.serial, slot.index = maker.serial, -1
        return slot

    def peek(self, roots: Sequence[Tensor], gradients: Sequence[Tensor | None]) -> Recording:
        slots = [self.slot(root) for root in roots]
        return Recording(self._ancestors(slots), slots, gradients, source.stack())

    def take(self, roots: Sequence[Tensor], gradients: Sequence[Tensor | None], retained: bool) -> Recording:
        """For a backward pass from these roots. What it uses up leaves the tape."""
        recording = self.peek(roots, gradients)
        self._passes += 1
        if not retained:
            for entry in self._ancestors(recording.roots, tracked_only=True):
                del self._entries[entry.serial]
        self._prune(keep_recent=False)
        return recording

    def leading_to(self, entry: Entry) -> Recording:
        return Recording([*self._ancestors(entry.slots), entry])

    def latest(self) -> Recording:
        """What leads to the last result that carries a gradient."""
        last = next((entry for entry in reversed(self._entries.values()) if entry.is_tracked), None)
        return self.leading_to(last) if last else Recording(())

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
        for entry in reversed(self._ancestors(ends)):
            if entry.serial in needed:
                kept.append(entry)
            elif count < _OPTIONAL_ENTRIES and load + entry.load <= _OPTIONAL_BYTES // 2:
                kept.append(entry)
                count, load = count + 1, load + entry.load
        self._entries = {entry.serial: entry for entry in reversed(kept)}
        self._made = {key: made for key, made in self._made.items() if made[1] in self._entries}
        self._load, self._pruned_at = sum(entry.load for entry in kept), self._serial
        self._max_count = 2 * max(len(kept), _OPTIONAL_ENTRIES)
        self._max_load = max(2 * self._load, _OPTIONAL_BYTES)
