"""Rules that judge gradients and weights over several steps, from the sentinel's readings alone."""

from __future__ import annotations

import math
import statistics
import weakref
from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from torch import Tensor

from .model import Weight
from .sentinel import Reading, fingerprint

PATIENCE = 8  # updates in a row, before a dead gradient or a still weight is looked into
_LAST_PATIENCE = 4  # the same, as the job ends
_VANISHED = 1e-10  # of the whole gradient's norm
_CONVERGED = 1e-6  # of the highest loss


class Streak:
    __slots__ = ("length", "patience", "start")

    def __init__(self) -> None:
        self.start = self.length = 0
        self.patience = PATIENCE

    def extend(self, step: int) -> None:
        self.start = self.start if self.length else step
        self.length += 1

    def end(self) -> None:
        """What has come back by itself may do so again."""
        self.patience = max(self.patience, 4 * self.length)
        self.length = 0

    def is_due(self, at_end: bool) -> bool:
        return self.length >= (self.patience * _LAST_PATIENCE // PATIENCE if at_end else self.patience)

    def postpone(self) -> None:
        self.patience = 4 * max(self.length, PATIENCE)


class Explosion(NamedTuple):
    start: int
    usual: float
    norm: float


class Growth:
    """Follows the norm of one optimizer's whole gradient."""

    _RAISED, _EXPLODED, _ABOVE_PEAK, _FLOOR = 10, 1e3, 100, 100
    _ABSURD = 1e7  # times the loss, with no history to compare with
    _NEW_NORMAL = 200  # raised steps
    _CLIPPED_STEPS = 3

    def __init__(self) -> None:
        self._calm: deque[float] = deque(maxlen=256)
        self._usual = self._peak = 0.0
        self._raised = Streak()
        self._count = self._exploded = 0

    def add(self, step: int, norm: float, loss: float, is_clipped: bool) -> Explosion | None:
        is_absurd = norm > self._ABSURD * max(1.0, min(abs(loss), self._ABSURD))
        if is_absurd or (self._calm and norm > self._RAISED * self._usual):
            self._raised.extend(step)
            limit = max(self._EXPLODED * self._usual, self._ABOVE_PEAK * self._peak, self._FLOOR)
            self._exploded = self._exploded + 1 if is_absurd or norm > limit else 0
            if self._exploded == (self._CLIPPED_STEPS if is_clipped else 1):  # clipping absorbs a spike
                return Explosion(self._raised.start, self._usual, norm)
            if self._exploded or (self._raised.length < self._NEW_NORMAL and norm > self._peak > 1e-2):
                return None
        self._raised.length = self._exploded = 0
        if norm:
            self._calm.append(norm)
            self._peak = max(self._peak, norm)
            self._count += 1
            if self._count < 32 or self._count % 16 == 0:
                self._usual = statistics.median_low(self._calm)
        return None


class Vitals:
    __slots__ = (
        "dead",
        "growth",
        "has_moved",
        "is_fed",
        "is_matrix",
        "mark",
        "norm",
        "peak",
        "sample",
        "still",
        "updated",
    )

    def __init__(self, tensor: Tensor) -> None:
        self.norm: float | None = None  # of the gradient
        self.peak = 0.0
        self.is_matrix = tensor.dim() > 1
        self.sample = b""
        self.updated = 0  # the step of an update since the sample was taken
        self.has_moved = self.is_fed = False
        self.mark: int | None = None  # the fingerprint, early in the still streak
        self.dead, self.still = Streak(), Streak()
        self.growth: Growth | None = None  # kept with an optimizer's first weight


class Health:
    def __init__(self) -> None:
        self.current: dict[Weight, Vitals] = {}
        self.total = 0.0  # the norm of all gradients
        self.has_suspects = False
        self._all: weakref.WeakKeyDictionary[Weight, Vitals] = weakref.WeakKeyDictionary()
        self._loss = self._highest_loss = 0.0

    def observe(self, weights: dict[Weight, Tensor], reading: Reading) -> tuple[set[Weight], bool]:
        """The weights whose gradient this pass changed, and whether most have moved with no update."""
        known, self.current, changed, moved = self.current, {}, set(), 0
        for (weight, tensor), norm, sample in zip(weights.items(), reading.norms, reading.samples):
            vitals = self.current[weight] = known.get(weight) or self._all.setdefault(weight, Vitals(tensor))
            if norm and norm != vitals.norm:
                changed.add(weight)
            if vitals.updated:
                if sample == vitals.sample and sample:
                    vitals.still.extend(vitals.updated)
                    if vitals.mark is None and vitals.still.length >= vitals.still.patience // 4:
                        vitals.mark = fingerprint(tensor)
                else:
                    vitals.still.length, vitals.mark, vitals.has_moved = 0, None, True
            elif sample != vitals.sample and vitals.sample:
                moved += 1
            vitals.norm, vitals.sample, vitals.updated = norm, sample, 0
        self.total = math.hypot(*filter(None, reading.norms))
        self._loss = abs(reading.loss)
        if math.isfinite(self._loss):
            self._highest_loss = max(self._highest_loss, self._loss)
        return changed, 2 * moved > len(changed) > 0

    def update(self, step: int, weights: Iterable[Weight], is_clipped: bool) -> Explosion | None:
        """These weights are about to be updated with the gradients that were last observed."""
        judged = [self.current[weight] for weight in weights if weight in self.current]
        if not judged or not math.isfinite(self.total):
            return None
        has_converged = self._loss < _CONVERGED * self._highest_loss
        vanished = _VANISHED * self.total
        for vitals in judged:
            vitals.updated, norm = step, vitals.norm
            if vitals.is_fed != bool(norm):  # standing still with a gradient is another matter than without
                vitals.is_fed, vitals.still.length, vitals.mark = bool(norm), 0, None
            if norm is not None:
                if norm > (vanished if vitals.is_matrix else 0) or has_converged:
                    if vitals.dead.length:
                        vitals.dead.end()
                    if norm > vitals.peak:
                        vitals.peak = norm
                else:
                    vitals.dead.extend(step)
            self.has_suspects = self.has_suspects or vitals.dead.length > 1 or vitals.still.length > 1
        growth = judged[0].growth = judged[0].growth or Growth()
        return growth.add(
            step, math.hypot(*[vitals.norm or 0.0 for vitals in judged]), self._loss, is_clipped
        )

    def dead(self, weights: Iterable[Weight], at_end: bool) -> list[Weight]:
        return [w for w in weights if w in self.current and self.current[w].dead.is_due(at_end)]

    def still(self, weights: Iterable[Weight], at_end: bool) -> Sequence[Weight]:
        """Those of which no element has changed for long."""
        confirmed = []
        for weight in weights:
            vitals = self.current.get(weight)
            if vitals is None or vitals.mark is None or vitals.dead.length:
                continue
            is_due = vitals.still.is_due(at_end) or (
                at_end and not vitals.has_moved and vitals.still.length > 2
            )
            tensor = weight.tensor() if is_due else None
            if tensor is not None and fingerprint(tensor) == vitals.mark:
                confirmed.append(weight)
            elif tensor is not None:  # the sample misses what changes, as in a large embedding
                vitals.still.end()
                vitals.mark, vitals.has_moved = None, True
        return confirmed
