"""Finds where a NaN or an infinity began, by walking back from where it did harm.

The first one in time is often innocent, as an attention mask is. Only those count from which an unbroken
trail of values that are not finite leads to the loss or to a gradient.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..findings import Finding, Level
from .advice import advise
from .nodes import INPUT, PARAMETER, Node, Value

WORDS = {"nan": "NaN", "inf": "Inf"}


class Origin(NamedTuple):
    value: Value
    reader: Node | None  # the first node on the trail that read it

    @property
    def kind(self) -> str:
        return "nan" if self.value.has_nan else "inf"


def tainted(value: Value) -> Value:
    """Of the writes to this memory, the latest that was not finite."""
    earlier: Value | None = value
    while earlier is not None and earlier.finite:
        earlier = earlier.overwrote
    return earlier or value


def _causes(value: Value) -> list[Value]:
    culprits = [tainted(culprit) for culprit in value.node.culprits]
    return [culprit for culprit in culprits if culprit.has_nan] or culprits


def is_deliberate(value: Value) -> bool:
    stored_mask = value.node.op == INPUT and value.low == -math.inf and value.high <= 0
    return not value.has_nan and (value.node.literal or stored_mask)


def find_origin(harmed: Iterable[Value], order: Sequence[Node]) -> Origin | None:
    """`order` lists the step's nodes as they ran. Returns None if all the harmed values are finite."""
    position = {node: index for index, node in enumerate(order)}
    trail = [value for value in map(tainted, harmed) if not value.finite]
    readers: dict[Value, list[Node]] = {value: [] for value in trail}
    ranked: list[tuple[int, int, Value]] = []
    while trail:
        value = trail.pop()
        causes = _causes(value)
        # A fault comes first; failing that, the operator that turned a mask into NaN; and last, the mask.
        if not causes:
            ranked.append((2 if is_deliberate(value) else 0, position.get(value.node, -1), value))
        elif value.has_nan and not causes[0].has_nan:
            ranked.append((1, position.get(value.node, -1), value))
        trail += [cause for cause in causes if cause not in readers]
        for cause in causes:
            readers.setdefault(cause, []).append(value.node)
    if not ranked:
        return None
    value = min(ranked, key=lambda item: item[:2])[2]
    return Origin(value, min(readers.get(value, ()), key=lambda node: position.get(node, -1), default=None))


def explain(origin: Origin, step: int) -> Finding:
    value, reader, what = origin.value, origin.reader, WORDS[origin.kind]
    node = value.node
    if node.op == PARAMETER:
        headline = f"{what} is already in the parameter {node.name}"
    elif node.op == INPUT and node.word != INPUT:
        headline = f"{what} is already in {node.word}{node.place}"
    elif node.op == INPUT:
        taker = f"{reader.title}{reader.place}" if reader else "the step"
        headline = f"{what} comes in with an input of {taker}"
    else:
        headline = f"{what} first appears in {node.title}{node.place}"
    stack = (
        (reader.stack if reader and node.word == INPUT else ())
        or node.stack
        or (reader.stack if reader else ())
    )
    evidence = {"operator": node.title, "dtype": value.dtype, "shape": list(value.shape)}
    advice = node.cause.advice if node.cause else advise(node, value.dtype)
    detail = f"{node.detail} {node.cause.sentence}".lstrip() if node.cause else node.detail
    return Finding(origin.kind, Level.ERROR, step, node.name, headline, detail, stack, advice, evidence)
