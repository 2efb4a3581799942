"""Which weights a backward pass has. Most passes have those of an earlier one, so the answer is kept."""

from __future__ import annotations

import weakref
from collections.abc import Hashable, Sequence
from itertools import compress
from operator import attrgetter

from torch import Tensor
from torch.nn import Module
from torch.optim import Optimizer

from .model import Model, Weight, count_tensors

_MOST_KEPT = 16
_requires_grad = attrgetter("requires_grad")


class Roster:
    """What stays true of some weights from step to step. It keeps no tensor alive."""

    def __init__(self, tensors: dict[Weight, Tensor]) -> None:
        self._weights, self._ids = list(tensors), list(map(id, tensors.values()))
        self._flags = list(map(_requires_grad, tensors.values()))
        self.trainable = list(compress(tensors, self._flags))
        self.series = [weight.series for weight in self.trainable]
        self.size = sum(weight.size for weight in self.trainable)
        self.has_float16 = any(weight.dtype == "float16" for weight in self.trainable)

    def find_tensors(self) -> dict[Weight, Tensor] | None:
        """None if one has been replaced, frozen or thawed."""
        tensors = list(map(Weight.tensor, self._weights))
        if list(map(id, tensors)) != self._ids or list(map(_requires_grad, tensors)) != self._flags:
            return None
        return dict(zip(self._weights, tensors))  # type: ignore[arg-type]

    def trainable_of(self, tensors: dict[Weight, Tensor]) -> dict[Weight, Tensor]:
        is_all = len(self.trainable) == len(tensors)
        return tensors if is_all else dict(compress(tensors.items(), self._flags))


class Rosters:
    def __init__(self, model: Model) -> None:
        self._model, self._revision = model, model.revision
        self._kept: dict[Hashable, Roster] = {}

    def find(
        self, called: Sequence[Module], leaves: Sequence[Tensor], optimizers: Sequence[Optimizer]
    ) -> tuple[Roster, dict[Weight, Tensor]]:
        """With what `Model.weights` would give."""
        model = self._model
        if self._revision != model.revision or len(self._kept) > _MOST_KEPT:
            self._revision, self._kept = model.revision, {}
        parts = (*map(weakref.ref, (*called, *optimizers)), *map(model.bare_weight, leaves))
        key = (
            *dict.fromkeys(parts),
            *map(count_tensors, optimizers),
        )  # a recurrent cell is called many times
        roster = self._kept.get(key)
        if roster is None or (tensors := roster.find_tensors()) is None:
            tensors = model.weights(called, leaves, optimizers)
            roster = self._kept[key] = Roster(tensors)
        return roster, tensors
