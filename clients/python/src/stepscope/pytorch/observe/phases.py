"""Tells the phases of a job apart, since the first steps of each get a closer look."""

from __future__ import annotations

import weakref
from collections.abc import Iterable

from torch import Tensor

from ... import readings
from ...places import Stack
from ..model import Weight
from . import reader

_EARLY_STEPS = 6
_MAX_SITES = 64


class Phases:
    """A phase is the backward passes that one line makes for one model."""

    def __init__(self) -> None:
        self.current = 0
        self.is_new = False  # a phase has begun since the last update
        self._known: weakref.WeakKeyDictionary[Weight, dict[Stack, int]] = weakref.WeakKeyDictionary()
        self._count = self._early_steps = self._step = 0
        self._applied: dict[Weight, weakref.ref[Tensor]] = {}

    @property
    def is_early(self) -> bool:
        return self._early_steps > 0

    def note_pass(self, first_weight: Weight, site: Stack) -> None:
        sites = self._known.setdefault(first_weight, {})
        if site not in sites and len(sites) < _MAX_SITES:
            self._count += 1
            sites[site], self.is_new, self._early_steps = self._count, True, _EARLY_STEPS
        self.current = sites.get(site, self.current)

    def note_update(self, step: int, weights: Iterable[readings.Weight]) -> None:
        self._early_steps -= step != self._step
        self._step = step
        if not self.is_early:
            self._applied.clear()
            return
        for weight in weights:
            if (
                isinstance(weight, Weight)
                and (tensor := weight.tensor()) is not None
                and tensor.grad is not None
            ):
                self._applied[weight] = weakref.ref(tensor.grad)

    def leftovers(self) -> dict[readings.Weight, float]:
        """The norms of the gradients that have been applied, and are still there."""
        kept = {
            weight: tensor.grad
            for weight, applied in self._applied.items()
            if (tensor := weight.tensor()) is not None
            and tensor.grad is not None
            and tensor.grad is applied()
        }
        norms = reader.norms_of(kept.values()) if kept else ()
        return {weight: norm for weight, norm in zip(kept, norms) if norm}
