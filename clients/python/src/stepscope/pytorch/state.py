"""What a call depends on besides its arguments, saved so that it can be made again and then undone."""

from __future__ import annotations

import contextlib
import random
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from types import FunctionType
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import Module

from . import private
from .tensors import size_of

_MAX_BUFFER_BYTES = 1 << 20
_MAX_ITEMS = 1024
_MODULE_FIELDS = frozenset(vars(Module()))
_CONTAINERS = (list, dict, set)

Autocast = tuple[tuple[str, torch.dtype], ...]


def is_capturing() -> bool:
    """A CUDA graph is being captured, which a read of the device would break."""
    return torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()  # type: ignore[no-untyped-call]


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

    __slots__ = ("_host", "_states")

    def __init__(self, others: Iterable[torch.Generator] = (), host: bool = False) -> None:
        generators = [torch.default_generator, *others]
        if torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
            generators.append(torch.cuda.default_generators[torch.cuda.current_device()])
        self._states = [(generator, generator.get_state()) for generator in generators]
        self._host = (random.getstate(), np.random.get_state()) if host else None

    @property
    def generators(self) -> list[torch.Generator]:
        return [generator for generator, _ in self._states]

    def restore(self) -> None:
        for generator, state in self._states:
            generator.set_state(state)
        if self._host:
            random.setstate(self._host[0])
            np.random.set_state(self._host[1])


@lru_cache(maxsize=1024)
def _is_stock(kind: Any) -> bool:
    """PyTorch's own layers keep nothing from call to call that their output depends on."""
    return next(base for base in kind.__mro__ if "forward" in vars(base)).__module__.startswith("torch.")  # type: ignore[no-any-return]


@lru_cache(maxsize=1024)
def _draws_on_host(kind: Any) -> bool:
    methods = [item for base in kind.__mro__ for item in vars(base).values() if type(item) is FunctionType]
    return any("random" in method.__code__.co_names for method in methods)


def _copy_fields(fields: dict[str, Any]) -> dict[str, Any]:
    copied = fields.copy()
    copied["_buffers"] = fields["_buffers"].copy()
    for name in fields.keys() - _MODULE_FIELDS:
        if type(fields[name]) in _CONTAINERS and len(fields[name]) <= _MAX_ITEMS:
            copied[name] = fields[name].copy()
    return copied


def _changing_buffers(module: Module, versions: dict[int, int]) -> dict[str, Tensor]:
    """Copies of the small buffers that are new, or were written to since the last call."""
    copies = {}
    for name, buffer in module._buffers.items():
        if buffer is not None and not torch.nn.parameter.is_lazy(buffer) and not buffer.is_inference():
            if versions.get(id(buffer)) != buffer._version and size_of(buffer) <= _MAX_BUFFER_BYTES:
                copies[name] = buffer.detach().clone()
            versions[id(buffer)] = buffer._version
    return copies


class ModuleState:
    """The attributes of a module and of those inside it, as a call found them."""

    __slots__ = ("_fields", "_training", "modules", "randomness")

    def __init__(self, modules: Sequence[Module], versions: dict[int, int]) -> None:
        """`versions` is kept by the caller from one call of the module to the next."""
        self.modules = modules
        self._training = [module.training for module in modules]
        self._fields: dict[int, dict[str, Any]] = {}
        generators: list[torch.Generator] = []
        host = False
        if len(versions) > _MAX_ITEMS + len(modules):
            versions.clear()
        for index, module in enumerate(modules):
            kind: Any = type(module)
            if not _is_stock(kind):
                fields = self._fields[index] = _copy_fields(vars(module))
                fields["_buffers"].update(_changing_buffers(module, versions))
                generators += [item for item in fields.values() if type(item) is torch.Generator]
                host = host or _draws_on_host(kind)
        self.randomness = Randomness(generators, host)

    def apply(self) -> None:
        for module, training in zip(self.modules, self._training):
            vars(module)["training"] = training
        for index, fields in self._fields.items():
            vars(self.modules[index]).clear()
            vars(self.modules[index]).update(_copy_fields(fields))


@contextlib.contextmanager
def preserving(modules: Iterable[Module], generators: Iterable[torch.Generator]) -> Iterator[None]:
    """Afterwards these modules' attributes and every generator are as they were."""
    randomness = Randomness(generators, host=True)
    saved = [(vars(module), vars(module).copy()) for module in modules]
    try:
        yield
    finally:
        for fields, before in saved:
            fields.clear()
            fields.update(before)
        randomness.restore()
