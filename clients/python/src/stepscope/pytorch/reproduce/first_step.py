"""A note of the job's first step. What differs from it in a later one is the job's state, and what does not
is its settings. Only the state is put back, so that a fix may change a setting."""

from __future__ import annotations

import weakref
from collections import Counter
from collections.abc import Iterable, Iterator

from torch import Tensor
from torch.nn import Module

from ...places import Stack
from ..model import Model
from ..observe.call_log import Entry, LoggedCalls
from .calls import attributes_of, buffers_of, call_name, checksum, numbers_in, roots_used_by
from .record import is_storable

Place = tuple[str, Stack, int]  # a call's name, its line, and how many such calls came before


def places_of(entries: Iterable[Entry]) -> Iterator[tuple[Entry, Place]]:
    counts: Counter[tuple[str, Stack]] = Counter()
    for entry in entries:
        key = call_name(entry.function), entry.site[:1]
        yield entry, (*key, counts[key])
        counts[key] += 1


class FirstStep:
    """It keeps nothing of the job's alive."""

    def __init__(self) -> None:
        self.numbers: dict[Place, list[str]] = {}
        self.attributes: weakref.WeakKeyDictionary[Module, dict[str, float]] = weakref.WeakKeyDictionary()
        self.checksums: weakref.WeakKeyDictionary[Module, dict[str, Tensor]] = weakref.WeakKeyDictionary()
        self._tensors: dict[int, tuple[weakref.ref[Tensor], int]] = {}

    def note(self, logged: LoggedCalls, model: Model) -> None:
        for entry, place in places_of(logged.entries):
            self.numbers[place] = numbers_in(entry.arguments)
            for slot in entry.slots:
                if slot.held is not None:
                    self._tensors[id(slot.held)] = weakref.ref(slot.held), slot.version
        functions = {id(entry.function): entry.function for entry in logged.entries}.values()
        for root in {root for function in functions for root in roots_used_by(function, model)}:
            self.attributes[root] = {name: vars(at)[key] for name, (at, key) in attributes_of(root).items()}
            self.checksums[root] = {
                name: checksum(buffer) for name, buffer in buffers_of(root).items() if is_storable(buffer)
            }

    def had(self, tensor: Tensor, version: int) -> bool:
        known = self._tensors.get(id(tensor))
        return known is not None and known[0]() is tensor and known[1] == version
