from __future__ import annotations

import dataclasses
import weakref
from collections.abc import Callable, Sequence

from ..finding_log import FindingLog
from ..findings import Finding, Level, listing
from ..graph.nodes import PARAMETER, Node, Trace, Value
from ..places import Stack
from ..readings import Backward, End, Update, Weight
from . import Detector

_PATIENCE, _LAST_PATIENCE = 8, 4  # updates in a row; the second holds as the job ends
_TRACE_PATIENCE = 100  # the same, for a trace that is slow to come
_VANISHED = 1e-10  # of the whole gradient's norm
_CONVERGED = 1e-6  # of the highest loss
_LARGE_SHARE = 0.1  # of an optimizer's elements
# Only these are a fault where they pass no gradient. At a mask, a product or an index, the data decides.
_FLAT = {
    *("relu", "relu6", "threshold", "hardtanh", "hardsigmoid", "hardswish", "clamp", "clip", "clamp_min"),
    *("tanh", "sigmoid", "softmax", "log_softmax", "softplus", "gelu", "silu", "elu", "exp", "layer_norm"),
    *("round", "floor", "ceil", "trunc", "sign"),
}


@dataclasses.dataclass(frozen=True)
class _Cause:
    words: str = ""  # where the gradient dies
    detail: str = ""
    stack: Stack = ()
    is_fault: bool = False


@dataclasses.dataclass(eq=False)
class _Streak:
    start: int
    had_gradient: bool
    share: float  # of its optimizer's elements; all of them for the first layer, on which the rest depend
    stack: Stack
    length: int = 0
    is_traced: bool = False
    cause: _Cause | None = dataclasses.field(default_factory=_Cause)  # None lets it off
    finding: Finding | None = None


def _is_backward(value: Value) -> bool:
    return value.node.forward is not None


def _walk_zeros(node: Node, is_on_path: Callable[[Value], bool], needs_all: bool) -> Node:
    """Back along values that are all zeros, to the operator that first made them."""
    while True:
        received = [value for value in node.inputs if is_on_path(value)]
        zeros = [value for value in received if value.is_zero]
        if not zeros or (needs_all and len(zeros) < len(received)):
            return node
        node = zeros[0].node


def _killer(gradient: Node) -> Node:
    """The forward operator, or the parameter, that is the reason for a gradient of zeros."""
    last = _walk_zeros(gradient, _is_backward, needs_all=True)
    return _walk_zeros(last.forward or last, lambda value: value.carries_gradient, needs_all=False)


def _shrinker(gradient: Node) -> Node | None:
    """On the way to a gradient that is tiny, the operator that shrank it most."""
    node, worst, least = gradient, None, 1.0
    while received := [value for value in node.inputs if _is_backward(value)]:
        value = max(received, key=lambda each: each.magnitude)
        gain = max(each.magnitude for each in node.outputs) / (value.magnitude or 1.0)
        if gain < least:
            worst, least = node.forward, gain
        node = value.node
    return worst


def _describe_inputs(node: Node) -> str:
    subjects = ["Its input"] if len(node.inputs) == 1 else ["Its first input", "Its second input"]
    spans = [
        f"is all {value.low:.4g}"
        if value.low == value.high
        else f"lies between {value.low:.4g} and {value.high:.4g}"
        for value in node.inputs
    ]
    return " ".join(f"{subject} {span}." for subject, span in zip(subjects, spans))


def _find_cause(weight: Weight, streak: _Streak, trace: Trace) -> _Cause | None:
    gradient = trace.gradients.get(weight.name)
    if gradient is None:  # it took no part, and its gradient is left over from an earlier step
        return None if trace.is_whole else _Cause()
    is_zero = gradient.outputs[0].is_zero
    node = _killer(gradient) if is_zero else _shrinker(gradient)
    if node is None or (not weight.is_matrix and node.word not in _FLAT):
        return _Cause() if weight.is_matrix else None  # a bias may cancel, or follow its matrix
    if node.op == PARAMETER:
        other = trace.gradients.get(node.name)
        return _Cause(f"{node.name} is all zeros", is_fault=other is not None and other.outputs[0].is_zero)
    # Outside the layers it is part of the loss, such as a margin that has come to be met.
    is_fault = node.word in _FLAT and (bool(node.place) or not streak.had_gradient)
    words = f"it dies in the backward of {node.word}{node.place}"
    return _Cause(words, _describe_inputs(node), node.stack, is_fault)


