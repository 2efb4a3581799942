"""Takes nested parameters apart: dicts, lists and tuples and, in a program that uses JAX, any pytree."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Mapping
from numbers import Number
from typing import Any

import numpy as np

Path = tuple[str, ...]


def _is_written_out(tree: object) -> bool:
    """A list of numbers, or of such lists, is one tensor."""
    is_list = type(tree) in (list, tuple) and bool(tree)
    return is_list and all(isinstance(item, Number) or _is_written_out(item) for item in tree)  # type: ignore[attr-defined]


def is_tensor(leaf: object) -> bool:
    """False for the other things that a model's state holds, such as random keys, names and functions."""
    dtype = getattr(leaf, "dtype", None)
    if isinstance(dtype, np.dtype):
        return dtype.kind not in "OSU"
    is_key = "jax" in sys.modules and isinstance(leaf, sys.modules["jax"].Array)
    return not is_key and (isinstance(leaf, Number) or hasattr(leaf, "__array__") or _is_written_out(leaf))


def path_of(keys: Iterable[Any]) -> Path:
    """From JAX's keys. Flax holds an array in the `value` of a box, which is no part of its name."""
    keys = list(keys)
    if keys and getattr(keys[-1], "name", "") == "value":
        keys.pop()
    return tuple(str(getattr(key, "key", getattr(key, "name", getattr(key, "idx", key)))) for key in keys)


def _walk(tree: Any, path: Path) -> Iterator[tuple[Path, object]]:
    if isinstance(tree, Mapping):
        children: Iterable[tuple[object, object]] = tree.items()
    elif isinstance(tree, (list, tuple)) and not _is_written_out(tree):
        children = zip(getattr(tree, "_fields", range(len(tree))), tree)
    else:
        yield path, tree
        return
    for key, child in children:
        yield from _walk(child, (*path, str(key)))


def leaves(tree: object) -> list[tuple[Path, object]]:
    """Its tensors, each with its path. A lone value is its own leaf, at the empty path."""
    if "jax" in sys.modules:
        keyed = sys.modules["jax"].tree_util.tree_leaves_with_path(tree, _is_written_out)
        found = [(path_of(keys), leaf) for keys, leaf in keyed]
    else:
        found = list(_walk(tree, ()))
    return [(path, leaf) for path, leaf in found if not path or is_tensor(leaf)]
