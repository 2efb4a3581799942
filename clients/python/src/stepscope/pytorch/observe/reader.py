"""The one look that every backward pass gets: the loss, each gradient's norm, and a sample of each weight."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from .. import private
from ..model import Sampler, Weight
from ..tensors import elements, extremes

_PIECE = 1 << 20  # elements


class Reading(NamedTuple):
    scalars: list[float]
    norms: list[float | None]  # None where there is no gradient
    samples: list[bytes]


def _exact_norm(gradient: Tensor) -> float:
    """For one whose square overflows: not finite only if an element is not."""
    low, high = extremes(gradient)
    largest = max(-low, high)
    if not math.isfinite(largest):
        return largest
    return min(largest * (gradient / largest).float().norm().item(), torch.finfo(torch.float64).max)


@torch.no_grad()
def _read(scalars: Sequence[Tensor], measured: Sequence[Tensor | None], samples: Sequence[Tensor]) -> Reading:
    """It waits for the device once."""
    groups: dict[tuple[torch.device, torch.dtype], dict[int, Tensor]] = defaultdict(dict)
    for index, tensor in enumerate(measured):
        if tensor is not None:
            values = elements(tensor)
            groups[values.device, values.dtype][index] = values
    parts = [elements(scalar) for scalar in scalars]
    parts = [part.reshape(1) if part.numel() == 1 else part.float().sum().reshape(1) for part in parts]
    for (_, dtype), group in groups.items():
        widened = torch.float32 if dtype.itemsize < 4 else None  # a float16 norm overflows on ordinary values
        parts.append(torch.stack(private.foreach_norm(list(group.values()), 2, dtype=widened)))
    parts += samples
    if len({part.device for part in parts}) > 1:
        parts = [part.to(parts[0].device) for part in parts]
    host = (torch.cat(parts) if parts else torch.zeros(0, device="cpu")).cpu().double().numpy()

    numbers: list[float] = host[: len(scalars) + sum(map(len, groups.values()))].tolist()
    norms: list[float | None] = [None] * len(measured)
    in_order = itertools.chain.from_iterable(group.items() for group in groups.values())
    for (index, values), norm in zip(in_order, numbers[len(scalars) :]):
        norms[index] = _exact_norm(values) if norm == math.inf else norm
    raw, end, sampled = host.tobytes(), 8 * len(numbers), []
    for sample in samples:
        start, end = end, end + 8 * sample.shape[0]
        sampled.append(raw[start:end])
    return Reading(numbers[: len(scalars)], norms, sampled)


def _sample(weight: Weight, tensor: Tensor) -> Tensor:
    sampler = weight.sampler
    if sampler is None or sampler.address != tensor.data_ptr():
        sampler = Sampler(tensor)
        weight.sampler = sampler if sampler.address else None
    return sampler.sample


def read(weights: dict[Weight, Tensor], scalars: Sequence[Tensor]) -> Reading:
    samples = [_sample(weight, tensor) for weight, tensor in weights.items()]
    return _read(scalars, [tensor.grad for tensor in weights.values()], samples)


def norms_of(tensors: Iterable[Tensor | None]) -> list[float | None]:
    return _read((), list(tensors), ()).norms


def gradient_norm(tensors: Iterable[Tensor]) -> float:
    """Of all together, as they are now."""
    return math.hypot(*filter(None, norms_of(tensor.grad for tensor in tensors)))


def take_in(weights: Iterable[Weight], reading: Reading, scale: float) -> tuple[set[Weight], bool]:
    """The weights whose gradient this pass changed, and whether most have moved with no update."""
    fed, moved = set(), 0
    for weight, norm, sample in zip(weights, reading.norms, reading.samples):
        if norm:
            norm /= scale
            if norm != weight.norm:
                fed.add(weight)
        if sample != weight.sample and weight.sample:
            moved += not weight.updated_at
            weight.has_moved, weight.still_updates = True, 0
        elif weight.updated_at and sample:
            weight.still_since = weight.still_since if weight.still_updates else weight.updated_at
            weight.still_updates += 1
        if weight.updated_at or not weight.sample:
            weight.earlier_sample, weight.first_sample = weight.sample, weight.first_sample or sample
        weight.norm, weight.sample, weight.updated_at = norm, sample, 0
    return fed, 2 * moved > len(fed) > 0


@torch.no_grad()
def fingerprint(weight: Tensor) -> int:
    """A sum over every element's bits, to tell whether a whole weight has changed without a copy of it."""
    values = elements(weight.detach()).contiguous().reshape(-1)
    pieces = torch.split(values.view(torch.int16 if values.element_size() == 2 else torch.int32), _PIECE)
    places = torch.arange(1, pieces[0].numel() + 1, device=values.device)
    return int(torch.stack([(piece * places[: piece.numel()]).sum() for piece in pieces]).sum())
