"""The common causes of a NaN or an infinity. Each is named only if the operator's own values show it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..findings import counted


class Cause(NamedTuple):
    sentence: str
    advice: str


class Evidence(NamedTuple):
    """Of a forward operator, though it may be its backward that failed."""

    operands: Sequence[NDArray[Any]]
    settings: Sequence[Any]  # its other arguments, in order
    output_size: int


def _masked_row(it: Evidence) -> Cause | None:
    if not it.operands[0].ndim or not (rows := int((it.operands[0] == -np.inf).all(it.settings[0]).sum())):
        return None
    return Cause(
        f"The mask covers all of {counted(rows, 'row')}.",
        "Leave one position of each row unmasked, or mask with the type's least finite value.",
    )


def _ignored_labels(it: Evidence) -> Cause | None:
    labels, ignored = it.operands[1], it.settings[-1]
    if not (labels == ignored).all():
        return None
    return Cause(
        f"All of its {counted(labels.size, 'label')} are the ignored value {ignored}, so the mean is 0/0.",
        "Drop such samples, which truncation often makes, or divide the summed loss by max(count, 1).",
    )


def _one_sample(it: Evidence) -> Cause | None:
    if it.operands[0].size != it.output_size:
        return None
    return Cause(
        "It is taken over a single sample, and so divides by n - 1 = 0.",
        "Pass correction=0, or skip batches of one, as drop_last=True does.",
    )


def _outside(
    test: Callable[[NDArray[Any]], Any], what: str, advice: str
) -> Callable[[Evidence], Cause | None]:
    def check(it: Evidence) -> Cause | None:
        count = int(np.count_nonzero(test(it.operands[0])))
        return Cause(f"Its input has {counted(count, 'value')} {what}.", advice) if count else None

    return check


_Check = Callable[[Evidence], "Cause | None"]
_INSIDE_ONE = "Clamp the input to just inside -1 and 1, as with clamp(-1 + 1e-6, 1 - 1e-6)."
_ABOVE_ZERO = (
    "Keep the input away from zero, where the slope is infinite: add a small number before this call."
)
_FORWARD: dict[str, _Check] = {
    "softmax": _masked_row,
    "log_softmax": _masked_row,
    "nll_loss_forward": _ignored_labels,
    "nll_loss2d_forward": _ignored_labels,
    "std": _one_sample,
    "var": _one_sample,
    "std_mean": _one_sample,
    "var_mean": _one_sample,
    "acos": _outside(lambda x: np.abs(x) > 1, "beyond -1 or 1", _INSIDE_ONE),
    "asin": _outside(lambda x: np.abs(x) > 1, "beyond -1 or 1", _INSIDE_ONE),
    "pow": _outside(
        lambda x: x < 0,
        "below zero",
        "A fractional power needs a base of zero or more: clamp it, or take sign(x) * abs(x) ** p.",
    ),
}
_BACKWARD: dict[str, _Check] = {
    "acos": _outside(
        lambda x: np.abs(x) == 1, "of exactly -1 or 1, where the slope is infinite", _INSIDE_ONE
    ),
    "asin": _outside(
        lambda x: np.abs(x) == 1, "of exactly -1 or 1, where the slope is infinite", _INSIDE_ONE
    ),
    "pow": _outside(lambda x: x == 0, "of exactly zero", _ABOVE_ZERO),
}


def find_cause(word: str, is_backward: bool, evidence: Evidence) -> Cause | None:
    check = (_BACKWARD if is_backward else _FORWARD).get(word)
    is_whole_power = word == "pow" and any(float(each).is_integer() for each in evidence.settings)
    return check(evidence) if check and evidence.operands and not is_whole_power else None


def vanishing_epsilon(optimizer: str, epsilon: float) -> Cause | None:
    """For a float16 parameter that an update has spoiled."""
    if np.float16(epsilon):
        return None
    return Cause(
        f"It is float16, in which {optimizer}'s eps={epsilon:g} rounds to zero, so an update can be 0/0.",
        "Keep the weights in float32 and use torch.autocast, or pass eps=1e-4.",
    )


HIDDEN_BRANCH = Cause(
    "Its result goes into torch.where, whose backward pass runs the branch that was not chosen too.",
    "Make the input safe before this call, as with torch.where(keep, x, 1), and not only its result.",
)
