"""Knows any loss scaler by what it does: it multiplies the loss just before the backward pass."""

from __future__ import annotations

import math
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

from torch import Tensor

_PRODUCTS = {"mul", "multiply", "__mul__", "__rmul__", "mul_", "__imul__"}
_CASTS = {"to", "type", "type_as", "float", "half", "bfloat16", "double", "contiguous", "squeeze"}
WORDS = _PRODUCTS | _CASTS  # of the functions that matter here
_LARGE, _LARGE_FOR_FLOAT16 = 1024, 100


class Scaled(NamedTuple):
    loss: Tensor | None  # before it was multiplied, unless that was done in place
    factor: Tensor | float

    def is_loss_scale(self, value: float, uses_float16: bool) -> bool:
        """And not a weight of the loss, or the size of a batch."""
        is_power_of_two = value > 0 and math.frexp(value)[0] == 0.5
        if is_power_of_two and (isinstance(self.factor, Tensor) or value >= _LARGE):
            return True
        return uses_float16 and (value >= _LARGE_FOR_FLOAT16 or (is_power_of_two and value > 1))


def _is_constant(value: object) -> bool:
    if isinstance(value, Tensor):
        return value.numel() == 1 and value.is_floating_point() and not value.requires_grad
    return type(value) in (int, float)


class Scaling:
    def __init__(self) -> None:
        self._last: tuple[weakref.ref[Tensor], Scaled] | None = None

    def note(self, name: str, args: tuple[Any, ...], returned: Any) -> None:
        """A torch function has given a result that carries a gradient."""
        if name in _PRODUCTS and len(args) == 2 and isinstance(returned, Tensor) and returned.numel() == 1:
            loss, factor = args[::-1] if _is_constant(args[0]) else args
            if _is_constant(factor):
                self._last = (
                    weakref.ref(returned),
                    Scaled(None if loss is returned else loss.detach(), factor),
                )
        elif name in _CASTS and self._last is not None and self._last[0]() is args[0]:
            self._last = (weakref.ref(returned), self._last[1])

    def take(self, roots: Sequence[Tensor], seeds: Sequence[Tensor | None]) -> Scaled | None:
        last, self._last = self._last, None
        if len(roots) != 1:
            return None
        if last is not None and last[0]() is roots[0]:
            return last[1]
        seed = next(iter(seeds), None)
        return Scaled(roots[0].detach(), seed) if seed is not None and _is_constant(seed) else None
