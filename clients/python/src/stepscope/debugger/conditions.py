"""Watchpoints, and whether a tensor meets one."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..graph.arrays import Statistics, pieces, share


class Condition(IntEnum):
    OPERATOR_OVERFLOW = 2
    OVERFLOW = 13
    INITIALIZATION = 14
    TOO_LARGE = 15
    TOO_SMALL = 16
    ALL_ZERO = 17
    CHANGE_TOO_LARGE = 18
    CHANGE_TOO_SMALL = 19
    NOT_CHANGED = 20
    RANGE = 21


CHANGES = (Condition.CHANGE_TOO_LARGE, Condition.CHANGE_TOO_SMALL, Condition.NOT_CHANGED)
HAS_NAN, HAS_INF, NO_PREVIOUS = 1, 2, 4  # the bits of an error code


class Threshold(NamedTuple):
    measure: str
    holds: Callable[[float, float], bool]
    limit: float


@dataclass
class Watchpoint:
    id: int
    condition: int
    params: dict[str, float | None]  # None where a parameter is not given
    operators: set[str] = field(default_factory=set)
    # A parameter is drawn in each scope that reads it: its own name gives the names of its watched copies.
    parameters: dict[str, list[str]] = field(default_factory=dict)

    @property
    def is_empty(self) -> bool:
        return not self.operators and not self.parameters

    @property
    def skips_masks(self) -> bool:
        """-inf does not hit it, but in a gradient."""
        return bool(self.params.get("skips_masks"))

    @property
    def range(self) -> tuple[float, float]:
        start, end = self.params.get("range_start_inclusive"), self.params.get("range_end_inclusive")
        return -math.inf if start is None else start, math.inf if end is None else end

    @cached_property
    def thresholds(self) -> list[Threshold]:
        given = [
            (*name.rpartition("_")[::2], limit) for name, limit in self.params.items() if limit is not None
        ]
        return [
            Threshold(measure, _COMPARISONS[comparison], limit)
            for measure, comparison, limit in given
            if measure in _MEASURES and comparison in _COMPARISONS
        ]

    def covers(self, operators: Collection[str]) -> bool:
        return len(self.operators) >= len(operators) > 0 and self.operators.issuperset(operators)


@dataclass
class Verdict:
    hit: bool = False
    error_code: int = 0
    measures: dict[str, tuple[bool, float]] = field(default_factory=dict)  # held, and the actual value


class Hit(NamedTuple):
    watchpoint: Watchpoint
    node: str
    slot: int
    verdict: Verdict


class Subject:
    """A tensor under watch. Its statistics are worked out once, however many watchpoints ask."""

    def __init__(self, values: NDArray[Any], previous: NDArray[Any] | None = None) -> None:
        self.values, self.previous = values, previous

    @cached_property
    def statistics(self) -> Statistics:
        return Statistics.of(self.values)

    def pairs(self) -> Iterator[tuple[NDArray[np.float64], NDArray[np.float64]]]:
        assert self.previous is not None
        return zip(pieces(self.values), pieces(self.previous))

    def abs_mean(self, terms: Iterable[NDArray[np.float64]]) -> float:
        return sum(share(np.abs(term), self.values.size) for term in terms)


def _range_percentage(subject: Subject, watchpoint: Watchpoint) -> float:
    start, end = watchpoint.range
    inside = sum(int(np.count_nonzero((start <= x) & (x <= end))) for x in pieces(subject.values))
    return 100 * inside / subject.values.size


def _update_ratio(subject: Subject, _: Watchpoint) -> float:
    if subject.previous is None:
        return math.nan
    change = subject.abs_mean(x - p for x, p in subject.pairs())
    return change / (subject.abs_mean(pieces(subject.previous)) + 1e-9)


def _is_unchanged(subject: Subject, watchpoint: Watchpoint) -> bool:
    limits = {name: limit for name, limit in watchpoint.params.items() if limit is not None}
    rtol, atol = limits.get("rtol", 1e-5), limits.get("atol", 1e-8)
    return all((np.abs(x - p) <= atol + rtol * np.abs(p)).all() for x, p in subject.pairs())


# A parameter's name is a measure and a comparison, as in max_gt.
_MEASURES: dict[str, Callable[[Subject, Watchpoint], float]] = {
    "max": lambda subject, _: subject.statistics.max_value,
    "min": lambda subject, _: subject.statistics.min_value,
    "max_min": lambda subject, _: subject.statistics.max_value - subject.statistics.min_value,
    "mean": lambda subject, _: subject.statistics.avg_value,
    "abs_mean": lambda subject, _: subject.abs_mean(pieces(subject.values)),
    "zero_percentage": lambda subject, _: 100 * subject.statistics.zero_count / subject.values.size,
    "range_percentage": _range_percentage,
    "abs_mean_update_ratio": _update_ratio,
}
_COMPARISONS = {"gt": operator.gt, "lt": operator.lt, "ge": operator.ge}


def _error_code(watchpoint: Watchpoint, subject: Subject) -> int:
    statistics = subject.statistics
    return (
        HAS_NAN * bool(statistics.nan_count)
        | HAS_INF * bool(statistics.neg_inf_count or statistics.pos_inf_count)
        | NO_PREVIOUS * (watchpoint.condition in CHANGES and subject.previous is None)
    )


def overflows(watchpoint: Watchpoint, name: str, low: float, high: float) -> bool:
    """For a tensor with these extremes, which are NaN if any element is."""
    may_be_mask = watchpoint.skips_masks and not name.endswith(".grad")
    return not high < math.inf or (low == -math.inf and not may_be_mask)


def evaluate(watchpoint: Watchpoint, subject: Subject, name: str = "") -> Verdict:
    """A tensor is to be reported if the verdict is a hit or has an error code."""
    if not subject.values.size or watchpoint.condition == Condition.OPERATOR_OVERFLOW:
        return Verdict()  # only Ascend devices flag an operator
    if watchpoint.condition == Condition.OVERFLOW:
        return Verdict(
            hit=overflows(watchpoint, name, float(subject.values.min()), float(subject.values.max()))
        )
    verdict = Verdict(error_code=_error_code(watchpoint, subject))
    resized = subject.previous is not None and subject.previous.size != subject.values.size
    if verdict.error_code or (resized and watchpoint.condition in CHANGES):
        return verdict
    with np.errstate(all="ignore"):
        if watchpoint.condition == Condition.NOT_CHANGED:
            return Verdict(hit=_is_unchanged(subject, watchpoint))
        for measure, holds, limit in watchpoint.thresholds:
            actual = _MEASURES[measure](subject, watchpoint)
            if not math.isnan(actual):
                verdict.measures[f"{measure}_{holds.__name__}"] = (holds(actual, limit), actual)
    verdict.hit = any(held for held, _ in verdict.measures.values())
    return verdict


def check(watchpoints: Iterable[Watchpoint], name: str, slot: int, subject: Subject) -> Iterator[Hit]:
    """The hits on one output of an operator, or on a parameter."""
    for watchpoint in watchpoints:
        if name in watchpoint.operators and watchpoint.condition not in CHANGES:
            nodes = [name]
        else:
            nodes = watchpoint.parameters.get(name, [])
        if nodes:
            verdict = evaluate(watchpoint, subject, name)
            if verdict.hit or verdict.error_code:
                yield from (Hit(watchpoint, node, slot, verdict) for node in nodes)


def _compare(limit: float, actual: float) -> str:
    """With as many digits as tell the two apart."""
    digits = next((count for count in range(6, 18) if f"{limit:.{count}g}" != f"{actual:.{count}g}"), 6)
    return f"{limit:.{digits}g} (was {actual:.{digits}g})"


def describe_hit(hit: Hit) -> str:
    params, name = hit.watchpoint.params, Condition(hit.watchpoint.condition).name.lower()
    limits = [
        f"{key} {_compare(params[key] or 0.0, actual)}"
        for key, (held, actual) in hit.verdict.measures.items()
        if held
    ]
    unchecked = (
        " It could not be checked, as it is not finite."
        if hit.verdict.error_code & (HAS_NAN | HAS_INF)
        else ""
    )
    return f"Its condition is {': '.join(filter(None, [name, ', '.join(limits)]))}.{unchecked}"
