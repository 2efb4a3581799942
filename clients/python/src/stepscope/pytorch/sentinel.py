"""The one look that every backward pass gets: the loss, each gradient's norm, and a sample of each weight."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from . import private
from .model import Weight
from .tensors import elements, extremes, local

SAMPLE = 16  # elements of each weight


class Reading(NamedTuple):
    loss: float
    scale: float  # GradScaler's, which has been divided out of the norms
    norms: list[float | None]  # None where there is no gradient
    samples: list[bytes]


class Probe:
    """What can be worked out once about a weight, for as long as it stays where it is."""

    __slots__ = ("address", "count", "is_plain", "kind", "sample")

    def __init__(self, tensor: Tensor) -> None:
        values = elements(tensor)
        is_dense = values.is_contiguous() or values.is_contiguous(memory_format=torch.channels_last)
        self.is_plain = values is tensor and is_dense
        self.address = tensor.data_ptr() if self.is_plain else None
        self.kind = (values.device, values.dtype)
        self.count = min(values.numel(), SAMPLE)
        stride = max((values.numel() - 1) // SAMPLE - 1, 0) | 1  # odd, so that the sample is not one column
        self.sample = (
            (values if is_dense else values.contiguous()).detach().as_strided((self.count,), (stride,))
        )


def _probe(weight: Weight, tensor: Tensor) -> Probe:
    probe = weight.probe
    if probe is None or probe.address != tensor.data_ptr():
        probe = Probe(tensor)
        weight.probe = probe if probe.is_plain else None
    return probe


def _norms(groups: Iterable[dict[int, Tensor]]) -> Iterator[Tensor]:
    for group in groups:
        gradients = list(group.values())
        is_narrow = gradients[0].dtype.itemsize < 4  # a float16 norm overflows on ordinary values
        yield torch.stack(private.foreach_norm(gradients, 2, dtype=torch.float32 if is_narrow else None))


def _exact_norm(gradient: Tensor) -> float:
    """For one whose square overflows: not finite only if an element is not."""
    low, high = extremes(gradient)
    largest = max(-low, high)
    if not math.isfinite(largest):
        return largest
    return min(largest * (gradient / largest).float().norm().item(), torch.finfo(torch.float64).max)


@torch.no_grad()
def read(weights: dict[Weight, Tensor], losses: Sequence[Tensor], scale: Tensor | None) -> Reading:
    """A healthy step waits for the device once."""
    probes = [_probe(weight, tensor) for weight, tensor in weights.items()]
    groups: dict[tuple[torch.device, torch.dtype], dict[int, Tensor]] = defaultdict(dict)
    for index, (tensor, probe) in enumerate(zip(weights.values(), probes)):
        gradient = tensor.grad
        if gradient is not None:
            groups[probe.kind][index] = (
                gradient if probe.is_plain and not gradient.is_sparse else elements(gradient)
            )
    scalars = [elements(loss) for loss in losses]
    scalars = [loss.reshape(1) if loss.numel() == 1 else loss.float().sum().reshape(1) for loss in scalars]
    if scale is not None:
        scalars.append(local(scale).reshape(1))
    parts = [*scalars, *_norms(groups.values()), *[probe.sample for probe in probes]]
    if len({*(probe.kind[0] for probe in probes), *(scalar.device for scalar in scalars)}) > 1:
        parts = [part.to(parts[0].device) for part in parts]
    host = torch.cat(parts).cpu().double().numpy()

    numbers: list[float] = host[: len(scalars) + sum(map(len, groups.values()))].tolist()
    divisor = (1.0 if scale is None else numbers[len(losses)]) or 1.0
    norms: list[float | None] = [None] * len(weights)
    gradients = itertools.chain.from_iterable(group.items() for group in groups.values())
    for (index, gradient), norm in zip(gradients, numbers[len(scalars) :]):
        norms[index] = (_exact_norm(gradient) if norm == math.inf else norm) / divisor
    raw, end, samples = host.tobytes(), 8 * len(numbers), []
    for probe in probes:
        start, end = end, end + 8 * probe.count
        samples.append(raw[start:end])
    return Reading(sum(numbers[: len(losses)]), divisor, norms, samples)


@torch.no_grad()
def fingerprint(weight: Tensor) -> int:
    """A sum over every element's bits, to tell whether a whole weight has changed without a copy of it."""
    values = elements(weight).contiguous().reshape(-1)
    pieces = torch.split(values.view(torch.int16 if values.element_size() == 2 else torch.int32), 1 << 22)
    return sum(
        int((piece.long() * torch.arange(1, piece.numel() + 1, device=piece.device)).sum())
        for piece in pieces
    )
