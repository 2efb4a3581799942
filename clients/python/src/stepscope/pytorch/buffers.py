"""Copies of the buffers from a sound step, for when a bad batch has spoiled them, as it does BatchNorm's."""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module

from . import private
from .explain.step import Step
from .model import descendants
from .tensors import is_finite, is_plain, size_of

_LARGEST_BYTES = 16 << 20


def roots_of(step: Step) -> list[Module]:
    return list(dict.fromkeys(step.context.model.root_of(module) for module, _ in step.logged.module_calls))


def _buffers(roots: Iterable[Module]) -> Iterator[tuple[Module, str, Tensor]]:
    for module in {module: None for root in roots for module in descendants(root)}:
        for key, buffer in module._buffers.items():
            if buffer is not None and is_plain(buffer) and not buffer.is_inference():
                yield module, key, buffer


def _is_alike(copy: Tensor | None, buffer: Tensor) -> bool:
    return copy is not None and (copy.shape, copy.dtype, copy.device) == (
        buffer.shape,
        buffer.dtype,
        buffer.device,
    )


def _initial(module: Module, key: str, buffer: Tensor) -> Tensor | None:
    start = {"running_mean": 0, "running_var": 1}.get(key) if hasattr(module, "reset_running_stats") else None
    return None if start is None else torch.full_like(buffer, start)


class Buffers:
    def __init__(self) -> None:
        self._copies: weakref.WeakKeyDictionary[Module, dict[str, Tensor]] = weakref.WeakKeyDictionary()
        self._number = -1  # of the step after which they were copied

    @torch.no_grad()
    def remember(self, roots: Iterable[Module], number: int) -> None:
        copies: list[Any] = []
        buffers: list[Any] = []
        for module, key, buffer in _buffers(roots):
            if size_of(buffer) <= _LARGEST_BYTES:
                kept = self._copies.setdefault(module, {})
                if not _is_alike(kept.get(key), buffer):
                    kept[key] = torch.empty_like(buffer)
                copies.append(kept[key])
                buffers.append(buffer)
        if copies:
            private.foreach_copy(copies, buffers)
        self._number = number

    def clean(self, roots: Iterable[Module], number: int) -> Iterator[tuple[Tensor, Tensor]]:
        """The buffers to put back at that step, with their values. An older copy mends only spoiled ones."""
        for module, key, buffer in _buffers(roots):
            copy = self._copies.get(module, {}).get(key)
            is_usable = copy is not None and _is_alike(copy, buffer) and is_finite(copy)
            if copy is not None and is_usable and (self._number == number - 1 or not is_finite(buffer)):
                yield buffer, copy
            elif not is_finite(buffer) and (initial := _initial(module, key, buffer)) is not None:
                yield buffer, initial

    def put_back(self, roots: Iterable[Module], number: int) -> None:
        for buffer, value in self.clean(roots, number):
            buffer.data.copy_(value)
        self._number += self._number == number - 1  # so they are also the state before the next step
