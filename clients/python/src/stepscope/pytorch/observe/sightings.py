"""Looks among the tensors that the call log still has for one that is amiss. Nothing is run again."""

from __future__ import annotations

import functools
import math
import zlib
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from ...graph import describe
from ...readings import Outlier, Sighting
from ..tensors import elements, extremes, is_plain, is_readable, to_array, type_name
from . import samples
from .call_log import Entry, LoggedCalls
from .traits import name_of

_FEWEST_SAMPLES = 4
_DIGESTED_TENSORS, _DIGESTED_ELEMENTS = 8, 4096


def may_be_cause(tensor: Tensor) -> bool:
    """Not finite, and more than a mask."""
    low, high = extremes(tensor) if is_readable(tensor) else (0.0, 0.0)
    return not high < math.inf or (low == -math.inf and tensor.numel() == 1)


def _tensors_at_hand(entries: Iterable[Entry]) -> Iterator[tuple[str, Entry, Tensor | None]]:
    for entry in entries:
        yield from (("An input", entry, slot.tensor()) for slot in entry.slots)
        yield from (("The result", entry, result()) for result in entry.results)


def first_sighting(entries: Sequence[Entry]) -> Sighting | None:
    """The calls that prepared the batch are passed over, since they read the whole data set."""
    first = next((at for at, entry in enumerate(entries) if entry.modules or entry.is_tracked), 0)
    for role, entry, tensor in _tensors_at_hand(entries[first:]):
        if tensor is not None and not isinstance(tensor, torch.nn.Parameter) and may_be_cause(tensor):
            sentence = f"{role} of {name_of(entry.function)} has {describe.nonfinite(to_array(tensor))}."
            found = samples.find_nonfinite(tensor)
            return Sighting(f"{sentence} {found.sentence}" if found else sentence, entry.site)
    return None


def batch_of(logged: LoggedCalls) -> list[tuple[Entry, Tensor]]:
    """The data that went into a pass, less what a model made, as a teacher's targets."""
    made: set[int] = set()
    data = []
    for entry in logged.entries:
        if entry.modules or any(slot.serial in made for slot in entry.slots):
            made.add(entry.serial)
        for slot in entry.slots if entry.is_tracked or entry.modules else ():
            held = slot.held
            if held is not None and slot.serial not in made and not held.requires_grad and is_plain(held):
                data.append((entry, held))
    return data


def digest(tensors: Sequence[Tensor]) -> int:
    """Equal for equal tensors."""
    result = 0
    for tensor in [each for each in tensors if is_plain(each)][:_DIGESTED_TENSORS]:
        flat = tensor.detach().reshape(-1)
        sample = elements(flat[:: flat.numel() // _DIGESTED_ELEMENTS | 1]).to("cpu", torch.float64, copy=True)
        result = zlib.crc32(sample.numpy().tobytes(), result)
    return result


def find_outlier(logged: LoggedCalls) -> Outlier | None:
    """The one that stands furthest above the bulk of its tensor's samples."""
    found = []
    for entry, tensor in batch_of(logged):
        if tensor.is_floating_point() and tensor.ndim and len(tensor) >= _FEWEST_SAMPLES and tensor.numel():
            sizes = tensor.abs().reshape(len(tensor), -1).amax(1).cpu().double().numpy()
            if np.isfinite(sizes).all() and np.median(sizes) > 0:  # a mask or a sparse reward is mostly zeros
                place = tuple(map(int, np.unravel_index(int(tensor.abs().argmax()), tuple(tensor.shape))))
                what = f"a {type_name(tensor)} {list(tensor.shape)} input of {name_of(entry.function)}"
                others = float(np.sort(sizes)[-2 - len(sizes) // 16])
                value = float(tensor[place])
                holders = samples.find(tensor, functools.partial(torch.eq, other=value))
                found.append(Outlier(value, place, others, what, entry.site, holders))
    return max(found, key=lambda outlier: abs(outlier.value) / outlier.others, default=None)
