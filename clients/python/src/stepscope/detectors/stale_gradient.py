from __future__ import annotations

import weakref
from collections.abc import Mapping

from ..finding_log import FindingLog
from ..findings import Finding, Level, listing
from ..places import Stack
from ..readings import Leftovers, Optimizer, Update, Weight
from . import Detector

_PATIENCE = 3  # updates in a row


class StaleGradient(Detector):
    """Gradients are never cleared, so each update applies the sum of all earlier ones.

    PyTorch adds each backward pass to what is already in `.grad`. Left there, old gradients outweigh the new
    ones, and the job overshoots or diverges. The first steps of each phase are checked, by their values.

    Example:
        loss.backward()
        optimizer.step()        # and no zero_grad()

    Fix: call `optimizer.zero_grad()` once for each update, on every optimizer.

    Not reported: accumulation over micro-batches, or any other way of clearing, such as `p.grad = None`.
    """

    kinds = ("stale_gradient",)

    def __init__(self, log: FindingLog) -> None:
        super().__init__(log)
        self._uncleared: dict[Weight, bool] = {}  # since its last update; False until a pass has begun
        self._streaks: weakref.WeakKeyDictionary[Weight, int] = weakref.WeakKeyDictionary()
        self._reported: weakref.WeakSet[Weight | Optimizer] = weakref.WeakSet()
        self._norms: Mapping[Weight, float] = {}
        self._stack: Stack = ()
        self._is_looking = False

    def on_leftovers(self, leftovers: Leftovers) -> None:
        self._uncleared = {weight: True for weight in self._uncleared if weight in leftovers.norms}
        self._norms, self._stack, self._is_looking = leftovers.norms, leftovers.stack, True

    def on_update(self, update: Update) -> None:
        if not self._is_looking and update.optimizer and update.optimizer.updates > 1:
            self._uncleared, self._norms = {}, {}
            return
        self._is_looking = False
        for weight in update.weights:
            self._streaks[weight] = self._streaks.get(weight, 0) + 1 if self._uncleared.get(weight) else 0
            self._uncleared[weight] = False
        stale = [each for each in update.weights if self._streaks[each] >= _PATIENCE and each.has_moved]
        if stale and (owner := update.optimizer or stale[0]) not in self._reported:
            self._reported.add(owner)
            self.log.add(self._describe(update, stale), update.step)

    def _describe(self, update: Update, stale: list[Weight]) -> Finding:
        names, carried = [weight.name for weight in stale], self._streaks[stale[0]]
        is_all = len(stale) == sum(weight.norm is not None for weight in update.weights)
        owner = update.optimizer.name if update.optimizer else ""
        return Finding(
            "stale_gradient",
            Level.WARNING,
            update.step - carried + 1,
            names[0],
            "Gradients are never cleared"
            if is_all
            else f"The gradients of {listing(names)} are never cleared",
            f"Each update{f' by {owner}' if owner else ''} applies the sum of all earlier gradients: "
            f"step {update.step} carried at least {carried} of them.",
            update.stack or self._stack,
            "Call zero_grad() on this optimizer before the backward pass."
            if owner
            else "Set each weight's grad to None after the update.",
            {"weights": names[:20], "carried": carried, "left_over_norm": self._norms.get(stale[0], 0.0)},
            {
                "where the backward pass adds to them": self._stack,
                "where the optimizer was made": update.optimizer.made_at if update.optimizer else (),
            },
        )
