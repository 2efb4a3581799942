"""Words for what an operator made of its inputs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..findings import listing
from .arrays import Array

ORDINALS = ("first", "second", "third", "fourth")


def _count(mask: NDArray[Any], one: str, many: str) -> list[str]:
    count = int(np.count_nonzero(mask))
    if not count:
        return []
    index = [int(axis) for axis in np.unravel_index(int(mask.argmax()), mask.shape)]
    if count == 1:
        return [f"1 {one} at {index}" if index else f"1 {one}"]
    return [f"{count} {many} (the first at {index})"]


def numbered(noun: str, keys: Sequence[object]) -> str:
    """As in "samples 4 and 17"."""
    return f"{noun}{'s' * (len(keys) > 1)} {listing([repr(key)[:80] for key in keys], 8)}"


def bad_rows(array: Array) -> list[int]:
    values = array.values
    return np.flatnonzero(~np.isfinite(values).reshape(len(values), -1).all(1)).tolist()


def nonfinite(array: Array) -> str:
    """As in "1 NaN at [3]"."""
    values = array.values
    counts = _count(np.isnan(values), "NaN", "NaN") + _count(values == np.inf, "Inf", "Inf")
    return listing(counts + _count(values == -np.inf, "-Inf", "-Inf") or ["no NaN or Inf"])


def _input(array: Array) -> str:
    values = array.values
    if values.size == 0:
        return "is empty"
    if values.size == 1:
        return f"is {values.item():.4g}"
    if not np.isfinite(values).all():
        return f"has {nonfinite(array)}"
    if not values.any():
        return "is all zeros"
    span = f"is finite, from {float(values.min()):.4g} to {float(values.max()):.4g}"
    return ", and has ".join([span, *_count(values == 0, "zero", "zeros")])


def inputs(arrays: Sequence[Array], roles: Sequence[str] = ()) -> str:
    """A sentence for each of an operator's first few inputs."""
    if not roles:
        roles = ["Its input"] if len(arrays) == 1 else [f"Its {ordinal} input" for ordinal in ORDINALS]
    return " ".join(f"{role} {_input(array)}." for role, array in zip(roles, arrays))


def outcome(output: Array, operands: Sequence[Array], roles: Sequence[str] = ()) -> str:
    """Sentences on an output that is not finite, and on the inputs that gave it."""
    made = f"It made {nonfinite(output)} in {output.dtype} {list(output.values.shape)}"
    if output.dtype == "float16" and np.isinf(output.values).any():
        made += ", a type that ends at 65504"
    return f"{made}. {inputs(operands, roles)}".rstrip()
