"""The causes of a NaN that are particular to JAX. Each is named only if the values show it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..graph.causes import Cause, Evidence, find_cause

HIDDEN_BRANCH = Cause(
    "The result goes into jnp.where, whose backward pass runs the branch that was not chosen too.",
    "Make the input safe before this call, as with jnp.where(keep, x, 1), and not only its result.",
)
_OUT_OF_RANGE = Cause(
    "An index is out of range, and JAX fills in NaN for what is not there.",
    "Check the labels or token ids against the number of classes or the size of the vocabulary.",
)
_SOFTMAXES = ("softmax", "log_softmax", "softmax_deprecated")


def find(word: str, function: str, operands: Sequence[NDArray[Any]], output_size: int) -> Cause | None:
    """For a forward primitive, which is part of that function."""
    if word == "gather" and np.isfinite(operands[0]).all():
        return _OUT_OF_RANGE
    if word == "sub" and function in _SOFTMAXES:  # its second operand is each row's largest
        return find_cause("softmax", False, Evidence([operands[1][..., None]], [-1], output_size))
    return (
        find_cause(word, False, Evidence(operands, [], output_size))
        if word in ("acos", "asin", "pow")
        else None
    )
