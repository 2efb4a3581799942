"""A call of a compiled function as a jaxpr, with a name for each array that goes in or comes out."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from ..loops.trees import Path, path_of
from . import ties


def _is_array(leaf: object) -> bool:
    return isinstance(leaf, jax.Array) or (isinstance(leaf, np.ndarray) and leaf.dtype.kind not in "OSU")


def _is_deleted(array: object) -> bool:
    return isinstance(array, jax.Array) and bool(array.is_deleted())


def is_float(aval: Any) -> bool:
    return hasattr(aval, "dtype") and jax.dtypes.issubdtype(aval.dtype, np.inexact)


class Call:
    """Whatever is not an array, such as a static argument or a Python number, is part of the program."""

    def __init__(self, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        self.function, self._given = function, (tuple(args), kwargs)
        self._leaves, self.structure = jax.tree.flatten(self._given)
        self._places = [at for at, leaf in enumerate(self._leaves) if _is_array(leaf)]
        self._result_places: list[int] = []
        self.tie: ties.Tie | None = None
        self.arrays = [self._leaves[at] for at in self._places]

    def find_ties(self) -> None:
        """Before the call, which may change the arguments."""
        if len(set(map(id, self.arrays))) < len(self.arrays):
            self.tie = ties.find(self._given)

    def take_results(self, results: object) -> list[Any]:
        """The arrays among them."""
        leaves = jax.tree.leaves(results)
        self._result_places = [at for at, leaf in enumerate(leaves) if _is_array(leaf)]
        return [leaves[at] for at in self._result_places]

    def arrays_now(self, given: object = None) -> list[Any]:
        """NNX puts new arrays into its arguments, and may add to them."""
        leaves, structure = jax.tree.flatten(given or self._given)
        if structure != self.structure:
            now = dict(jax.tree.leaves_with_path(given or self._given))
            before = jax.tree.leaves_with_path(self._rebuild(self.arrays))
            leaves = [now.get(keys, leaf) for keys, leaf in before]
        return [leaves[at] for at in self._places]

    @property
    def is_traced(self) -> bool:
        return any(isinstance(leaf, jax.core.Tracer) for leaf in self.arrays)

    @property
    def has_lost_arrays(self) -> bool:
        return any(map(_is_deleted, self.arrays))

    def restore(self, copies: Mapping[int, Any]) -> None:
        """Copies take the places of the arrays that were donated. They are given by those arrays' ids."""
        self.arrays = [copies.get(id(it), it) if _is_deleted(it) else it for it in self.arrays]

    @property
    def has_references(self) -> bool:
        """They are changed in place, so nothing tells what they held."""
        return any(isinstance(leaf, getattr(jax, "Ref", ())) for leaf in self._leaves)

    @property
    def signature(self) -> tuple[object, ...]:
        """Calls with the same one have the same layout. Flags may be static, where numbers seldom are."""
        flags = [leaf for leaf in self._leaves if isinstance(leaf, (bool, str))]
        return (self.structure, *flags, *[(array.shape, array.dtype) for array in self.arrays])

    def trace(self) -> Program:
        """JAX has the function's jaxpr in its cache by now, so the function's Python does not run again."""
        outputs: list[Path] = []
        changed: list[int] = []

        def call(*arrays: Any) -> list[Any]:
            args, kwargs = self.tie(self._rebuild(arrays)) if self.tie else self._rebuild(arrays)
            keyed = jax.tree.leaves_with_path(self.function(*args, **kwargs))
            results, after = [keyed[at] for at in self._result_places], self.arrays_now((args, kwargs))
            changed.extend(at for at, (old, new) in enumerate(zip(arrays, after)) if new is not old)
            outputs.extend(path_of(keys) for keys, _ in results)
            return [*(array for _, array in results), *(after[at] for at in changed)]

        jaxpr = jax.make_jaxpr(call)(*self.arrays)
        inputs = self._name_arrays()
        return Program(jaxpr, inputs, [*outputs, *(inputs[at] for at in changed)], changed, self.tie)

    def _rebuild(self, arrays: Sequence[Any]) -> Any:
        leaves = list(self._leaves)
        for at, array in zip(self._places, arrays):
            leaves[at] = array
        return self.structure.unflatten(leaves)

    def _name_arrays(self) -> list[Path]:
        args, kwargs = self._rebuild(self.arrays)
        parameters = inspect.signature(self.function).parameters.values()
        names = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
        names += [f"argument_{at + 1}" for at in range(len(names), len(args))]
        named = [*zip(names, args), *sorted(kwargs.items())]
        return [(name, *path) for name, tree in named for path, _ in _keyed_arrays(tree)]


def _keyed_arrays(tree: object) -> list[tuple[Path, Any]]:
    return [(path_of(keys), leaf) for keys, leaf in jax.tree.leaves_with_path(tree) if _is_array(leaf)]


class Program(NamedTuple):
    jaxpr: Any  # a ClosedJaxpr
    inputs: Sequence[Path]
    outputs: Sequence[Path]  # the results, and then the arguments that the call changes
    changed: Sequence[int]  # those arguments' places among the inputs
    tie: ties.Tie | None
