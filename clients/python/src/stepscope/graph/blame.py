"""Finds where a NaN or an infinity began, by walking back from where it did harm.

The first one in time is often innocent, as an attention mask is. Only those count from which an unbroken
trail of values that are not finite leads to the loss or to a gradient.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ..findings import Finding, Level
from .advice import advise
from .nodes import INPUT, PARAMETER, SEED, Node, Value

WORDS = {"nan": "NaN", "inf": "Inf"}
_MOST_LOOSE_ENDS = 16
_COPIES = ("to", "to_copy", "clone")


class Origin(NamedTuple):
    value: Value
    reader: Node | None  # the first node on the trail that did more than copy it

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
    reader, read = None, value
    while (reader is None or reader.word in _COPIES) and (nodes := readers.get(read)):
        reader = min(nodes, key=lambda node: position.get(node, -1))
        read = reader.outputs[0]
    return Origin(value, reader)


def loose_ends(nodes: Sequence[Node], is_loss_finite: bool) -> list[Value]:
    """Of a trace that was cut short: the values that are not finite, and that were yet to be read.

    Those of the forward pass did no harm there if the loss was finite.
    """
    read = {value for node in nodes for value in node.inputs}
    outputs = (value for node in nodes if node.forward or not is_loss_finite for value in node.outputs)
    unread = [value for value in outputs if not value.finite and value not in read]
    origins = ((value, find_origin([value], nodes)) for value in unread[-_MOST_LOOSE_ENDS:])
    return [value for value, origin in origins if origin and not is_deliberate(origin.value)]


def explain(origin: Origin, step: int) -> Finding:
    value, reader, what = origin.value, origin.reader, WORDS[origin.kind]
    node = value.node
    name, samples, is_received = node.provenance
    if is_received:
        headline = f"{what} came from another rank"
        detail = f"It was in {'the gradient' if node.op == SEED else 'an input'} that this rank received."
        return Finding(origin.kind, Level.ERROR, step, node.name, headline, detail, secondhand=True)
    if node.op == PARAMETER:
        headline = f"{what} is already in the parameter {node.name}"
    elif node.op == INPUT and node.word != INPUT:
        headline = f"{what} is already in {node.word}{node.place}"
    elif node.op == INPUT:
        taker = f"{reader.title}{reader.place}" if reader else "the step"
        headline = f"{what} comes in with {name and f'{name}, '}an input of {taker}"
    elif node.op == SEED:
        headline = f"{what} comes in with the gradient that backward is given"
    else:
        headline = f"{what} first appears in {node.title}{node.place}"
    stack = (
        (reader.stack if reader and node.word == INPUT else ())
        or node.stack
        or (reader.stack if reader else ())
    )
    evidence: dict[str, Any] = {"operator": node.title, "dtype": value.dtype, "shape": list(value.shape)}
    advice = node.cause.advice if node.cause else advise(node, value.dtype)
    detail = f"{node.detail} {node.cause.sentence}".lstrip() if node.cause else node.detail
    if name:
        evidence["input"] = name
    if samples:
        detail, evidence["samples"] = f"{detail} {samples.sentence}", samples.indices
    return Finding(origin.kind, Level.ERROR, step, node.name, headline, detail, stack, advice, evidence)
