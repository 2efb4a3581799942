"""What a call depends on besides its arguments, saved so that it can be made again and then undone."""

from __future__ import annotations

import contextlib
import random
import weakref
from collections.abc import Iterable, Iterator, Sequence
from types import FunctionType
from typing import Any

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
_NOTABLE = _CONTAINERS | {torch.Generator}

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


def _copied(values: Iterable[Any]) -> list[Any]:
    return [each.copy() if type(each) in _CONTAINERS and len(each) <= _MAX_ITEMS else each for each in values]


def _changing_buffers(module: Module, versions: dict[int, int]) -> dict[str, Tensor]:
    """Copies of the small buffers that are new, or were written to since the last call."""
    copies = {}
    for name, buffer in module._buffers.items():
        if type(buffer) is Tensor and not buffer.is_inference():
            if versions.get(id(buffer)) != buffer._version and size_of(buffer) <= _MAX_BUFFER_BYTES:
                copies[name] = buffer.detach().clone()
            versions[id(buffer)] = buffer._version
    return copies


class Parts:
    """A module and those inside it, with what is known of them from call to call. It keeps none alive."""

    def __init__(self, modules: Sequence[Module]) -> None:
        self.modules = [weakref.ref(module) for module in modules]
        kinds = {kind for kind in set(map(type, modules)) if not _is_stock(kind)}
        self.draws_on_host = any(map(_draws_on_host, kinds))
        # For each that is not PyTorch's, by its index: the names of all its attributes, and of its own.
        self.names: dict[int, tuple[list[str], list[str]]] = {
            index: ([], []) for index, module in enumerate(modules) if type(module) in kinds
        }
        self.versions: dict[int, int] = {}  # of buffers


class ModuleState:
    """The attributes of a module and of those inside it, as a call found them.

    It leaves out their children and parameters, which it would keep alive.
    """

    __slots__ = ("_fields", "_modules", "_training", "randomness")

    def __init__(self, parts: Parts) -> None:
        self._modules = parts.modules
        modules = [reference() for reference in parts.modules]
        self._training = [module is not None and module.training for module in modules]
        self._fields: list[tuple[int, list[str], list[Any], dict[str, Any]]] = []
        generators: list[torch.Generator] = []
        if len(parts.versions) > _MAX_ITEMS + len(modules):
            parts.versions.clear()
        for index, (names, own) in parts.names.items():
            if (module := modules[index]) is None:
                continue
            fields = module.__dict__
            if list(fields) != names:
                names, own = parts.names[index] = list(fields), list(fields.keys() - _MODULE_FIELDS)
            values, buffers = list(map(fields.get, own)), fields["_buffers"].copy()
            if not _NOTABLE.isdisjoint(map(type, values)):
                generators += [each for each in values if type(each) is torch.Generator]
                values = _copied(values)
            if buffers:
                buffers.update(_changing_buffers(module, parts.versions))
            self._fields.append((index, own, values, buffers))
        self.randomness = Randomness(generators, parts.draws_on_host)

    @property
    def modules(self) -> list[Module]:
        return [module for module in [reference() for reference in self._modules] if module is not None]

    def was_training(self, module: Module) -> bool:
        for each, was in zip(self._modules, self._training):
            if each() is module:
                return was
        return True

    def apply(self) -> None:
        for reference, was_training in zip(self._modules, self._training):
            getattr(reference(), "__dict__", {})["training"] = was_training
        for index, names, values, buffers in self._fields:
            fields = getattr(self._modules[index](), "__dict__", {})
            for name in fields.keys() - _MODULE_FIELDS:
                del fields[name]
            fields.update(zip(names, _copied(values)), _buffers=buffers.copy())
