"""Reading tensors of every kind, and finding them inside arguments and results."""

from __future__ import annotations

import copy
import enum
import itertools
import math
from collections import UserDict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..graph.arrays import DATA_TYPES, Array
from . import private

_PLAIN = (Tensor, torch.nn.Parameter)
ATOMS = frozenset(
    (int, float, bool, str, type(None), type(...), slice, np.ndarray, torch.dtype, torch.device, torch.Size)
)
_MAX_DEPTH = 6
_LONG = 256  # a longer list that does not start with a tensor is data, and is not searched
_MOST_NAMED = 32  # items of one container

Path = tuple[Any, ...]  # keys, indices and fields


class Field(str):
    """A step of a path that is written with a dot."""


def type_name(tensor: Tensor) -> str:
    return _name_of(tensor.dtype)


@cache
def _name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def shape_of(tensor: Tensor) -> tuple[int, ...]:
    return (tensor.numel(),) if tensor.is_nested else tuple(local(tensor).shape)


def local(tensor: Tensor) -> Tensor:
    """This rank's part of a DTensor."""
    return tensor if type(tensor) in _PLAIN else getattr(tensor, "_local_tensor", tensor)


def elements(tensor: Tensor) -> Tensor:
    """The stored elements, as a dense tensor of real numbers on which reductions work."""
    if type(tensor) not in _PLAIN:
        tensor = local(tensor)
    if tensor.layout is not torch.strided or tensor.is_nested:
        tensor = (
            tensor.detach().coalesce()._values()  # an embedding's gradient lists a row once for each use
            if tensor.is_sparse
            else tensor.to_dense()
            if tensor.is_mkldnn
            else tensor.values()
        )
    dtype = tensor.dtype
    if dtype.is_floating_point:
        return tensor if dtype.itemsize > 1 else tensor.float()
    if dtype.is_complex:
        return torch.view_as_real(tensor.resolve_conj())
    if tensor.is_quantized:
        return tensor.dequantize()
    return tensor if dtype.is_signed or dtype.itemsize == 1 else tensor.double()


def extremes(tensor: Tensor) -> tuple[float, float]:
    """Both are NaN if any element is."""
    values = elements(tensor.detach())
    if not values.numel() or values.is_meta:
        return 0.0, 0.0
    low, high = values.aminmax()
    return low.item(), high.item()


def is_finite(tensor: Tensor) -> bool:
    low, high = extremes(tensor)
    return -math.inf < low <= high < math.inf


def is_real(tensor: Tensor) -> bool:
    """It has values, unlike those with which a job only plans its memory."""
    tensor = local(tensor)
    return not tensor.is_meta and not hasattr(tensor, "fake_mode")


def is_parameter(tensor: Tensor) -> bool:
    return type(tensor) is not Tensor and isinstance(tensor, torch.nn.Parameter)  # which alone is slow


def is_plain(tensor: Tensor) -> bool:
    """Dense, with values, and of no subclass, whose operators might do anything."""
    is_dense = type(tensor) in _PLAIN and tensor.layout is torch.strided and not tensor.is_nested
    return is_dense and not (tensor.is_meta or tensor.is_complex() or tensor.is_quantized)


def is_readable(tensor: Tensor) -> bool:
    """Ordinary floats, in memory that is there now: sharding libraries free it between uses."""
    tensor = local(tensor)
    if (
        type(tensor) not in _PLAIN
        or not tensor.is_floating_point()
        or tensor.element_size() < 2
        or tensor.is_meta
    ):
        return False
    return tensor.layout is not torch.strided or tensor.untyped_storage().nbytes() > 0


def address_of(tensor: Tensor) -> int:
    """The same for a tensor and its views."""
    try:
        return private.storage_address(local(tensor))
    except RuntimeError:  # sparse tensors have no storage
        return id(tensor)


def storage_of(tensor: Tensor) -> Any:
    """The same object for as long as the memory lives, or None."""
    tensor = local(tensor)
    return tensor.untyped_storage() if tensor.layout is torch.strided else None


def extent_of(shape: Sequence[int], stride: Sequence[int], offset: Any) -> range:
    """The elements of its storage among which a view lies."""
    return range(offset, offset + 1 + sum((size - 1) * step for size, step in zip(shape, stride)))


