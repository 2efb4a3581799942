"""Follows weights from step to step, where no optimizer is in sight and only their values tell of updates."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import readings
from ..places import Stack
from ..readings import Optimizer, Outlier

_SAMPLE_SIZE = 64
_FEWEST_SAMPLES = 4  # in a batch


def sample_places(size: int) -> NDArray[np.intp]:
    """The same elements each time, spread over the whole of a flattened weight."""
    return np.linspace(0, size - 1, min(size, _SAMPLE_SIZE)).astype(np.intp)


class Weight(readings.Weight):
    __slots__ = ("earlier_sample", "fingerprint", "sample", "seen_at")

    def __init__(self, name: str, shape: Sequence[int], dtype: str, optimizer: Optimizer) -> None:
        super().__init__(name, shape, dtype)
        self.optimizer = optimizer
        self.fingerprint: int | None = None
        self.sample = self.earlier_sample = np.zeros(0)
        self.seen_at = 0

    def see(self, step: int, fingerprint: int, sample: NDArray[Any]) -> None:
        """As that step uses it."""
        if fingerprint == self.fingerprint:
            self.still_since = self.still_since if self.still_updates else self.seen_at
            self.still_updates += 1
        elif self.fingerprint is not None:
            self.has_moved, self.still_updates = True, 0
        self.earlier_sample, self.sample = self.sample, sample.astype(np.float64)
        self.fingerprint, self.seen_at = fingerprint, step


class Model:
    """The weights that one loop, or one watched function, trains."""

    def __init__(self, phase: int, made_at: Stack) -> None:
        self.phase = phase
        self.optimizer = Optimizer("the optimizer", made_at, is_implied=True)
        self.weights: dict[str, Weight] = {}

    def weight(self, name: str, shape: Sequence[int], dtype: str) -> Weight:
        if name not in self.weights:
            self.weights[name] = Weight(name, shape, dtype, self.optimizer)
        return self.weights[name]


def last_change(weights: Iterable[readings.Weight]) -> float:
    """How far the last update moved the matrices among them, as a share of their size."""
    matrices = [each for each in weights if isinstance(each, Weight) and each.is_matrix]
    matrices = [each for each in matrices if len(each.sample) == len(each.earlier_sample)]
    with np.errstate(all="ignore"):
        size = sum(np.abs(each.earlier_sample).sum() for each in matrices)
        moved = sum(np.abs(each.sample - each.earlier_sample).sum() for each in matrices)
        return float(moved / size) if size else 0.0


def find_outlier(batch: Iterable[tuple[NDArray[Any], str, Stack]]) -> Outlier | None:
    """Each of `batch` is a tensor whose first axis is the samples', with words for it and its place."""
    found = []
    for values, what, stack in batch:
        if values.dtype.kind != "f" or not values.ndim or len(values) < _FEWEST_SAMPLES or not values.size:
            continue
        magnitudes = np.abs(values)
        sizes = np.sort(magnitudes.reshape(len(values), -1).max(1))
        if np.isfinite(sizes[-1]) and sizes[len(sizes) // 2 - 1] > 0:  # a mask is mostly zeros
            place = tuple(map(int, np.unravel_index(magnitudes.argmax(), values.shape)))
            bulk = float(sizes[-2 - len(sizes) // 16])
            found.append(Outlier(float(values[place]), place, bulk, what, stack))
    return max(found, key=lambda outlier: abs(outlier.value) / outlier.others, default=None)
