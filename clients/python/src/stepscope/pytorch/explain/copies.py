"""Parameters as the last step used them: those under watch, and all of a small or inspected model's."""

from __future__ import annotations

from collections.abc import Collection
from operator import attrgetter

import torch
from torch import Tensor

from ...debugger import conditions
from ...debugger.conditions import Watchpoint
from .. import private
from ..model import Weight
from ..roster import Roster
from ..tensors import local

_SMALL_BYTES, _FEW_TENSORS, _MAX_BYTES = 1 << 20, 128, 1 << 30
_form_of = attrgetter("shape", "dtype")


class Copies:
    def __init__(self) -> None:
        self.tensors: dict[str, Tensor] = {}
        self._chosen: list[Weight] = []
        self._occasion: object = None  # for which they were chosen
        self._forms: list[object] = []

    def renew(
        self,
        roster: Roster,
        weights: dict[Weight, Tensor],
        watchpoints: Collection[Watchpoint],
        is_inspected: bool,
    ) -> None:
        if not (is_inspected or watchpoints) and (len(weights) > _FEW_TENSORS or roster.size > _SMALL_BYTES):
            self.tensors, self._occasion = {}, None
            return
        watched = {name for w in watchpoints if w.condition in conditions.CHANGES for name in w.parameters}
        occasion = (roster, watched, is_inspected)
        sources = (
            list(map(local, map(weights.__getitem__, self._chosen))) if occasion == self._occasion else []
        )
        if not sources or list(map(_form_of, sources)) != self._forms:
            sources, self._occasion = self._choose(roster, weights, watched, is_inspected), occasion
        if sources:
            was_enabled = torch.is_grad_enabled()
            private.set_grad_enabled(False)  # no_grad() takes longer than the copy
            try:
                private.foreach_copy(list(self.tensors.values()), sources)
            finally:
                private.set_grad_enabled(was_enabled)

    def _choose(
        self, roster: Roster, weights: dict[Weight, Tensor], watched: set[str], is_inspected: bool
    ) -> list[Tensor]:
        """Makes room for the copies, and gives what they are to be of."""
        size = sum(local(weights[weight]).nbytes for weight in roster.trainable)
        is_small = size <= _SMALL_BYTES
        whole = roster.trainable if is_small or (is_inspected and size <= _MAX_BYTES) else []
        named = {weight.name: weight for weight in (*whole, *(it for it in weights if it.name in watched))}
        sources = [local(weights[weight]) for weight in named.values()]
        old, self.tensors = self.tensors, {}
        for name, source in zip(named, sources):
            copy = old.get(name)
            if copy is None or _form_of(copy) != _form_of(source):
                copy = torch.empty_like(source, device=source.device if is_small else "cpu")
            self.tensors[name] = copy
        self._chosen, self._forms = list(named.values()), list(map(_form_of, sources))
        return sources