def autograd_nodes(roots: Sequence[Tensor]) -> set[Any]:
    found: set[Any] = set()
    pending = [root.grad_fn for root in roots]
    while pending:
        node = pending.pop()
        if node is not None and node not in found:
            found.add(node)
            pending += [earlier for earlier, _ in node.next_functions]
    return found


def size_of(tensor: Tensor) -> int:
    return tensor.numel() * tensor.element_size()


def to_array(tensor: Tensor) -> Array:
    """Always a copy: a storage that NumPy has shared can never again be resized, as FSDP does to free it."""
    tensor = local(tensor).detach()
    name = type_name(tensor)
    values = elements(tensor if tensor.is_nested else tensor.to_dense())
    if name in DATA_TYPES:
        values = values.to(torch.float32 if name == "bfloat16" else tensor.dtype)
    array = Array.of(values.to("cpu", copy=True).resolve_neg().numpy())
    return array._replace(dtype=name) if name == "bfloat16" else array


def _fields(value: Any) -> Any:
    """The dictionary that holds the parts of a mapping or a dataclass, or None."""
    if isinstance(value, (dict, UserDict)):
        return value
    return getattr(value, "__dict__", None) if hasattr(type(value), "__dataclass_fields__") else None


def _is_searched(value: Any) -> bool:
    return isinstance(value, (tuple, list)) and (len(value) < _LONG or isinstance(value[0], Tensor))


def has_opaque_object(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """One that may hold tensors where we do not look."""
    return any(
        type(value) not in ATOMS
        and not isinstance(value, (Tensor, enum.Enum))
        and not callable(value)
        and hasattr(type(value), "__weakref__")
        and _fields(value) is None
        for value in (*args, *kwargs.values())
    )


def find_tensors(value: Any, found: list[Tensor], depth: int = _MAX_DEPTH) -> list[Tensor]:
    """Appends to `found`, and returns it."""
    if isinstance(value, Tensor):
        found.append(value)
    elif type(value) not in ATOMS and depth:
        for item in value if _is_searched(value) else (_fields(value) or {}).values():
            if isinstance(item, Tensor):
                found.append(item)
            elif type(item) not in ATOMS:
                find_tensors(item, found, depth - 1)
    return found


def tensors_in(value: Any, path: Path = (), depth: int = 3) -> list[tuple[Path, Tensor]]:
    """Each with the way to it, through small containers. It runs none of the job's code."""
    kind = type(value)
    if issubclass(kind, Tensor):
        return [(path, value)]
    if kind in ATOMS or not depth:
        return []
    items: Iterable[tuple[Any, Any]] = ()
    if issubclass(kind, dict):
        items = dict.items(value)
    elif kind is list or issubclass(kind, tuple):
        items = zip(map(Field, kind._fields), value) if hasattr(kind, "_fields") else enumerate(value)
    elif UserDict in kind.__mro__:
        items = vars(value).get("data", {}).items()
    elif hasattr(kind, "__dataclass_fields__"):
        items = ((Field(name), item) for name, item in getattr(value, "__dict__", {}).items())
    found = []
    for key, item in list(itertools.islice(items, _MOST_NAMED)):
        found += tensors_in(item, (*path, key), depth - 1)
    return found


def substitute(value: Any, kind: type, replace: Callable[[Any], Any], depth: int = _MAX_DEPTH) -> Any:
    """A copy of nested containers, with each object of one kind replaced."""
    if isinstance(value, kind):
        return replace(value)
    if type(value) in ATOMS or not depth:
        return value
    if _is_searched(value):
        items = [substitute(item, kind, replace, depth - 1) for item in value]
        if type(value) in (tuple, list):
            return type(value)(items)
        return tuple.__new__(type(value), items) if hasattr(value, "_fields") else items
    fields = _fields(value)
    if fields is None or len(fields) >= _LONG:
        return value
    parts = {key: substitute(item, kind, replace, depth - 1) for key, item in fields.items()}
    if type(value) is dict:
        return parts
    try:
        twin = copy.copy(value)
        for key, item in parts.items() if twin is not value else ():
            _fields(twin)[key] = item
    except Exception:  # it is frozen, so its tensors will be taken as they are
        return value
    return twin
