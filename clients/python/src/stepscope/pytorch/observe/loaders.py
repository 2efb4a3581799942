"""Looks at each pass over a DataLoader: its indices, its first batches and its workers' random numbers."""

from __future__ import annotations

import dataclasses
import itertools
import mmap
import pickle
import random
import weakref
import zlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from ...places import Stack
from ...readings import Epoch
from .. import source
from ..tensors import find_tensors
from . import samples
from .sightings import digest

_FIRST_BATCHES, _FIRST_INDICES = 4, 16
_GENERATORS = (
    "PyTorch's generator",
    "NumPy's global generator",
    "Python's generator",
    "the data set's generator",
)
_MAX_DEPTH, _MAX_ITEMS = 4, 32
_numbers = itertools.count(1)


class Outline(NamedTuple):
    length: int = 0
    batch_size: int = 0
    made_at: Stack = ()


@dataclasses.dataclass
class _Loader:
    made_at: Stack
    number: int = dataclasses.field(default_factory=lambda: next(_numbers))
    latest: _Pass | None = None


@dataclasses.dataclass(eq=False)
class _Pass:
    loader: _Loader
    reading: Epoch
    batch_size: int
    draws: Any  # [workers, generators], in memory that forked workers share
    indices: list[Any] = dataclasses.field(default_factory=list)
    batches: list[int] = dataclasses.field(default_factory=list)
    pending: dict[int, Any] = dataclasses.field(default_factory=dict)  # indices, by the workers' task
    stack: Stack = ()
    is_trained_on: bool = False
    is_told: bool = False

    @property
    def is_known(self) -> bool:
        wanted = max(_FIRST_BATCHES, self.reading.workers + 1)
        return len(self.batches) >= min(wanted, self.reading.length or wanted)


def _samplers(loader: Any) -> Iterator[Any]:
    """Libraries wrap them in one another."""
    sampler = loader._index_sampler
    for _ in range(_MAX_DEPTH):
        yield sampler
        fields = getattr(sampler, "__dict__", {})
        sampler = fields.get("batch_sampler", fields.get("sampler"))


def _own_generators(item: Any, depth: int = _MAX_DEPTH) -> Iterator[Any]:
    if isinstance(item, (np.random.RandomState, np.random.Generator, random.Random, torch.Generator)):
        yield item
    elif depth and not isinstance(item, (torch.Tensor, type, type(np))):
        parts = item if type(item) in (list, tuple) else getattr(item, "__dict__", {}).values()
        for part in itertools.islice(parts, _MAX_ITEMS):
            yield from _own_generators(part, depth - 1)


def _state_of(generator: Any) -> bytes:
    if isinstance(generator, torch.Generator):
        return bytes(generator.get_state().numpy())
    return b"" if isinstance(generator, random.SystemRandom) else pickle.dumps(generator)


def _states(dataset: Any) -> list[bytes]:
    own = b"".join(map(_state_of, _own_generators(dataset)))
    return [
        _state_of(torch.default_generator),
        pickle.dumps(np.random.get_state()),
        pickle.dumps(random.getstate()),
        own,
    ]


