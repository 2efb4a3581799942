from __future__ import annotations

import re

from ..findings import Finding, Level, listing
from ..graph.causes import Cause
from ..graph.nodes import PARAMETER, Trace
from ..readings import DeviceFailure, Exhaustion, Failure
from . import Detector

_IN_PLACE = "modified by an inplace operation"
_RECENT_NODES = 6
_UNITS = {"bytes": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}
_LEAST_SHARE = 0.01  # of the memory, for a part to be listed
_TO_MAKE_ROOM = {
    "weights": "Shard the model with FSDP, or keep it in a smaller type.",
    "gradients": "Shard the model with FSDP, or train fewer of its weights.",
    "optimizer state": "Shard the optimizer's state with FSDP or ZeRO, or choose one that keeps less.",
    "activations saved for a backward pass": (
        "Use smaller batches and accumulate their gradients, or checkpoint activations. Evaluate under"
        " torch.no_grad(), and keep loss.item() in place of the loss."
    ),
    "other tensors": "Look at what keeps these tensors, such as a list of outputs, and let them go.",
    "unused blocks of the allocator": "Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.",
}


class UncaughtException(Detector):
    """An exception ends the process. The finding names the call that raised, with its inputs' shapes.

    The process is dead, so it is an error. It is only a warning if a later process of the job trains well, as
    after a restart. If memory has run out, the finding says what holds it.

    Example:
        nn.Linear(320, 50)(x)                   # x is [64, 500]

    Fix: compare the shapes and types that the finding lists with those that the layer expects.

    Not reported: an exception that the job catches and gets over, as when it probes for a batch size.
    """

    kinds, is_symptom = ("exception",), True

    def on_failure(self, failure: Failure) -> None:
        headline = f"{failure.name} is raised"
        finding = Finding("exception", Level.ERROR, failure.step, failure.name, headline, failure.text)
        finding.stack, finding.evidence = failure.stack, {"type": failure.name}
        trace = failure.probe.replay() if failure.is_in_call else Trace()
        if (call := trace.failed_call) is not None:
            finding.name, finding.headline = call.node or call.name, f"{failure.name} in {call.name}"
            finding.stack = call.stack or failure.stack
            finding.evidence["inputs"] = list(call.operands)
        if call is not None and call.operands:
            subject = "Its inputs are" if len(call.operands) > 1 else "Its input is"
            finding.detail = f"{subject} {listing(call.operands, 6)}. {failure.text}"
        cause = (call and call.cause) or next(filter(None, (each(finding, trace) for each in _CHECKS)), None)
        if cause is not None:
            finding.detail, finding.advice = f"{cause.sentence} {finding.detail}", cause.advice
        self.log.add(finding)

    def on_exhaustion(self, it: Exhaustion) -> None:
        finding = Finding("exception", Level.ERROR, it.step, it.name, "Memory has run out", it.text, it.stack)
        finding.evidence, finding.advice = {"type": it.name}, "Look at the sizes that this call asks for."
        if it.holdings is not None:
            device, parts, commonest = it.holdings
            total = sum(parts.values())
            shares = [
                f"{_size(size)} of {part}" for part, size in parts.items() if size >= _LEAST_SHARE * total
            ]
            is_other_listed = parts.get("other tensors", 0) >= _LEAST_SHARE * total
            others = f" Of the other tensors, {commonest} take the most." * is_other_listed
            finding.headline = f"Memory has run out on {device}"
            finding.detail = f"It holds {listing(shares, 8)}.{others} {it.text}".rstrip()
            finding.evidence.update(device=device, bytes=dict(parts))
            if _asked_for(it.text) <= total:
                finding.advice = _TO_MAKE_ROOM.get(next(iter(parts)), finding.advice)
        self.log.add(finding)

    def on_devicefailure(self, it: DeviceFailure) -> None:
        headline = "A kernel has failed on the device, at or before this line"
        detail = f"Kernels run after their calls return, so the one at fault may be an earlier one. {it.text}"
        advice = "Run the job with CUDA_LAUNCH_BLOCKING=1, which raises the error at the call that caused it."
        if "device-side assert" in it.text:
            advice += " On the CPU, an id or a label that is out of range is named with its value."
        self.log.add(
            Finding(
                "exception",
                Level.ERROR,
                it.step,
                it.name,
                headline,
                detail,
                it.stack,
                advice,
                {"type": it.name},
            )
        )


def _size(size: float) -> str:
    unit = max((name for name in _UNITS if _UNITS[name] <= size), key=_UNITS.__getitem__, default="bytes")
    return f"{size / _UNITS[unit]:.4g} {unit}"


def _asked_for(text: str) -> float:
    """In bytes, or 0 if the error does not say."""
    found = re.search(rf"ried to allocate (\d+(?:\.\d+)?) ({'|'.join(_UNITS)})", text)
    return float(found[1]) * _UNITS[found[2]] if found else 0


# Each of these moves the finding to the line at fault, if it finds its cause.


def _undetached_state(finding: Finding, trace: Trace) -> Cause | None:
    is_about_graph = "through the graph a second time" in finding.detail or _IN_PLACE in finding.detail
    if trace.carried is None or not is_about_graph:
        return None
    finding.elsewhere["where it is raised"], finding.stack = finding.stack, trace.carried.stack
    return Cause(
        f"{trace.carried.name} is given a {trace.carried.operands[0]} that has an earlier step's graph.",
        "Call detach() on a hidden state or a running total before the next step uses it.",
    )


def _write_in_place(finding: Finding, trace: Trace) -> Cause | None:
    saver = next((node for node in trace.nodes if node.name == finding.name), None)
    if saver is None or _IN_PLACE not in finding.detail:
        return None
    order = {node: at for at, node in enumerate(trace.nodes)}
    makers = [saver, *(value.node for value in saver.inputs)]
    writers = [maker.written_by for maker in makers if maker.written_by]
    writer = next((each for each in writers if order.get(each, -1) > order[saver]), None)
    if writer is None:
        return None
    finding.elsewhere["where the tensor was saved"] = finding.stack
    finding.name, finding.stack = writer.name, writer.stack
    return Cause(
        f"{writer.word}{writer.place} writes in place to a tensor that {saver.word} had saved.",
        "Make a new tensor here, as with x = x + y for x += y, or inplace=False.",
    )


def _negative_parameter(finding: Finding, trace: Trace) -> Cause | None:
    """A distribution checks its arguments with a comparison, which is among the last things that ran."""
    comparisons = [node for node in trace.nodes[-_RECENT_NODES:] if node.op in ("gt", "ge")]
    checked = [value for node in comparisons for value in node.inputs if value.node.op == PARAMETER]
    if "to satisfy the constraint" not in finding.detail or not checked or not checked[-1].low <= 0:
        return None
    finding.name = checked[-1].node.name
    return Cause(
        f"The parameter {finding.name} has gone down to {checked[-1].low:.4g}.",
        "Nothing keeps a parameter positive: train its logarithm, or pass it through softplus.",
    )


_CHECKS = (_undetached_state, _write_in_place, _negative_parameter)
