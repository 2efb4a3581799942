"""Runs a jaxpr a primitive at a time, on one device, with all values held on the host.

So it takes next to none of the job's device memory, and no other rank has a part in it. What would have an
effect outside, as a callback has, is not run.
"""

from __future__ import annotations

import itertools
import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from .equations import CALLS, Context, bodies, is_literal, opened
from .recording import Held, Recording, Unreplayable

_SECONDS = 300
_PLACING = {
    "sharding_constraint",
    "reshard",
    "mesh_cast",
    "device_put",
    "layout_constraint",
    "pvary",
    "pcast",
}
_UNTYPED = {"psum_invariant": "psum", "all_gather_invariant": "all_gather"}  # they need shard_map's types


def to_host(array: Any) -> Any:
    if not jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key):
        return np.asarray(array, jax.dtypes.canonicalize_dtype(array.dtype))
    return jax.random.wrap_key_data(np.asarray(jax.random.key_data(array)), impl=jax.random.key_impl(array))


def _stack(arrays: Sequence[Any]) -> Any:
    return (np if isinstance(arrays[0], np.ndarray) else jax.numpy).stack(arrays)


def _part(array: Any, index: Any) -> Any:
    return np.asarray(array[index]) if isinstance(array, np.ndarray) else array[index]


def _axes_of(entry: Any) -> tuple[Any, ...]:
    return entry if isinstance(entry, tuple) else (entry,) * (entry is not None)


class Replay:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._deadline = time.monotonic() + _SECONDS
        self._mesh: dict[str, int] = {}  # the sizes of the axes of the shard_map that it is in
        self._controls = {
            "scan": self._scan,
            "while": self._while,
            "cond": self._cond,
            "shard_map": self._shard_map,
        }

    def run(self, jaxpr: Any, operands: Sequence[Held], outer: Context) -> list[Held]:
        constants = [
            self._recording.constant(self._on_each(to_host(each)), outer)
            for each in getattr(jaxpr, "consts", ())
        ]
        jaxpr = opened(jaxpr)
        held: dict[object, Held] = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*constants, *operands]))
        readers = [*(equation.invars for equation in jaxpr.eqns), jaxpr.outvars]
        last_use = {it: at for at, variables in enumerate(readers) for it in variables if not is_literal(it)}

        def read(variable: Any, context: Context) -> Held:
            if not is_literal(variable):
                return held[variable]
            shards = self._on_each(np.asarray(variable.val, variable.aval.dtype))
            return self._recording.constant(shards, context)

        for at, equation in enumerate(jaxpr.eqns):
            if time.monotonic() > self._deadline:
                raise Unreplayable(f"that took over {_SECONDS} s")
            context = outer.enter(equation)
            results = self._apply(equation, [read(each, context) for each in equation.invars], context)
            held.update((it, result) for it, result in zip(equation.outvars, results) if it in last_use)
            for variable in equation.invars:
                if not is_literal(variable) and last_use[variable] == at:
                    held.pop(variable, None)
        return [read(variable, outer) for variable in jaxpr.outvars]

    def _on_each(self, array: Any) -> list[Any]:
        return [array] * math.prod(self._mesh.values())

    def _apply(self, equation: Any, operands: list[Held], context: Context) -> Sequence[Held]:
        name = equation.primitive.name
        if name in CALLS:
            return self.run(equation.params[CALLS[name]], operands, context)
        if name in self._controls:
            return self._controls[name](equation, operands, context)
        if name in _PLACING:
            return operands
        if not equation.outvars:  # such as jax.debug.print
            return ()
        named = _axes_of(equation.params.get("axis_name", equation.params.get("axes")))
        is_collective = any(axis in self._mesh for axis in named)
        if equation.effects and not is_collective:
            raise Unreplayable(f"{name} has an effect that must not happen twice")
        bind, shards = _binder(equation), [each.shards for each in operands]
        if is_collective:
            results = self._across_devices(bind, shards)
        else:
            by_device = [bind(*(each[at] for each in shards)) for at in range(math.prod(self._mesh.values()))]
            results = [[to_host(array) for array in arrays] for arrays in zip(*by_device)]
        return self._recording.operator(name, context, operands, results)

    # Control flow

    def _scan(self, equation: Any, operands: list[Held], context: Context) -> list[Held]:
        params, record = equation.params, self._recording.operator
        first, count = params["num_consts"], params["num_carry"]
        constants, carry, sequences = (
            operands[:first],
            operands[first : first + count],
            operands[first + count :],
        )
        order, rows = range(params["length"])[:: -1 if params["reverse"] else 1], {}
        for at in order:
            mark = len(self._recording.nodes)
            items = [
                record("slice", context, [it], [[_part(s, at) for s in it.shards]])[0] for it in sequences
            ]
            results = self.run(params["jaxpr"], [*constants, *carry, *items], context)
            results = results if at == order[0] else self._fold("scan", mark, carry, results, context)
            carry, rows[at] = results[:count], results[count:]
        if not rows:
            return [
                *carry,
                *(
                    Held(self._on_each(np.zeros(it.aval.shape, it.aval.dtype)))
                    for it in equation.outvars[count:]
                ),
            ]
        for column in zip(*(rows[at] for at in sorted(rows))):
            stacked = [_stack(arrays) for arrays in zip(*(each.shards for each in column))]
            carry = [*carry, *record("stack", context, column, [stacked])]
        return carry

    def _while(self, equation: Any, operands: list[Held], context: Context) -> list[Held]:
        params = equation.params
        first, second = params["cond_nconsts"], params["cond_nconsts"] + params["body_nconsts"]
        carry = operands[second:]
        for turn in itertools.count():
            mark = len(self._recording.nodes)
            if not _agreed(self.run(params["cond_jaxpr"], [*operands[:first], *carry], context)[0]):
                break
            results = self.run(params["body_jaxpr"], [*operands[first:second], *carry], context)
            carry = self._fold("while", mark, carry, results, context) if turn else results
        return carry

    def _fold(
        self, word: str, mark: int, carry: list[Held], results: list[Held], context: Context
    ) -> list[Held]:
        """A later turn of a loop that gives only finite values becomes one node, so the graph stays small."""
        if not all(each.is_finite for each in results):
            return results
        self._recording.forget_since(mark)
        return self._recording.operator(word, context, carry, [each.shards for each in results])

    def _cond(self, equation: Any, operands: list[Held], context: Context) -> list[Held]:
        return self.run(equation.params["branches"][_agreed(operands[0])], operands[1:], context)

    # Several devices

    def _shard_map(self, equation: Any, operands: list[Held], context: Context) -> list[Held]:
        params, record = equation.params, self._recording.operator
        if self._mesh:
            raise Unreplayable("one shard_map is inside another")
        manual = params.get("newly_manual_axes") or params["manual_axes"]
        mesh = {name: size for name, size in params["mesh"].shape.items() if name in manual}
        inside = []
        for held, spec in zip(operands, params["in_specs"]):
            shards = [_part(held.shards[0], block) for block in _blocks(mesh, spec, held.shards[0].shape)]
            inside += record("shard", context, [held], [shards]) if any(spec) else [Held(shards, held.value)]
        self._mesh = mesh
        results = self.run(bodies(equation)[0], inside, context)
        self._mesh, outside = {}, []
        for held, spec, variable in zip(results, params["out_specs"], equation.outvars):
            whole = _assemble(held.shards, _blocks(mesh, spec, variable.aval.shape), variable.aval.shape)
            outside += record("unshard", context, [held], [[whole]])
        return outside

    def _across_devices(self, bind: Callable[..., Any], operands: Sequence[Sequence[Any]]) -> list[list[Any]]:
        """vmap runs a collective on one device, if its axis has the name of the mesh's."""
        sizes = tuple(self._mesh.values())
        for name, size in reversed(self._mesh.items()):
            bind = jax.vmap(bind, axis_name=name, axis_size=size)
        results = bind(*(_stack(shards).reshape(sizes + shards[0].shape) for shards in operands))
        return [[_part(whole, at) for at in np.ndindex(sizes)] for whole in map(to_host, results)]


