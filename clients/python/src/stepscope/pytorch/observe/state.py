"""What a call depends on besides its arguments, saved so that it can be made again and then undone."""

from __future__ import annotations

import contextlib
import itertools
import random
import weakref
from collections.abc import Iterable, Iterator, Sequence
from operator import getitem
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import Module

from .. import private
from ..tensors import size_of

_MAX_BUFFER_BYTES = 1 << 20
_MAX_ITEMS = 1024
_MODULE_FIELDS = frozenset(vars(Module()))
_CONTAINERS = frozenset((list, dict, set))
_NO_FIELDS: dict[str, Any] = {"_buffers": {}}  # of a module that has gone

Autocast = tuple[tuple[str, torch.dtype], ...]


def current_autocast() -> Autocast:
    if not private.is_any_autocast_enabled():
        return ()
    kinds = [kind for kind in private.AUTOCAST_DEVICES if torch.is_autocast_enabled(kind)]
    return tuple((kind, torch.get_autocast_dtype(kind)) for kind in kinds)


@contextlib.contextmanager
def autocast_as(wanted: Autocast) -> Iterator[None]:
    with contextlib.ExitStack() as contexts:
        for kind, _ in current_autocast():
            contexts.callback(torch.set_autocast_enabled, kind, True)
            torch.set_autocast_enabled(kind, False)
        for kind, dtype in wanted:
            contexts.callback(torch.set_autocast_cache_enabled, torch.is_autocast_cache_enabled())
            contexts.callback(torch.set_autocast_dtype, kind, torch.get_autocast_dtype(kind))
            contexts.callback(torch.set_autocast_enabled, kind, False)
            torch.set_autocast_cache_enabled(False)
            torch.set_autocast_dtype(kind, dtype)
            torch.set_autocast_enabled(kind, True)
        yield


class Randomness:
    """The state of PyTorch's generators and, with `host`, of Python's and NumPy's."""

    __slots__ = ("host", "states")

    def __init__(self, others: Iterable[torch.Generator] = (), host: bool = False) -> None:
        generators = [torch.default_generator, *others]
        for accelerator in private.accelerators():  # a model may lie on any device, or on several
            generators += getattr(accelerator, "default_generators", ())
        self.states = [(generator, generator.get_state()) for generator in generators]
        self.host = (random.getstate(), np.random.get_state()) if host else None


def _is_stock(kind: Any) -> bool:
    """PyTorch's own layers keep nothing from call to call that their output depends on."""
    return next(base for base in kind.__mro__ if "forward" in vars(base)).__module__.startswith("torch.")  # type: ignore[no-any-return]


def _draws_on_host(kind: Any) -> bool:
    methods = [item for base in kind.__mro__ for item in vars(base).values() if type(item) is FunctionType]
    return any("random" in method.__code__.co_names for method in methods)


def _copied(values: list[Any]) -> list[Any]:
    values = values.copy()
    for at in itertools.compress(itertools.count(), map(_CONTAINERS.__contains__, map(type, values))):
        if len(values[at]) <= _MAX_ITEMS:
            values[at] = values[at].copy()
    return values


def _saved_buffers(buffers: dict[str, Any], versions: dict[int, int]) -> dict[str, Any]:
    """With copies of the small ones that are new, or were written to since the last call."""
    saved = buffers.copy()
    for name, buffer in buffers.items():
        if type(buffer) is Tensor and not buffer.is_inference():
            if versions.get(id(buffer)) != buffer._version and size_of(buffer) <= _MAX_BUFFER_BYTES:
                saved[name] = buffer.detach().clone()
            versions[id(buffer)] = buffer._version
    return saved


class _Layout(NamedTuple):
    """The attributes that several modules have beyond those of any module, all in one row."""

    counts: list[int]  # of each module's attributes
    owners: list[int]
    names: list[str]

    @classmethod
    def of(cls, fields: Sequence[dict[str, Any]]) -> _Layout:
        own = [(owner, name) for owner, each in enumerate(fields) for name in each.keys() - _MODULE_FIELDS]
        return cls(list(map(len, fields)), [owner for owner, _ in own], [name for _, name in own])

    def read(self, fields: Sequence[dict[str, Any]]) -> list[Any] | None:
        """None if the modules have other attributes by now."""
        if list(map(len, fields)) != self.counts:
            return None
        try:
            return list(map(getitem, map(fields.__getitem__, self.owners), self.names))
        except KeyError:
            return None


class Parts:
    """A module and those inside it, with what is known of them from call to call. It keeps none alive."""

    def __init__(self, modules: Sequence[Module]) -> None:
        self.modules = [weakref.ref(module) for module in modules]
        kinds = {kind for kind in set(map(type, modules)) if not _is_stock(kind)}
        self.draws_on_host = any(map(_draws_on_host, kinds))
        self.custom = [weakref.ref(module) for module in modules if type(module) in kinds]
        self.layout = _Layout.of(())  # of the custom ones
        self.versions: dict[int, int] = {}  # of buffers

    def fields(self) -> list[dict[str, Any]]:
        return [_NO_FIELDS if (it := reference()) is None else it.__dict__ for reference in self.custom]


class ModuleState:
    """The attributes of a module and of those inside it, as a call found them.

    It leaves out their children and parameters, which it would keep alive.
    """

    __slots__ = ("_buffers", "_layout", "_parts", "_training", "_values", "randomness")

    def __init__(self, parts: Parts) -> None:
        self._training = [(it := reference()) is not None and it.training for reference in parts.modules]
        fields = parts.fields()
        while (values := parts.layout.read(fields)) is None:
            parts.layout = _Layout.of(fields)
        kinds = set(map(type, values))
        self._parts, self._layout = parts, parts.layout
        self._values = values if kinds.isdisjoint(_CONTAINERS) else _copied(values)
        if len(parts.versions) > _MAX_ITEMS + len(parts.modules):
            parts.versions.clear()
        self._buffers = {
            owner: _saved_buffers(each["_buffers"], parts.versions)
            for owner, each in enumerate(fields)
            if each["_buffers"]
        }
        generators = [it for it in values if type(it) is torch.Generator] if torch.Generator in kinds else ()
        self.randomness = Randomness(generators, parts.draws_on_host)

    @property
    def modules(self) -> list[Module]:
        return [module for reference in self._parts.modules if (module := reference()) is not None]

    def was_training(self, module: Module) -> bool:
        for each, was in zip(self._parts.modules, self._training):
            if each() is module:
                return was
        return True

    def apply(self) -> None:
        for reference, was_training in zip(self._parts.modules, self._training):
            getattr(reference(), "__dict__", {})["training"] = was_training
        fields = [getattr(reference(), "__dict__", {}) for reference in self._parts.custom]
        for owner, each in enumerate(fields):
            for name in each.keys() - _MODULE_FIELDS:
                del each[name]
            each["_buffers"] = self._buffers.get(owner, {}).copy()
        for owner, name, value in zip(self._layout.owners, self._layout.names, _copied(self._values)):
            fields[owner][name] = value
