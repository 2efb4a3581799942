"""What a call depends on besides its arguments, saved so that it can be made again and then undone."""

from __future__ import annotations

import contextlib
import random
import weakref
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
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
_CONTAINERS = (list, dict, set)

Autocast = tuple[tuple[str, torch.dtype], ...]


def current_autocast() -> Autocast:
    if not private.is_any_autocast_enabled():
        return ()
    kinds = [kind for kind in ("cpu", "cuda", "xpu", "mps") if torch.is_autocast_enabled(kind)]
    return tuple((kind, torch.get_autocast_dtype(kind)) for kind in kinds)


@contextlib.contextmanager
def autocast_as(wanted: Autocast) -> Iterator[None]:
    with contextlib.ExitStack() as contexts:
        for kind, _ in current_autocast():
            contexts.enter_context(torch.autocast(kind, enabled=False))
        for kind, dtype in wanted:
            contexts.enter_context(torch.autocast(kind, dtype, cache_enabled=False))
        yield


class Randomness:
    """The state of PyTorch's generators and, with `host`, of Python's and NumPy's."""

    __slots__ = ("host", "states")

    def __init__(self, others: Iterable[torch.Generator] = (), host: bool = False) -> None:
        generators = [torch.default_generator, *others]
        if torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
            generators.append(torch.cuda.default_generators[torch.cuda.current_device()])
        self.states = [(generator, generator.get_state()) for generator in generators]
        self.host = (random.getstate(), np.random.get_state()) if host else None


@lru_cache(maxsize=1024)
def _is_stock(kind: Any) -> bool:
    """PyTorch's own layers keep nothing from call to call that their output depends on."""
    return next(base for base in kind.__mro__ if "forward" in vars(base)).__module__.startswith("torch.")  # type: ignore[no-any-return]


@lru_cache(maxsize=1024)
def _draws_on_host(kind: Any) -> bool:
    methods = [item for base in kind.__mro__ for item in vars(base).values() if type(item) is FunctionType]
    return any("random" in method.__code__.co_names for method in methods)


def _copy_fields(fields: dict[str, Any]) -> dict[str, Any]:
    """Without the children and the parameters, which it would keep alive."""
    copied = {"_buffers": fields["_buffers"].copy()}
    for name in fields.keys() - _MODULE_FIELDS:
        value = fields[name]
        copied[name] = value.copy() if type(value) in _CONTAINERS and len(value) <= _MAX_ITEMS else value
    return copied


def _changing_buffers(module: Module, versions: dict[int, int]) -> dict[str, Tensor]:
    """Copies of the small buffers that are new, or were written to since the last call."""
    copies = {}
    for name, buffer in module._buffers.items():
        if type(buffer) is Tensor and not buffer.is_inference():
            if versions.get(id(buffer)) != buffer._version and size_of(buffer) <= _MAX_BUFFER_BYTES:
                copies[name] = buffer.detach().clone()
            versions[id(buffer)] = buffer._version
    return copies


class ModuleState:
    """The attributes of a module and of those inside it, as a call found them. It keeps none alive."""

    __slots__ = ("_fields", "_modules", "_training", "randomness")

    def __init__(self, modules: Sequence[weakref.ref[Module]], versions: dict[int, int]) -> None:
        """`versions` is kept by the caller from one call of the module to the next."""
        self._modules = modules
        self._training: list[bool] = []
        self._fields: dict[int, dict[str, Any]] = {}
        generators: list[torch.Generator] = []
        host = False
        if len(versions) > _MAX_ITEMS + len(modules):
            versions.clear()
        for index, reference in enumerate(modules):
            module = reference()
            self._training.append(module is not None and module.training)
            kind: Any = type(module)
            if module is not None and not _is_stock(kind):
                fields = self._fields[index] = _copy_fields(vars(module))
                fields["_buffers"].update(_changing_buffers(module, versions))
                generators += [item for item in fields.values() if type(item) is torch.Generator]
                host = host or _draws_on_host(kind)
        self.randomness = Randomness(generators, host)

    @property
    def modules(self) -> list[Module]:
        return [module for module in [reference() for reference in self._modules] if module is not None]

    def was_training(self, module: Module) -> bool:
        return next((was for each, was in zip(self._modules, self._training) if each() is module), True)

    def apply(self) -> None:
        for index, reference in enumerate(self._modules):
            fields = getattr(reference(), "__dict__", {})
            fields["training"] = self._training[index]
            if index in self._fields:
                for name in fields.keys() - _MODULE_FIELDS:
                    del fields[name]
                fields.update(_copy_fields(self._fields[index]))
