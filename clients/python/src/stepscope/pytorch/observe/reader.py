"""The one look that every backward pass gets: the loss, each gradient's norm, and samples of the weights."""

from __future__ import annotations

import math
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

import torch
from torch import Tensor

from ... import speedups
from .. import private
from ..model import Sampler, Weight
from ..tensors import elements, extremes

_PIECE = 1 << 20  # elements
SAMPLE_ALL_EVERY = 16  # steps
_SENTINELS = 16  # weights that are sampled in the other steps too
_TRAITS = [attrgetter(name) for name in ("__class__", "dtype", "layout", "is_nested", "device")]
_gradient_of = attrgetter("grad")
# Each gives a list, or None unless all the tensors are of float32 and in the host's memory.
_norms_in_memory = speedups.bind("norms", Tensor, torch.float32, torch.strided)
_samples_in_memory = speedups.bind("samples", Tensor, torch.float32, torch.strided)


class Reading(NamedTuple):
    scalars: list[float]
    norms: list[float | None]  # None where there is no gradient
    samples: dict[Weight, bytes]


@torch.no_grad()
def _exact_norm(gradient: Tensor) -> float:
    """For one whose square overflows: not finite only if an element is not."""
    low, high = extremes(gradient)
    largest = max(-low, high)
    if not math.isfinite(largest):
        return largest
    return min(largest * (gradient / largest).float().norm().item(), torch.finfo(torch.float64).max)


class _Group(NamedTuple):
    """Tensors whose norms one call takes."""

    indices: Sequence[int]
    tensors: list[Tensor]

    def norms(self) -> Tensor:
        is_narrow = self.tensors[0].itemsize < 4  # a float16 norm overflows on ordinary values
        return torch.stack(private.foreach_norm(self.tensors, 2, dtype=torch.float32 if is_narrow else None))


def _group(tensors: list[Tensor]) -> list[_Group]:
    """Their elements, by device and type. Mostly all are alike, and dense."""
    is_alike = all(len(set(map(trait, tensors))) == 1 for trait in _TRAITS)
    if is_alike and elements(tensors[0]) is tensors[0]:
        return [_Group(range(len(tensors)), tensors)]
    places = defaultdict(list)
    tensors = list(map(elements, tensors))
    for place, tensor in enumerate(tensors):
        places[tensor.device, tensor.dtype].append(place)
    return [_Group(them, [tensors[place] for place in them]) for them in places.values()]


def _gather(scalars: Sequence[Tensor], groups: Iterable[_Group], samples: Iterable[Tensor]) -> Tensor:
    parts = []
    for scalar in map(elements, scalars):
        parts.append(scalar.view(1) if scalar.numel() == 1 else scalar.float().sum().view(1))
    parts += (*map(_Group.norms, groups), *samples)
    if len(set(map(_TRAITS[-1], parts))) > 1:
        parts = [part.to(parts[0].device) for part in parts]
    return torch.cat(parts) if parts else torch.zeros(0, device="cpu")


def _read_by_operators(
    scalars: Sequence[Tensor], measured: Sequence[Tensor | None], samples: dict[Weight, Tensor]
) -> Reading:
    """It waits for the device once."""
    present = [tensor for tensor in measured if tensor is not None]
    was_enabled = torch.is_grad_enabled()
    private.set_grad_enabled(False)
    try:
        groups = _group(present)
        host = _gather(scalars, groups, samples.values()).cpu().double().numpy()
        end = len(scalars) + len(present)
        numbers: list[float] = host[:end].tolist()
        found = numbers[len(scalars) :]
        if len(groups) > 1:
            for index, norm in zip(chain.from_iterable(group.indices for group in groups), found.copy()):
                found[index] = norm
    finally:
        private.set_grad_enabled(was_enabled)
    rest = iter(found)
    norms = (
        found if len(present) == len(measured) else [None if it is None else next(rest) for it in measured]
    )
    raw, end, sampled = host.tobytes(), 8 * end, {}
    for weight, sample in samples.items():
        start, end = end, end + 8 * sample.numel()
        sampled[weight] = raw[start:end]
    return Reading(numbers[: len(scalars)], list(norms), sampled)


