"""Recognises a loss whose labels are the model's own input tokens, moved along by a few places."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..readings import Inspection
from .losses import MOVES, Term, find_terms, is_layer, source_of
from .nodes import Node, Value

_MOST_SHIFT, _FEWEST_PAIRS = 4, 12
_MATCH, _MISMATCH, _PADDING = 0.9, 0.7, 0.3  # shares of the labels


class Alignment(NamedTuple):
    term: Term
    ids: Value
    reader: Node  # of the ids
    time_axis: int  # of the ids
    shift: int  # the first label is the input token at this position
    place: tuple[int | None, ...]  # of one prediction, near the middle of its sequence
    sample: int
    label_position: int  # of that prediction's label among the input tokens

    @property
    def length(self) -> int:
        return self.ids.shape[self.time_axis]


def _share_matched(ids: Any, labels: Any, counts: Any, shift: int) -> float:
    """Each is [samples, positions]."""
    width = min(labels.shape[1], ids.shape[1] - shift)
    is_equal = (ids[:, shift : shift + width] == labels[:, :width])[counts[:, :width]] if width > 0 else ()
    return float(np.mean(is_equal)) if len(is_equal) >= _FEWEST_PAIRS else 0.0


def _align(term: Term, reader: Node, ids: Value, time_axis: int, order: str) -> Alignment | None:
    tokens = np.moveaxis(ids.elements, time_axis, -1).reshape(-1, ids.shape[time_axis])
    flat, (samples, length) = term.target.elements.reshape(-1), tokens.shape
    if flat.size % samples or not length - _MOST_SHIFT <= flat.size // samples <= length:
        return None
    rows = np.arange(flat.size).reshape((samples, -1), order=order)  # type: ignore[call-overload]
    labels = flat[rows]
    counts = (labels >= 0) & (labels != term.node.options.get("ignore_index", -1))
    values, frequencies = np.unique(labels[counts], return_counts=True)
    if values.size and frequencies.max() > _PADDING * frequencies.sum():  # padding matches at any shift
        counts &= labels != values[frequencies.argmax()]
    shares = [_share_matched(tokens, labels, counts, shift) for shift in range(_MOST_SHIFT + 1)]
    if max(shares) < _MATCH or sorted(shares)[-2] > _MISMATCH:
        return None
    shift = shares.index(max(shares))
    usable = np.argwhere(counts[:, : length - max(shift, 1)])
    sample, position = map(int, min(usable, key=lambda at: (abs(at[1] - (length - 1) // 2), -at[0])))
    shape, axis = list(term.prediction.shape), term.class_axis or 0
    del shape[axis]
    place: list[int | None] = list(map(int, np.unravel_index(rows[sample, position], shape)))
    place.insert(axis, None)
    return Alignment(term, ids, reader, time_axis, shift, tuple(place), sample, position + shift)


def find_alignments(nodes: Sequence[Node]) -> list[Alignment]:
    """One for each such term. A decoder's input, which is shifted, counts before an encoder's."""
    inputs = [
        (node, value)
        for node in nodes
        for value in node.inputs
        if value.elements is not None and "int" in value.dtype and len(value.shape) in (1, 2)
        if is_layer(node) or node.word == "one_hot"
    ]
    found = []
    for term in find_terms(nodes):
        if term.class_axis is not None and term.target.elements is not None:
            layouts = itertools.product(inputs, (-1, 0), "CF")
            tried = (_align(term, *each, axis % len(each[1].shape), order) for each, axis, order in layouts)
            found += sorted(filter(None, tried), key=lambda each: each.shift != 1)[:1]
    return found


def _find_probes(nodes: Sequence[Node], alignment: Alignment) -> list[Value]:
    """The values with a gradient that are laid out as the tokens are, earliest first."""
    shape = alignment.ids.shape
    if alignment.reader.word == "embedding" and alignment.reader.outputs[0].carries_gradient:
        return alignment.reader.outputs[:1]
    later = {alignment.reader}
    for node in nodes:
        if any(value.node in later for value in node.inputs):
            later.add(node)
    layers = [node.outputs[0] for node in nodes if node in later and node.outputs and is_layer(node)]
    return [value for value in layers if value.carries_gradient and value.shape[:-1] == shape][:16]


class View(NamedTuple):
    """What one prediction depends on."""

    seen: Sequence[int]  # positions of the input
    own: int | None  # the position at which it was made


def measure_view(inspection: Inspection, alignment: Alignment) -> View | None:
    """None if it cannot be measured."""
    probes = _find_probes(inspection.nodes, alignment)
    head = source_of(alignment.term.prediction, {*MOVES, "log_softmax", "softmax", "log"})
    found = inspection.experiments.dependence(alignment.term.prediction, alignment.place, [*probes, head])
    if found is None:
        return None
    seen = next(
        (found[each][alignment.time_axis] for each in probes if each in found and all(found[each])), ()
    )
    is_laid_out_alike = head in found and head.shape[:-1] == alignment.ids.shape
    own = found[head][alignment.time_axis] if is_laid_out_alike else ()
    is_past_only = len(seen) > 0 and max(seen) < alignment.length - 1
    return View(
        seen, own[0] if len(own) == 1 else max(seen) if is_past_only and not alignment.shift else None
    )