class Loaders:
    def __init__(self, tell: Callable[[object], None]) -> None:
        self.latest = Outline()  # of the one that gave the last backward pass its batch
        self._tell = tell
        self._loaders: weakref.WeakKeyDictionary[Any, _Loader] = weakref.WeakKeyDictionary()
        self._passes: weakref.WeakKeyDictionary[Any, _Pass] = weakref.WeakKeyDictionary()
        self._forking: _Pass | None = None  # the one whose workers are being started
        self._yielded: _Pass | None = None  # last, since the last backward pass
        self._fed_by: _Loader | None = None  # the last backward pass
        self._step = 0

    def note_loader(self, loader: DataLoader[Any]) -> None:
        if loader.__hash__ is not None:
            self._loaders[loader] = _Loader(source.stack())

    def note_iterator(self, iterator: Any, loader: DataLoader[Any]) -> None:
        """A pass begins."""
        if loader.__hash__ is None:
            return
        known = self._loaders.get(loader) or self._loaders.setdefault(loader, _Loader(()))
        if known.latest is not None and known.latest.is_trained_on:
            self._tell_of(known.latest)
        samplers, is_mapped = list(_samplers(loader)), not isinstance(loader.dataset, IterableDataset)
        fields = [getattr(sampler, "__dict__", {}) for sampler in samplers]
        shuffles = any("Random" in type(each).__name__ for each in samplers) or any(
            each.get("shuffle") is True for each in fields
        )
        epoch = next((each["epoch"] for each in fields if type(each.get("epoch")) is int), None)
        is_stock = all(
            type(each).__module__.startswith(("torch.", "accelerate.", "builtins")) for each in samplers
        )
        length = len(loader._index_sampler) if is_mapped and is_stock and _is_sized(loader) else 0
        workers = loader.num_workers
        shared = mmap.mmap(-1, 4 * workers * len(_GENERATORS)) if workers and is_mapped else b""
        draws = np.frombuffer(shared, np.uint32).reshape(-1, len(_GENERATORS))
        reading = Epoch(0, known.number, length, shuffles, None, epoch, (), workers, {}, (), known.made_at)
        self._passes[iterator] = self._forking = known.latest = _Pass(
            known, reading, loader.batch_size or 0, draws
        )

    def note_indices(self, iterator: Any, indices: Any) -> None:
        it = self._passes.get(iterator)
        if it is not None and not isinstance(iterator._dataset, IterableDataset):
            it.pending[getattr(iterator, "_send_idx", 0)] = indices[:] if type(indices) is list else indices
        if it is not None and not it.is_told and len(it.indices) < _FIRST_INDICES:
            it.indices += [
                each for each in (indices if type(indices) is list else [indices]) if type(each) is int
            ]

    def note_batch(self, iterator: Any, batch: Any) -> None:
        it = self._yielded = self._passes.get(iterator)
        if it is not None and it.pending:
            _mark_batch(iterator, it.pending, batch)
        if it is not None and not it.is_known:
            it.stack = it.stack or source.stack()
            it.batches.append(digest([each for each in find_tensors(batch, []) if each.is_cpu]))

    def begin_fetch(self) -> Callable[..., None] | None:
        """In a forked worker, the first fetch shows which generators it draws from, and from what state."""
        it, worker = self._forking, get_worker_info()
        if it is None or worker is None or worker.id >= len(it.draws):
            return None
        self._forking, before = None, _states(worker.dataset)

        def end(*_: object) -> None:
            pairs = zip(before, _states(worker.dataset))
            it.draws[worker.id] = [zlib.crc32(old + new) if old != new else 0 for old, new in pairs]

        return end

    def note_pass(self, step: int) -> None:
        """A loader is trained on if it is the last to give a batch before two backward passes in a row."""
        it, self._yielded, self._step = self._yielded, None, step
        if it is not None:
            it.is_trained_on = it.loader is self._fed_by
            if it.is_trained_on or self._step == 1:
                self.latest = Outline(it.reading.length, it.batch_size, it.loader.made_at)
            if it.is_trained_on and it.is_known:
                self._tell_of(it)
        self._fed_by = it.loader if it else None

    def _tell_of(self, it: _Pass) -> None:
        if not it.is_told:
            it.is_told = True
            order = hash(tuple(it.indices[:_FIRST_INDICES])) if len(it.indices) > 1 else None
            draws = {name: column.tolist() for name, column in zip(_GENERATORS, it.draws.T) if column.any()}
            parts = {
                "step": self._step,
                "order": order,
                "batches": it.batches,
                "draws": draws,
                "stack": it.stack,
            }
            self._tell(it.reading._replace(**parts))  # type: ignore[arg-type]


def _mark_batch(iterator: Any, pending: dict[int, Any], content: Any) -> None:
    """Workers fetch ahead, and may deliver out of order. The batch's is the task that has closed."""
    still_open = getattr(iterator, "_task_info", ())
    done = [pending.pop(task) for task in list(pending) if task not in still_open]
    # There are several after a fetch that raised, which comes before this one unless order is given up.
    if len(done) == 1 or (done and getattr(iterator, "_in_order", True)):
        batch = samples.Batch(done[-1], iterator._dataset, iterator._auto_collation, iterator._collate_fn)
        samples.note_batch(content, batch)


def _is_sized(loader: Any) -> bool:
    return hasattr(type(loader.dataset), "__len__")
