"""Reduces arrays to a few numbers on their own devices, in programs that are separate from the job's."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from ..loops.weights import sample_places

_Reduction = Callable[[list[Any]], Any]  # gives tables, with a row for each array
_ROOM, _FIRST_ROOM = 2, 10  # times a copy's size. Before the first step, its need of memory is not known


class Extremes(NamedTuple):
    low: float  # NaN if any element is
    high: float
    is_all_nan: float
    norm: float  # it does not overflow


def _compiled(function: _Reduction) -> _Reduction:
    compiled: _Reduction = jax.jit(function)
    return compiled


def _real(array: Any) -> Any:
    array = jnp.abs(array) if jnp.iscomplexobj(array) else array
    return array if array.dtype == np.float64 else array.astype(np.float32)


def _run(function: _Reduction, arrays: Sequence[Any]) -> list[Any]:
    """Once for each set of devices. Of an array that spans hosts it takes one shard, so no rank waits."""
    local = [
        each if getattr(each, "is_fully_addressable", True) else each.addressable_data(0) for each in arrays
    ]
    groups: dict[object, list[int]] = {}
    for at, array in enumerate(local):
        sharding = getattr(array, "sharding", None)
        groups.setdefault(getattr(sharding, "mesh", sharding), []).append(at)
    rows: list[Any] = [None] * len(local)
    with jax.debug_nans(False), jax.debug_infs(False), jax.transfer_guard("allow"):
        for places in groups.values():
            tables = function([local[at] for at in places])
            for at, row in zip(places, zip(*map(np.asarray, tables))):
                rows[at] = row
    return rows


@_compiled
def _norms_and_means(arrays: list[Any]) -> tuple[Any, Any]:
    reals = [_real(each) for each in arrays]
    means = [each.mean() if each.ndim <= 1 and each.size else jnp.zeros((), each.dtype) for each in reals]
    return jnp.sqrt(jnp.stack([jnp.square(each).sum() for each in reals])), jnp.stack(means)


def norms_and_means(arrays: Sequence[Any]) -> list[tuple[float, float]]:
    """A finite norm shows, in one pass, that all elements are. Only vectors and scalars get a mean."""
    return [(float(norm), float(mean)) for norm, mean in _run(_norms_and_means, arrays)]


@_compiled
def _extremes(arrays: list[Any]) -> tuple[Any, ...]:
    rows = []
    for each in map(_real, arrays):
        nans = jnp.isnan(each)
        low, high = (jnp.where(nans.any(), np.nan, it) for it in (each.min(initial=0), each.max(initial=0)))
        largest = jnp.maximum(jnp.maximum(-low, high), 1)
        # Dividing by the largest float would multiply by a reciprocal that is flushed to zero.
        scale = jnp.minimum(largest, 2.0**100)
        rows.append((low, high, nans.all(), scale, jnp.sqrt(jnp.square(each / scale).sum())))
    return tuple(jnp.stack(column) for column in zip(*rows))


def extremes(arrays: Sequence[Any]) -> list[Extremes]:
    rows = (map(float, row) for row in _run(_extremes, arrays))
    return [Extremes(low, high, nans, scale * norm) for low, high, nans, scale, norm in rows]


def _sample(array: Any) -> Any:
    places = sample_places(array.size)
    sharding = jax.typeof(array).sharding
    whole = {"out_sharding": sharding.update(spec=jax.sharding.PartitionSpec())} if any(sharding.spec) else {}
    return array.at[np.unravel_index(places, array.shape)].get(**whole) if array.ndim else array[None]


@_compiled
def _fingerprints(arrays: list[Any]) -> tuple[Any, Any]:
    reals = [_real(each) for each in arrays]
    sums = [jax.lax.bitcast_convert_type(each, np.uint32).sum(dtype=np.uint32) for each in reals]
    samples = [_sample(each) if each.size else jnp.zeros(0) for each in reals]
    width = max(map(len, samples))
    return jnp.stack(sums), jnp.stack([jnp.pad(each, (0, width - len(each))) for each in samples])


def fingerprints(arrays: Sequence[Any]) -> list[tuple[int, NDArray[Any]]]:
    """For each, a number that changes with its elements, and a sample of those."""
    return [(hash((int(total), sample.tobytes())), sample) for total, sample in _run(_fingerprints, arrays)]


def has_room_for(arrays: Sequence[Any], is_first: bool) -> bool:
    """Whether a copy leaves the job ample memory. A device that has no limit, as the CPU, has room."""
    device = next(iter(arrays[0].sharding.addressable_devices))
    memory = device.memory_stats() or {}
    if "bytes_limit" not in memory:
        return True
    size = sum(np.prod(each.sharding.shard_shape(each.shape)) * each.dtype.itemsize for each in arrays)
    free = memory["bytes_limit"] - memory["peak_bytes_in_use"]
    return bool(free >= size * (_FIRST_ROOM if is_first else _ROOM))


def copies(arrays: Sequence[Any]) -> list[Any]:
    with jax.debug_nans(False), jax.debug_infs(False), jax.transfer_guard("allow"):
        return list(jax.device_put(list(arrays), [each.sharding for each in arrays], may_alias=False))