class ZeroGradient(Detector):
    """A weight's gradient is zero for 8 updates, or a matrix's is below 1e-10 of the whole.

    It is a warning where a flat operator, such as a dead ReLU, a saturated tanh or `round`, cuts off the
    first layer or a tenth of the weights. Elsewhere it is a note: a reward or a mask may be zero for long.

    Example:
        codes = encoder(x).round()              # its slope is zero everywhere

    Fix: keep that operator's input in its range, or pass the gradient straight through it.

    Not reported: a bias that cancels, a layer that the step does not use, or a loss that has converged.
    """

    kinds = ("zero_gradient",)

    def __init__(self, log: FindingLog) -> None:
        super().__init__(log)
        self._streaks: dict[Weight, _Streak] = {}
        self._patience: weakref.WeakKeyDictionary[Weight, int] = weakref.WeakKeyDictionary()
        self._highest_loss = 0.0

    def on_backward(self, backward: Backward) -> None:
        trace = backward.trace
        for weight, streak in self._streaks.items() if trace else ():
            if trace and not streak.finding and (not streak.is_traced or weight.name in trace.gradients):
                streak.is_traced, streak.cause = True, _find_cause(weight, streak, trace)

    def on_update(self, update: Update) -> None:
        backward = update.backward
        if not backward.is_finite:
            return
        self._highest_loss = max(self._highest_loss, abs(backward.loss))
        vanished = _VANISHED * backward.norm
        may_be_dead = min(backward.norms, default=0) <= vanished
        dead = [
            weight
            for weight in (update.weights if may_be_dead else ())
            if weight.norm is not None and weight.norm <= vanished * weight.is_matrix and weight.size
        ]
        if abs(backward.loss) < _CONVERGED * self._highest_loss:
            dead = []
        if self._streaks:
            self._end_streaks(set(update.weights).difference(dead))
        if dead:
            backward.probe.trace_gradients()
            self._extend_streaks(update, dead)
            self._report([weight for weight in dead if self._is_due(weight)], update.step)

    def on_end(self, _: End) -> None:
        due = [
            w
            for w, it in self._streaks.items()
            if it.length >= self._patience_of(w) / _PATIENCE * _LAST_PATIENCE
        ]
        self._report(due, max((self._streaks[w].start + self._streaks[w].length for w in due), default=0))

    def _patience_of(self, weight: Weight) -> int:
        return self._patience.get(weight, _PATIENCE)

    def _is_due(self, weight: Weight) -> bool:
        streak = self._streaks.get(weight)
        if streak is None:
            return False
        return streak.length >= self._patience_of(weight) + (0 if streak.is_traced else _TRACE_PATIENCE)

    def _end_streaks(self, alive: set[Weight]) -> None:
        """A gradient that has come back by itself gets four times as long the next time."""
        for weight in alive.intersection(self._streaks):
            streak = self._streaks.pop(weight)
            self._patience[weight] = max(self._patience_of(weight), 4 * streak.length)
            finding = streak.finding
            if finding is not None and finding.name == weight.name and weight.norm:
                finding.level, finding.evidence["recovered"] = Level.NOTE, True
                finding.detail += f" It came back after {streak.length} steps."
                self.log.update(finding, is_over=True)

    def _extend_streaks(self, update: Update, dead: Sequence[Weight]) -> None:
        size = sum(weight.size for weight in update.weights)
        for weight in dead:
            if weight not in self._streaks and not self.log.policy.ignores(weight.name):
                share = 1.0 if weight is update.weights[0] else weight.size / size
                self._streaks[weight] = _Streak(update.step, weight.has_moved, share, update.backward.stack)
            if streak := self._streaks.get(weight):
                streak.length += 1
                if not streak.is_traced and streak.length >= self._patience_of(weight) // 2 - 1:
                    update.backward.probe.trace_next_step()

    def _report(self, due: Sequence[Weight], step: int) -> None:
        groups: dict[_Cause, list[Weight]] = {}
        for weight in due:
            streak = self._streaks[weight]
            if streak.cause is not None and streak.finding is None:
                groups.setdefault(streak.cause, []).append(weight)
        for cause, weights in groups.items():
            streaks = [self._streaks[weight] for weight in weights]
            finding = self.log.add(self._describe(cause, weights, streaks), step)
            for streak in streaks:
                streak.finding = finding

    @staticmethod
    def _describe(cause: _Cause, weights: Sequence[Weight], streaks: Sequence[_Streak]) -> Finding:
        first, names = min(streaks, key=lambda streak: streak.start), [weight.name for weight in weights]
        is_fault = cause.is_fault and sum(streak.share for streak in streaks) >= _LARGE_SHARE
        top = max(weight.norm or 0.0 for weight in weights)
        state = f"at most {top:.2g}" if top else "zero"
        return Finding(
            "zero_gradient",
            Level.WARNING if is_fault else Level.NOTE,
            first.start,
            names[0],
            ": ".join(filter(None, [f"No gradient reaches {listing(names)}", cause.words])),
            f"It has been {state} for {first.length} steps. {cause.detail}".rstrip(),
            cause.stack or first.stack,
            "Look at the scale of the inputs, the initial weights and the learning rate." if is_fault else "",
            {"weights": names[:20], "weight_count": len(names), "steps": first.length, "largest_norm": top},
            causes=("stale_gradient", "input_scale", "learning_rate", "loss_spike", "double_activation"),
        )
