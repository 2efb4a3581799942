"""Tells where one training step ends and the next begins."""

from __future__ import annotations

import weakref
from collections.abc import Callable

from torch.nn import Parameter
from torch.optim import Optimizer

_RECENT_STEPS = 2
_EAGER_PASSES = 8


def _may_hold_copies(optimizer: Optimizer) -> bool:
    """No gradient reaches master weights, so their optimizer is dormant until it first steps."""
    return any(
        not isinstance(each, Parameter) for group in optimizer.param_groups for each in group["params"]
    )


class Clock:
    """A step is the backward passes that lead to one update by each optimizer. A skipped update counts."""

    def __init__(self) -> None:
        self.step = 1
        self.passes = 0  # backward, since the last update
        self.clearings = 0  # of those, the ones whose gradients were thrown away
        self.has_updated = False
        # The step of each one's last update. A dormant one, perhaps another model's, has had no gradient yet.
        self._optimizers: dict[weakref.ref[Optimizer], int] = {}  # a WeakKeyDictionary is slow to go through
        self._dormant: weakref.WeakSet[Optimizer] = weakref.WeakSet()
        self._newcomers: set[int] = set()  # the ids of those made since this step's update
        self._dormant_passes = 0
        self._is_over = False  # the step has had an update
        self._bypassed = False  # the weights change, though no optimizer steps

    def add(self, optimizer: Optimizer) -> None:
        if not self.is_engaged(optimizer):
            self._dormant.add(optimizer)
            self._dormant_passes = 0
            if self._is_over:
                self._newcomers.add(id(optimizer))

    def wake(self, find_leaves: Callable[[], set[int]]) -> None:
        """Engages the optimizers of a pass's tensors. Finding those costs, so it is done ever more seldom."""
        for reference in list(self._optimizers):
            if reference() is None:
                del self._optimizers[reference]
        count = self._dormant_passes = self._dormant_passes + 1
        if (count <= _EAGER_PASSES or count & (count - 1) == 0) and self._dormant:
            leaves = find_leaves()
            for optimizer in list(self._dormant):
                if any(
                    id(tensor) in leaves for group in optimizer.param_groups for tensor in group["params"]
                ):
                    self.engage(optimizer)

    def engage(self, optimizer: Optimizer) -> None:
        self._dormant.discard(optimizer)
        self._optimizers.setdefault(weakref.ref(optimizer), 0)

    @property
    def active(self) -> list[Optimizer]:
        """An earlier model's optimizer may live on, and its gradients with it."""
        return self._updated_before(self.step + 1)

    @property
    def waiting(self) -> list[Optimizer]:
        """The active ones that have not had their turn."""
        return self._updated_before(self.step + (self.passes > 0))

    def _updated_before(self, step: int) -> list[Optimizer]:
        found = []
        for reference, last in self._optimizers.items():
            is_active = not last or self.step - last <= _RECENT_STEPS
            if is_active and last < step and (optimizer := reference()) is not None:
                found.append(optimizer)
        return found

    def is_engaged(self, optimizer: Optimizer) -> bool:
        return weakref.ref(optimizer) in self._optimizers

    @property
    def is_by_hand(self) -> bool:
        """No optimizer makes the updates, so each backward pass is a step."""
        return self._bypassed or not (self._optimizers or any(map(_may_hold_copies, self._dormant)))

    @property
    def has_optimizer(self) -> bool:
        return bool(self._optimizers) and not self._bypassed

    def note_pass(self, is_fed: Callable[[Optimizer], bool], weights_moved: bool) -> bool:
        """Whether it begins a step: not if it feeds an optimizer whose turn is still to come, as in a GAN."""
        if weights_moved and self.passes:
            self._bypassed, self._is_over, self.passes = True, True, 0
        self.passes += 1
        if not self._is_over or self.passes > 1:
            return False
        waiting = [each for each in self._updated_before(self.step) if id(each) not in self._newcomers]
        return (self.is_by_hand or not any(map(is_fed, waiting))) and self._advance()

    def note_update(self, optimizer: Optimizer | None) -> bool:
        """Whether it shows that a step has begun unnoticed."""
        begins = False
        if optimizer is not None:
            if (reference := weakref.ref(optimizer)) not in self._optimizers:
                self.engage(optimizer)
            begins = self.passes > 0 and self._optimizers[reference] == self.step and self._advance()
            self._optimizers[reference], self._bypassed = self.step, False
        self.passes = self.clearings = 0
        self._is_over = self.has_updated = True
        return begins

    def note_bypass(self) -> None:
        """The weights are updated during the backward pass, by hooks."""
        self._bypassed = True

    def has_had_turn(self, optimizer: Optimizer) -> bool:
        """With no backward pass since, as when one optimizer wraps another."""
        return not self.passes and self._optimizers.get(weakref.ref(optimizer)) == self.step

    @property
    def upcoming(self) -> int:
        """The step that a forward pass would now belong to."""
        is_awaited = False
        for reference, last in self._optimizers.items():
            is_awaited = is_awaited or (last == self.step - 1 and reference() is not None)
        return self.step + (self._is_over and not self.passes and not is_awaited)

    def _advance(self) -> bool:
        self.step += 1
        self._is_over = False
        self._newcomers.clear()
        return True
