"""The one look that every backward pass gets: the loss, each gradient's norm, and a sample of each weight."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from . import private
from .tensors import elements, extremes, local

SAMPLE = 16  # elements of each weight


class Reading(NamedTuple):
    loss: float
    scale: float  # GradScaler's, which has been divided out of the norms
    norms: list[float | None]  # None where there is no gradient
    samples: list[bytes]


def _sample(tensor: Tensor) -> Tensor:
    values = elements(tensor)
    if not (values.is_contiguous() or values.is_contiguous(memory_format=torch.channels_last)):
        values = values.contiguous()
    count = values.numel()
    # The odd stride keeps the sample from being one column.
    return values.as_strided((min(count, SAMPLE),), (max((count - 1) // SAMPLE - 1, 0) | 1,))


def _norms(gradients: dict[int, Tensor]) -> tuple[list[int], list[Tensor]]:
    """Their keys, and vectors that hold their norms in that order."""
    groups: dict[tuple[torch.device, torch.dtype], list[int]] = {}
    for index, gradient in gradients.items():
        groups.setdefault((gradient.device, gradient.dtype), []).append(index)
    vectors = []
    for (_, dtype), members in groups.items():
        wide = torch.float32 if dtype.itemsize < 4 else None  # a float16 norm overflows on ordinary values
        vectors.append(torch.stack(private.foreach_norm([gradients[i] for i in members], 2, dtype=wide)))
    return [index for members in groups.values() for index in members], vectors


def _exact_norm(gradient: Tensor) -> float:
    """For one whose square overflows: not finite only if an element is not."""
    low, high = extremes(gradient)
    largest = max(-low, high)
    if not math.isfinite(largest):
        return largest
    return min(largest * (gradient / largest).float().norm().item(), torch.finfo(torch.float64).max)  # type: ignore[no-any-return]


@torch.no_grad()
def read(weights: Sequence[Tensor], losses: Sequence[Tensor], scale: Tensor | None) -> Reading:
    """A healthy step waits for the device once."""
    gradients = {
        index: elements(weight.grad) for index, weight in enumerate(weights) if weight.grad is not None
    }
    order, vectors = _norms(gradients)
    scalars = [elements(loss) for loss in losses]
    scalars = [loss.reshape(1) if loss.numel() == 1 else loss.float().sum().reshape(1) for loss in scalars]
    if scale is not None:
        scalars.append(local(scale).reshape(1))
    samples = [_sample(weight) for weight in weights]
    parts = [*scalars, *vectors, *samples]
    device = (vectors or parts)[0].device
    joined = torch.cat([part if part.device == device else part.to(device) for part in parts]).cpu()
    host = joined.double().numpy()

    numbers: list[float] = host[: len(scalars) + len(order)].tolist()
    divisor = (1.0 if scale is None else numbers[len(losses)]) or 1.0
    norms: list[float | None] = [None] * len(weights)
    for index, norm in zip(order, numbers[len(scalars) :]):
        norms[index] = (_exact_norm(gradients[index]) if norm == math.inf else norm) / divisor
    raw, end, pieces = host.tobytes(), 8 * len(numbers), []
    for sample in samples:
        start, end = end, end + 8 * sample.numel()
        pieces.append(raw[start:end])
    return Reading(sum(numbers[: len(losses)]), divisor, norms, pieces)


@torch.no_grad()
def fingerprint(weight: Tensor) -> int:
    """A sum over every element's bits, to tell whether a whole weight has changed without a copy of it."""
    values = elements(weight).contiguous().reshape(-1)
    pieces = values.view(torch.int16 if values.element_size() == 2 else torch.int32).split(1 << 22)
    return sum(
        int((piece.long() * torch.arange(1, piece.numel() + 1, device=piece.device)).sum())
        for piece in pieces
    )
