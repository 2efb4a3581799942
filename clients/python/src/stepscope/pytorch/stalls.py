"""Explains why gradients die and why weights do not learn, and lets off those that have a good reason."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from torch.nn import Module, ParameterDict, ParameterList
from torch.optim import Optimizer

from ..findings import Finding
from ..graph import PARAMETER, Frame, Node, Value
from .calls import Call
from .diagnose import names_of, place_of
from .health import Health
from .model import Weight
from .replay import Trace
from .step import Step
from .tensors import is_zero, type_name

_NOISE = 1e-4  # of the whole gradient: what is left where a bias cancels, as before batch normalisation
_SETTLED = 1e-3  # of a gradient's own peak
LONG = 100  # updates that an expert may go without a token, or an optimizer without a step
_NEVER_CALLED = "{}.step() is never called"


def _is_zero(value: Value) -> bool:
    return value.low == value.high == 0


def _is_backward(value: Value) -> bool:
    return value.node.forward is not None


def _first_zero(value: Value, is_on_path: Callable[[Value], bool]) -> Node:
    """Walks back along all-zero values, to the operator that was given none."""
    while zeros := [each for each in value.node.inputs if _is_zero(each) and is_on_path(each)]:
        value = max(zeros, key=lambda zero: len(zero.node.inputs))
    return value.node


def _killer(gradient: Node, differentiated: set[Node | None]) -> tuple[Node, Node]:
    """The backward operator that first gave only zeros, and the forward operator that is the reason."""
    node = _first_zero(gradient.outputs[0], _is_backward)
    for value in node.inputs:
        if _is_zero(value) and value.node in differentiated:
            return node, _first_zero(value, lambda each: each.node in differentiated)
    return node, node.forward or node


def _shrinker(gradient: Node) -> Node | None:
    """On the way to a gradient that is tiny, the operator that shrank it most."""
    node, worst, least = gradient, None, 1.0
    while received := [value for value in node.inputs if _is_backward(value)]:
        value = max(received, key=lambda each: each.magnitude)
        gain = node.outputs[0].magnitude / (value.magnitude or 1.0)
        if gain < least:
            worst, least = node.forward, gain
        node = value.node
    return worst


def _spans(node: Node) -> str:
    def span(value: Value) -> str:
        named = f", {value.node.name}," if value.node.op == PARAMETER else ""
        if value.low == value.high:
            return f"{named} is all {value.low:.4g}"
        return f"{named} lies between {value.low:.4g} and {value.high:.4g}"

    subjects = ["Its input"] if len(node.inputs) == 1 else ["Its first input", "Its second input"]
    return " ".join(f"{subject}{span(value)}." for subject, value in zip(subjects, node.inputs))


def dead_gradients(step: Step, weights: Sequence[Weight], health: Health) -> Iterator[Finding]:
    trace = step.trace()
    differentiated = {node.forward for node in trace.nodes}
    groups: dict[Node | None, list[Weight]] = {}
    for weight in weights:
        vitals, gradient = health.current[weight], trace.gradients.get(weight)
        reason, is_excused = None, gradient is None and not trace.failure  # a leftover of an earlier step
        if gradient is not None and not _is_zero(gradient.outputs[0]):
            reason, is_excused = _shrinker(gradient), not vitals.is_matrix
        elif gradient is not None and not step.is_sharded:
            node, reason = _killer(gradient, differentiated)
            cancels = node.op in ("sum", "add", "sub") and not vitals.is_matrix
            is_unrouted = any(0 in value.shape for value in (*reason.inputs, *node.inputs))
            is_excused = cancels or (is_unrouted and vitals.dead.length < LONG)
        if not is_excused:
            groups.setdefault(reason, []).append(weight)
        vitals.dead.postpone()

    position = {node: index for index, node in enumerate(trace.nodes)}
    for reason, group in sorted(
        groups.items(), key=lambda item: position.get(item[0], 0) if item[0] else 1e9
    ):
        streak = min((health.current[weight].dead for weight in group), key=lambda dead: dead.start)
        top = max(health.current[weight].norm or 0.0 for weight in group)
        state = f"at most {top:.2g}, against {health.total:.2g} for the whole model," if top else "zero"
        finding = Finding(
            "zero_gradient", streak.start, group[0].name, f"No gradient reaches {names_of(group)}"
        )
        finding.detail = f"It has been {state} for {streak.length} steps."
        if reason is not None:
            finding.headline += f": it dies in the backward of {reason.word}{place_of(reason)}"
            finding.detail = f"{finding.detail} {_spans(reason)}".rstrip()
            finding.source = next(iter(reason.stack), None)
        yield finding


def _cut_of(weight: Weight, trace: Trace) -> Call | None:
    """The last call that drops the gradient of something made from this weight, and that the loss needs."""
    if weight not in trace.parameters:
        return None
    reached = {trace.parameters[weight].node}
    for node in trace.nodes:
        if any(value.node in reached for value in node.inputs):
            reached.add(node)
    differentiated = {node.forward for node in trace.nodes}
    cuts = [
        call
        for call in trace.cuts
        if any(v.node in reached and v.node not in differentiated for v in call.cut)
    ]
    needed = {value.node for value in trace.losses}
    for node in reversed(trace.nodes):
        if node in needed:
            needed.update(value.node for value in node.inputs)
    return next(
        (c for c in cuts if any(v.node in reached and v.node in needed for v in c.cut)),
        next(iter(cuts), None),
    )


class Cause(NamedTuple):
    reason: str
    advice: str = ""
    source: Frame | None = None


class Circumstances(NamedTuple):
    optimizer: Optimizer | None  # the one that lists the weights
    has_stepped: bool  # that optimizer, ever
    called: set[int]  # the ids of the modules that ran in this step
    at_end: bool


def _without_gradient(weight: Weight, step: Step, has_moved: bool, now: Circumstances) -> Cause | None:
    holder = weight.holder()
    is_layer = isinstance(holder, Module) and not isinstance(holder, (ParameterList, ParameterDict))
    has_run = not is_layer or not weight.scope or id(holder) in now.called
    cut = _cut_of(weight, step.trace_calls()) if has_run and not step.is_sharded else None
    if cut is not None:
        reason = (
            f"{cut.name} runs under no_grad" if cut.under_no_grad else f"{cut.name} cuts the path to the loss"
        )
        return Cause(f"no gradient arrives, since {reason}", source=next(iter(cut.stack), None))
    if now.at_end and weight.key and not has_moved:  # until then, a later step may take another branch
        return Cause("no gradient ever arrived", "The loss was computed without this part of the model.")
    return None


def _cause(weight: Weight, step: Step, health: Health, now: Circumstances) -> Cause | None:
    vitals, tensor, optimizer = health.current[weight], weight.tensor(), now.optimizer
    if tensor is None:
        return None
    if vitals.norm is None:
        return _without_gradient(weight, step, vitals.has_moved, now) if optimizer else None
    if not vitals.norm or (vitals.norm < _NOISE * health.total and not vitals.is_matrix):
        return None
    if optimizer is None:
        advice = "Gradients do arrive. If this is meant to be frozen, set requires_grad to False."
        return (
            None
            if vitals.has_moved and vitals.norm < _SETTLED * vitals.peak
            else Cause("in no optimizer", advice)
        )
    kind = type(optimizer).__name__
    if not now.has_stepped:
        return Cause(_NEVER_CALLED.format(kind)) if now.at_end or vitals.still.length >= LONG else None
    rate = next(
        float(g.get("lr") or 0) for g in optimizer.param_groups if any(p is tensor for p in g["params"])
    )
    if rate == 0 and "lr" in optimizer.defaults:
        return Cause(f"the learning rate in {kind} is zero")
    if step.was_cleared and (tensor.grad is None or is_zero(tensor.grad)):
        return Cause(
            f"no gradient is left when {kind}.step() is called",
            "zero_grad() comes between backward() and step().",
        )
    if vitals.norm < _SETTLED * vitals.peak:
        return None
    advice = f"The learning rate is {rate:.3g}, and each update is too small to change a {type_name(tensor)}."
    return Cause("the updates are lost to rounding", advice)


def still_weights(
    step: Step, weights: Sequence[Weight], health: Health, now: Circumstances
) -> Iterator[Finding]:
    groups: dict[Cause, list[Weight]] = {}
    for weight in weights:
        cause = _cause(weight, step, health, now)
        if cause is not None:
            groups.setdefault(cause, []).append(weight)
        health.current[weight].still.postpone()
    for cause, group in groups.items():
        group.sort(key=lambda weight: health.current[weight].still.start)
        streak = health.current[group[0]].still
        detail = f"Nothing has changed for {streak.length} steps. {cause.advice}".rstrip()
        yield Finding(
            "unchanged_weight", streak.start, group[0].name, _headline(group, cause), detail, cause.source
        )


def never_stepped(optimizer: Optimizer, weights: Sequence[Weight], passes: int) -> Finding:
    headline = _headline(weights, Cause(_NEVER_CALLED.format(type(optimizer).__name__)))
    return Finding(
        "unchanged_weight", 1, weights[0].name, headline, f"There have been {passes} backward passes."
    )


def _headline(weights: Sequence[Weight], cause: Cause) -> str:
    return f"{names_of(weights)} {'do' if len(weights) > 1 else 'does'} not learn: {cause.reason}"
