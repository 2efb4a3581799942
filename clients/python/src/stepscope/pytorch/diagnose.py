"""Explains a NaN or Inf, an explosion and an exception, from a replay of the step."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from typing import NamedTuple

from .. import blame
from ..findings import Finding, listing
from ..graph import PARAMETER, Frame, Node, gradient_name
from .health import Explosion, Health
from .model import Weight
from .replay import Trace
from .step import Step

_LARGE_ACTIVATION = 1e4
_RECENT_NODES = 16


class Update(NamedTuple):
    step: int
    optimizer: str
    site: Frame | None


class Failure(NamedTuple):
    """An exception, without the frames that it would keep alive."""

    kind: str
    text: str
    site: Frame | None


def place_of(node: Node) -> str:
    """As in " in encoder.layer1", or nothing outside the modules."""
    scope = (node.forward or node).name.rpartition("/")[0].partition("Default/")[2]
    return f" in {scope.replace('/', '.')}" if scope else ""


def names_of(weights: Sequence[Weight]) -> str:
    return listing([weight.name for weight in weights])


def _doubt(step: Step, trace: Trace) -> str:
    if trace.failure:
        return f"The step could not be run again to its end: {trace.failure}"
    if trace.loss is None:
        return ""
    replayed = trace.loss / step.scale
    if math.isclose(replayed, step.loss, rel_tol=1e-3) or repr(replayed) == repr(step.loss):
        return ""
    return f"Run again to trace it, the step gave a loss of {replayed:.6g} where the job had {step.loss:.6g}."


def origin(step: Step, trace: Trace, number: int, last_update: Update | None) -> Finding | None:
    order = trace.nodes
    gradients = [node.outputs[0] for node in trace.gradients.values()]
    if step.is_sharded:  # these are sums over the ranks; this rank's own are where its backward pass ends
        read = {value for node in order for value in node.inputs}
        gradients = [value for node in order if node.forward for value in node.outputs if value not in read]
    found = blame.find_origin(trace.losses, order) or blame.find_origin(gradients, order)
    return found and _explain(found, step, trace, number, last_update)


def origin_before_failure(
    step: Step, trace: Trace, number: int, last_update: Update | None
) -> Finding | None:
    """An exception is often a check, the job's or PyTorch's, that has just met a NaN."""
    recent = [value for node in trace.nodes[-_RECENT_NODES:] for value in node.outputs if value.has_nan]
    found = blame.find_origin([*trace.losses, *recent], trace.nodes)
    if found is None or blame.is_deliberate(found.value):
        return None
    return _explain(found, step, Trace(), number, last_update)


def _explain(
    found: blame.Origin, step: Step, trace: Trace, number: int, last_update: Update | None
) -> Finding:
    finding, node = blame.explain(found, number), found.value.node
    if node.op != PARAMETER:
        finding.headline += place_of(node)
    elif last_update is not None:
        what = "NaN" if finding.kind == "nan" else "Inf"
        finding.headline = (
            f"{what} enters the parameter {node.name} with the update by {last_update.optimizer}"
        )
        finding.detail += " Its gradient was finite, so look at the optimizer, and at what else writes to it."
        finding.step, finding.source = last_update.step, last_update.site
    finding.detail = f"{finding.detail} {_doubt(step, trace)}".strip()
    return finding


def untraced(step: Step, number: int, health: Health, has_peers: bool) -> Finding:
    """For a NaN or Inf that the replay did not meet."""
    norms = {weight: vitals.norm or 0.0 for weight, vitals in health.current.items()}
    harmed = [weight for weight, norm in norms.items() if not math.isfinite(norm)]
    value = step.loss if not math.isfinite(step.loss) or not harmed else norms[harmed[-1]]
    kind, what = ("inf", "Inf") if math.isinf(value) else ("nan", "NaN")
    trace, site = step.trace(), next(iter(step.recording.site), None)
    name = gradient_name(harmed[-1].name) if harmed else "loss"
    if has_peers and math.isfinite(step.loss):
        detail = "This rank's loss is finite, and so is what it computed itself." if not trace.failure else ""
        return Finding(kind, number, name, f"{what} came from another rank", detail, secondhand=True)
    subject = f"the gradient of {names_of(harmed[::-1])}" if math.isfinite(step.loss) else "the loss"
    detail = _doubt(step, trace) or "It did not recur when the step was run again, uncompiled, to trace it."
    return Finding(kind, number, name, f"{what} is in {subject}", detail, site)


def _amplifier(trace: Trace) -> str:
    """Where the large values are first seen."""
    nodes = [
        node for node in trace.nodes if node.outputs and node.outputs[0].dtype.startswith(("float", "bfloat"))
    ]
    tops = {node: node.outputs[0].magnitude for node in nodes if node.outputs[0].finite and node.stack}
    # A mask of large negative numbers is no activation.
    large = [
        n
        for n, top in tops.items()
        if top > _LARGE_ACTIVATION and n.outputs[0].low > -1e3 * max(n.outputs[0].high, 1)
    ]
    if not large:
        return ""
    node, (file, line) = large[0], large[0].stack[0]
    place = f"{node.title}{place_of(node)}, {os.path.basename(file)}:{line}"
    return f"Values first pass {_LARGE_ACTIVATION:g} in {place}."


def explosion(step: Step, found: Explosion, weights: Sequence[Weight], health: Health) -> Finding:
    norms = {weight: health.current[weight].norm or 0.0 for weight in weights if weight in health.current}
    leaders = sorted(norms, key=lambda weight: -norms[weight])[:3]
    usual = f", where it was about {found.usual:.3g}" if found.usual else ""
    largest = listing([f"{weight.name} ({norms[weight]:.3g})" for weight in leaders])
    trace = step.trace()
    detail = f"Their norm is {found.norm:.3g}{usual}. The largest are of {largest}. {_amplifier(trace)}"
    finding = Finding(
        "exploding", found.start, leaders[0].name, f"Gradients explode, led by {leaders[0].name}"
    )
    finding.detail = detail.strip()
    # An average over ranks cannot be far above the share of the rank that caused it.
    own = trace.gradients.get(leaders[0])
    finding.secondhand = (
        step.has_peers
        and own is not None
        and own.outputs[0].magnitude * 1e2 < found.norm / math.sqrt(math.prod(own.outputs[0].shape) or 1)
    )
    return finding


def exception(failure: Failure, trace: Trace | None, number: int) -> Finding:
    call = trace.failed_call if trace else None
    if call is None:
        return Finding(
            "exception", number, failure.kind, f"{failure.kind} is raised", failure.text, failure.site
        )
    inputs = (
        f"Its input{'s are' if len(call.operands) > 1 else ' is'} {listing(call.operands, 6)}. "
        if call.operands
        else ""
    )
    site = call.stack[0] if call.stack else failure.site
    return Finding(
        "exception", number, call.name, f"{failure.kind} in {call.name}", inputs + failure.text, site
    )
