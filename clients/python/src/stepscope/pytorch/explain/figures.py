"""Tells from a few figures, worked out on the tensor's own device, that a tensor cannot hit a watchpoint."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from ...debugger.conditions import Condition, Watchpoint
from ..tensors import elements, is_plain

_MOST_WAITING = 1024  # tensors whose figures have not been fetched


def _widened(values: Tensor) -> Tensor:
    return values if values.dtype in (torch.float32, torch.float64) else values.float()


def _count_in_range(values: Tensor, watchpoint: Watchpoint) -> Tensor:
    start, end = watchpoint.range
    wide = values.double()  # the ends may lie between two neighbouring float32 values
    return ((wide >= start) & (wide <= end)).count_nonzero()


# The measures that the extremes do not give.
_FIGURES: dict[str, Callable[[Tensor, Watchpoint], Tensor]] = {
    "mean": lambda values, _: _widened(values).mean(),
    "abs_mean": lambda values, _: _widened(values).abs().mean(),
    "zero_percentage": lambda values, _: values.bool().count_nonzero(),
    "range_percentage": _count_in_range,
}


def _bounds(
    measure: str, low: float, high: float, figure: float, size: int, scale: float
) -> tuple[float, ...]:
    """Values between which the measure lies, given that it was rounded otherwise than the verdict's is."""
    if measure == "zero_percentage":
        return (100 * (size - figure) / size,)
    if measure == "range_percentage":
        return (100 * figure / size,) if scale == 1 else (0.0, 100.0)
    value = {"max": high, "min": low, "max_min": high - low}.get(measure, figure) / scale
    error = 1e-5 * max(-low, high) / scale if measure == "mean" else 1e-5 * abs(value)
    is_exact = measure not in _FIGURES and scale == 1
    return (value,) if is_exact else (value - error, value + error)


class Figures:
    """Those of some tensors. They are fetched together, since each fetch waits for the device."""

    def __init__(self) -> None:
        self._is_suspect = False
        self._waiting: list[tuple[Sequence[Watchpoint], int, Sequence[Tensor]]] = []
        self._gradients: list[tuple[Sequence[Watchpoint], int, Sequence[Tensor]]] = []

    def doubt(self) -> None:
        """Something has gone by unseen."""
        self._is_suspect = True

    def add(self, tensor: Tensor, watchpoints: Sequence[Watchpoint], is_gradient: bool = False) -> None:
        if not is_plain(tensor) and any(each.condition != Condition.OVERFLOW for each in watchpoints):
            self.doubt()
        if self._is_suspect or not (values := elements(tensor)).numel():
            return
        figures = [*values.aminmax()]
        for watchpoint in watchpoints:
            for measure, _, _ in watchpoint.thresholds:
                figures.append(_FIGURES[measure](values, watchpoint) if measure in _FIGURES else figures[0])
        (self._gradients if is_gradient else self._waiting).append((watchpoints, values.numel(), figures))
        if len(self._waiting) == _MOST_WAITING:
            self._fetch()

    def may_hit(self, scale: float = 1.0) -> bool:
        """`scale` is the loss scale, which the gradients of parameters are shown without."""
        self._fetch()
        return self._is_suspect or any(_may_hit(*each, scale, True) for each in self._gradients)

    def _fetch(self) -> None:
        self._is_suspect = self._is_suspect or any(_may_hit(*each, 1.0, False) for each in self._waiting)
        self._waiting.clear()


def _may_hit(
    watchpoints: Sequence[Watchpoint], size: int, figures: Sequence[Tensor], scale: float, is_gradient: bool
) -> bool:
    low, high = figures[0].item(), figures[1].item()
    if not -math.inf < low <= high < math.inf:
        is_mask = high < math.inf and not is_gradient
        return not (is_mask and all(watchpoint.skips_masks for watchpoint in watchpoints))
    further = iter(figures[2:])
    for watchpoint in watchpoints:
        for measure, holds, limit in watchpoint.thresholds:
            bounds = _bounds(measure, low, high, next(further).item(), size, scale)
            if any(not math.isfinite(bound) or holds(bound, limit) for bound in bounds):
                return True
    return False