def _binder(equation: Any) -> Callable[..., list[Any]]:
    primitive, params = equation.primitive, dict(equation.params)
    params.update({name: None for name in ("sharding", "out_sharding") if name in params})
    if primitive.name in _UNTYPED:
        primitive = getattr(jax.lax, f"{_UNTYPED[primitive.name]}_p")
        params["axis_index_groups"] = None

    def bind(*arrays: Any) -> list[Any]:
        with jax.threefry_partitionable(equation.ctx.threefry_partitionable):
            made = primitive.bind(*arrays, **params)
        return list(made) if primitive.multiple_results else [made]

    return bind


def _agreed(choice: Held) -> int:
    if len({int(shard) for shard in choice.shards}) > 1:
        raise Unreplayable("the devices take different branches")
    return int(choice.shards[0])


def _blocks(mesh: dict[str, int], spec: Any, shape: Sequence[int]) -> list[tuple[slice, ...]]:
    """For each device, its part of an array."""
    blocks = []
    for position in np.ndindex(*mesh.values()):
        at, block = dict(zip(mesh, position)), []
        for entry, length in zip(spec, shape):
            start = 0
            for axis in _axes_of(entry):
                length //= mesh[axis]
                start += at[axis] * length
            block.append(slice(start, start + length))
        blocks.append(tuple(block))
    return blocks


def _assemble(shards: Sequence[Any], blocks: Sequence[tuple[slice, ...]], shape: Sequence[int]) -> Any:
    if not isinstance(shards[0], np.ndarray):
        data = [np.asarray(jax.random.key_data(each)) for each in shards]
        whole = _assemble(data, blocks, (*shape, *data[0].shape[len(shape) :]))
        return jax.random.wrap_key_data(whole, impl=jax.random.key_impl(shards[0]))
    whole = np.empty(shape, shards[0].dtype)
    for shard, block in zip(shards[::-1], blocks[::-1]):  # of copies, the first device's stands
        whole[block] = shard
    return whole