def _read_memory(
    scalars: Sequence[Tensor], measured: Sequence[Tensor | None], samples: dict[Weight, Tensor]
) -> Reading | None:
    if _samples_in_memory is None or _norms_in_memory is None:
        return None
    raw = _samples_in_memory((*scalars, *samples.values()))
    if raw is None or (norms := _norms_in_memory(measured)) is None:
        return None
    numbers = [sum(array("d", each)) for each in raw[: len(scalars)]]
    return Reading(numbers, norms, dict(zip(samples, raw[len(scalars) :])))


def _read(
    scalars: Sequence[Tensor], measured: Sequence[Tensor | None], samples: dict[Weight, Tensor]
) -> Reading:
    reading = _read_memory(scalars, measured, samples) or _read_by_operators(scalars, measured, samples)
    if math.inf in reading.norms:
        for at, tensor in enumerate(measured):
            if tensor is not None and reading.norms[at] == math.inf:
                reading.norms[at] = _exact_norm(elements(tensor))
    return reading


def _sample(weight: Weight, tensor: Tensor) -> Tensor:
    sampler = weight.sampler
    if sampler is None or sampler.address != tensor.data_ptr():
        sampler = Sampler(tensor)
        weight.sampler = sampler if sampler.address else None
    return sampler.sample


def _choose_sentinels(weights: Iterable[Weight]) -> None:
    """Matrices from all over the model, since it is by them that an update's size is judged."""
    ranked = [each for each in weights if each.is_matrix] or list(weights)
    chosen = set(ranked[:: -(-len(ranked) // _SENTINELS)])
    for weight in weights:
        weight.is_sentinel = weight in chosen


def read(weights: dict[Weight, Tensor], scalars: Sequence[Tensor], samples_all: bool) -> Reading:
    """Without `samples_all`, a large model's weights are sampled if they are sentinels, new or still."""
    sampled: Iterable[Weight] = weights
    if len(weights) > 2 * _SENTINELS:
        if samples_all:
            _choose_sentinels(weights)
        else:
            sampled = [each for each in weights if each.is_sentinel or each.still_updates or not each.sample]
    samples = {weight: _sample(weight, weights[weight]) for weight in sampled}
    return _read(scalars, list(map(_gradient_of, weights.values())), samples)


def norms_of(tensors: Iterable[Tensor | None]) -> Sequence[float | None]:
    return _read((), list(tensors), {}).norms


def gradient_norm(tensors: Iterable[Tensor]) -> float:
    """Of all together, as they are now."""
    return math.hypot(*filter(None, norms_of(tensor.grad for tensor in tensors)))


def take_in(weights: Iterable[Weight], reading: Reading, scale: float) -> tuple[set[Weight], bool]:
    """The weights whose gradient this pass changed, and whether most have moved with no update."""
    fed, moved, samples = set(), 0, reading.samples
    for weight, norm in zip(weights, reading.norms):
        if norm:
            norm /= scale
            if norm != weight.norm:
                fed.add(weight)
        weight.norm = norm
        if weight.is_sample_fresh and weight not in samples:
            weight.is_sample_fresh, weight.earlier_sample = False, b""
    for weight, sample in samples.items():
        if sample != weight.sample and weight.sample:
            moved += not weight.updated_at
            weight.has_moved, weight.still_updates = True, 0
        elif weight.updated_at and sample:
            weight.still_since = weight.still_since if weight.still_updates else weight.updated_at
            weight.still_updates += 1
        if weight.updated_at or not weight.sample:
            weight.earlier_sample = weight.sample if weight.is_sample_fresh else b""
            weight.first_sample = weight.first_sample or sample
        weight.sample, weight.updated_at, weight.is_sample_fresh = sample, 0, True
    return fed, moved > 0 and 2 * moved > len(fed.intersection(samples)) > 0


@torch.no_grad()
def fingerprint(weight: Tensor) -> int:
    """A sum over every element's bits, to tell whether a whole weight has changed without a copy of it."""
    values = elements(weight.detach()).contiguous().reshape(-1)
    pieces = torch.split(values.view(torch.int16 if values.element_size() == 2 else torch.int32), _PIECE)
    places = torch.arange(1, pieces[0].numel() + 1, device=values.device)
    return int(torch.stack([(piece * places[: piece.numel()]).sum() for piece in pieces]).sum())
