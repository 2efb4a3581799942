"""Tells a step's weights, gradients and loss from its other arrays, by how they flow through its jaxpr."""

from __future__ import annotations

import enum
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..graph.nodes import clean_name
from ..loops.trees import Path
from .equations import Context, Pass, bodies, is_literal
from .program import Program, is_float

# Outside jax.grad, a gradient or a loss is still that after these.
_KEEPING = {
    *("psum", "psum_invariant", "pvary", "div", "add", "reduce_sum", "convert_element_type", "copy"),
    *("reshape", "squeeze", "broadcast_in_dim", "sharding_constraint", "reshard"),
}


class Role(enum.Enum):
    WEIGHT = enum.auto()  # its new value
    GRADIENT = enum.auto()
    LOSS = enum.auto()
    STATE = enum.auto()  # the new value of another argument, such as the optimizer's state
    OTHER = enum.auto()


class Result(NamedTuple):
    place: int  # among the outputs
    name: str
    role: Role
    dtype: str
    shape: tuple[int, ...]
    weight: int | None = None  # the place among the inputs of the one that it belongs to
    series: str = ""  # its name in the flight recorder


class _Flow(NamedTuple):
    side: Pass = Pass.NONE  # that made it
    sources: int = 0  # a bit for each input that it comes from with no pass between
    has_gradient: bool = False  # a backward pass had a part in it


class _Flows:
    def __init__(self, jaxpr: Any) -> None:
        self.read = 0  # a bit for each input that a forward pass takes
        self.is_differentiated = self.uses_float16 = False
        self.outputs = self._follow(
            jaxpr, [_Flow(sources=1 << at) for at in range(len(jaxpr.invars))], Context()
        )

    def _follow(self, jaxpr: Any, given: Sequence[_Flow], outer: Context) -> list[_Flow]:
        flows = dict(zip(jaxpr.invars[::-1], given[::-1]))

        def of(variables: Sequence[Any]) -> list[_Flow]:
            return [_Flow() if is_literal(each) else flows.get(each, _Flow()) for each in variables]

        for equation in jaxpr.eqns:
            context, operands = outer.enter_pass(equation), of(equation.invars)
            if inside := [self._follow(body, operands, context) for body in bodies(equation)]:
                results = [_join(branches) for branches in zip(*inside)]
            else:
                results = [self._apply(equation, operands, context.side)] * len(equation.outvars)
            flows.update(zip(equation.outvars, results))
        return of(jaxpr.outvars)

    def _apply(self, equation: Any, operands: Sequence[_Flow], side: Pass) -> _Flow:
        made = next((each.aval for each in equation.outvars if is_float(each.aval)), None)
        joined = _join(operands)
        if side is not Pass.NONE:
            self.read, self.is_differentiated = self.read | joined.sources, True
            self.uses_float16 |= made is not None and made.dtype.name == "float16"
            return _Flow(side, has_gradient=side is Pass.BACKWARD)
        if made is None:
            return _Flow()
        # A norm of all the weights, as for clipping, must not make each one a source of all.
        is_reduced = (
            equation.primitive.name.startswith("reduce_") and equation.invars[0].aval.size > made.size
        )
        is_kept = equation.primitive.name in _KEEPING
        return _Flow(
            joined.side if is_kept else Pass.NONE, 0 if is_reduced else joined.sources, joined.has_gradient
        )


def _join(flows: Sequence[_Flow]) -> _Flow:
    sources = 0
    for flow in flows:
        sources |= flow.sources
    return _Flow(
        max((flow.side for flow in flows), default=Pass.NONE), sources, any(it.has_gradient for it in flows)
    )


def _bits(number: int) -> Iterator[int]:
    while number:
        yield (number & -number).bit_length() - 1
        number &= number - 1


def _common_end(first: Path, second: Path) -> int:
    pairs = list(zip(first[::-1], second[::-1]))
    return next((at for at, (one, other) in enumerate(pairs) if one != other), len(pairs))


def _pair(program: Program, candidates: Sequence[tuple[int, int]]) -> dict[int, int]:
    """An input for each output, from pairs of them. Those whose names end alike go first."""

    def rank(pair: tuple[int, int]) -> tuple[int, int, int]:
        given, made = program.inputs[pair[1]], program.outputs[pair[0]]
        return (-_common_end(given, made), len(made), pair[0])

    chosen: dict[int, int] = {}
    taken = set()
    for output, source in sorted(candidates, key=rank):
        if output not in chosen and source not in taken:
            chosen[output] = source
            taken.add(source)
    return chosen


def _name_weights(paths: dict[int, Path]) -> dict[int, str]:
    """Without a beginning that all share, such as "state.params", but with a layer's name."""
    rest = paths
    while rest and len({path[0] for path in rest.values()}) == 1 and min(map(len, rest.values())) > 2:
        rest = {at: path[1:] for at, path in rest.items()}
    return {at: clean_name(".".join(path)) for at, path in sorted(rest.items())}


def _name_result(path: Path) -> str:
    return ".".join(path if path and not path[0].isdecimal() else ("result", *path))


class Layout:
    """A weight is an argument that a forward pass reads, and whose new value or gradient is a result."""

    def __init__(self, program: Program) -> None:
        jaxpr = program.jaxpr.jaxpr
        self._program, self._flows = program, _Flows(jaxpr)
        self._given = [(each.aval.shape, each.aval.dtype) for each in jaxpr.invars]
        self._made = {at: each.aval for at, each in enumerate(jaxpr.outvars) if is_float(each.aval)}
        self.changed, self.output_count = program.changed, len(jaxpr.outvars)
        self.uses_float16, self.tie = self._flows.uses_float16, program.tie
        self.donated = _find_donated(jaxpr)
        carried = self._find_carried()
        # Under pmap, or in a scan over steps, even the loss has an axis.
        self._rank = min([1, *(aval.ndim for aval in self._made.values())])
        updates = _pair(program, [pair for pair in carried if self._may_be_update(*pair)])
        states = {output for output, _ in carried}
        gradients = _pair(program, self._find_gradients(states))
        self.weights = _name_weights(
            {at: program.inputs[at] for at in (*updates.values(), *gradients.values())}
        )
        held = {source for _, source in carried} | set(self.weights) | set(program.changed)
        self.batch = {at: ".".join(path) for at, path in enumerate(program.inputs) if at not in held}
        named = {(path[-2:], given) for path, given in zip(program.inputs, self._given) if len(path) > 2}
        states |= {
            at for at, it in self._made.items() if (program.outputs[at][-2:], (it.shape, it.dtype)) in named
        }
        states |= set(range(self.output_count - len(program.changed), self.output_count))
        roles = dict.fromkeys(self._made, Role.OTHER) | dict.fromkeys(states & set(self._made), Role.STATE)
        roles |= dict.fromkeys(updates, Role.WEIGHT) | dict.fromkeys(gradients, Role.GRADIENT)
        self.results = list(self._describe(roles, updates | gradients))
        self.updates = [result for result in self.results if result.role is Role.WEIGHT]

    def _find_carried(self) -> list[tuple[int, int]]:
        return [
            (at, source)
            for at, aval in self._made.items()
            for source in _bits(self._flows.outputs[at].sources)
            if self._given[source] == (aval.shape, aval.dtype)
        ]

    def _may_be_update(self, output: int, source: int) -> bool:
        """A forward pass also reads a loss scale, which is a number that no gradient goes into."""
        flows = self._flows
        is_trained = flows.outputs[output].has_gradient or self._made[output].ndim > self._rank
        return not flows.is_differentiated or (bool(flows.read >> source & 1) and is_trained)

    def _find_gradients(self, states: set[int]) -> list[tuple[int, int]]:
        """One that is always zero comes from no pass, and is known by its name."""
        program, read, pairs = self._program, list(_bits(self._flows.read)), []
        sides = {at: self._flows.outputs[at].side for at in self._made if at not in states}
        has_any = Pass.BACKWARD in sides.values()
        for at, side in sides.items():
            aval, least = self._made[at], 0 if side is Pass.BACKWARD else 2
            pairs += [
                (at, source)
                for source in (read if has_any and side is not Pass.FORWARD else ())
                if self._given[source] == (aval.shape, aval.dtype)
                and _common_end(program.inputs[source], program.outputs[at]) >= least
            ]
        return pairs

    def _describe(self, roles: dict[int, Role], weights: dict[int, int]) -> Iterator[Result]:
        paths = self._program.outputs
        others = [at for at, aval in self._made.items() if roles[at] is Role.OTHER and aval.ndim <= 1]
        if (loss := self._choose_loss([at for at in others if self._made[at].size])) is not None:
            roles[loss] = Role.LOSS
        shapes = {(), () if loss is None else self._made[loss].shape}
        small = [at for at, aval in self._made.items() if aval.shape in shapes]
        figures = [at for at in small if roles[at] in (Role.OTHER, Role.LOSS)]
        rates = [at for at in small if paths[at][-2:] == ("hyperparams", "learning_rate")]
        named = [at for at in (*figures, *rates) if paths[at] and not paths[at][-1].isdecimal()]
        uses = Counter(paths[at][-1] for at in named)
        series = {at: paths[at][-1] if uses[paths[at][-1]] == 1 else _name_result(paths[at]) for at in named}
        for at, role in roles.items():
            name = "loss" if role is Role.LOSS else series.get(at, "")
            aval = self._made[at]
            yield Result(
                at, _name_result(paths[at]), role, aval.dtype.name, aval.shape, weights.get(at), name
            )

    def _choose_loss(self, figures: Sequence[int]) -> int | None:
        """The one of that name, or else the first that the forward pass makes."""
        paths, flows = self._program.outputs, self._flows.outputs
        named = [at for at in figures if paths[at][-1:] == ("loss",)]
        figures = [at for at in figures if self._made[at].ndim <= self._rank]
        forward = [at for at in figures if flows[at].side is Pass.FORWARD]
        alike = [at for at in figures if "loss" in "".join(paths[at][-1:])]
        unnamed = [at for at in forward if "".join(paths[at]).isdecimal() or not paths[at]]
        return next(iter([*named, *unnamed, *alike]), None)


def _find_donated(jaxpr: Any) -> list[int]:
    places = {variable: at for at, variable in enumerate(jaxpr.invars)}
    return [
        places[variable]
        for equation in jaxpr.eqns
        for variable, is_donated in zip(equation.invars, equation.params.get("donated_invars", ()))
        if is_donated and not is_literal(variable) and variable in places
    ]
