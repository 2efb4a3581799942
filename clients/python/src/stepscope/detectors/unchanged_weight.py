from __future__ import annotations

import dataclasses
import math
import weakref
from collections.abc import Sequence

from ..finding_log import FindingLog
from ..findings import Finding, Level, listing
from ..graph.nodes import Cut, Node, Trace, ancestors
from ..places import Stack
from ..readings import Backward, End, Optimizer, Update, Updated, Weight
from . import Detector

_FIRST_LOOK, _PATIENCE = 2, 8  # updates in a row
_LONG = 100  # updates, or backward passes, in which an optimizer may well not have had its turn
_FEW_PASSES = 4  # the same, as the job ends
_NOISE = 1e-4  # of the whole gradient: what is left where a bias cancels, as before batch normalisation


@dataclasses.dataclass(frozen=True)
class _Cause:
    """It says only what was checked."""

    words: str
    level: Level = Level.NOTE
    advice: str = ""
    stack: Stack = ()
    waits_for_end: bool = False  # until then it is at most a note, as a later step may well change things
    layer_at: Stack = dataclasses.field(default=(), compare=False)


@dataclasses.dataclass(eq=False)
class _Streak:
    start: int
    fingerprint: int | None
    first_rate: float | None
    due: int  # the length at which it is next judged
    length: int = 0
    is_put_back: bool | None = None  # an update changes it, and something then undoes that
    is_traced: bool = False
    cut: Cut | None = None
    cause: _Cause | None = None


def _find_cut(weight: Weight, trace: Trace, needed: set[Node]) -> Cut | None:
    """The call that drops the gradient of something made from this weight, which the loss needs."""
    if weight.name not in trace.parameters:
        return None
    parameter = trace.parameters[weight.name]
    reached, readers = {parameter.node}, {node for node in trace.nodes if parameter in node.inputs}
    if any(value.carries_gradient for node in readers for value in node.outputs):
        needed = needed - readers  # a further call under no_grad, as for a target, takes nothing away
    for node in trace.nodes:
        if any(value.node in reached and value.carries_gradient for value in node.inputs):
            reached.add(node)
    cuts = (cut for cut in trace.cuts if cut.node in reached and cut.node in needed)
    return next(cuts, None)


def _cause_without_gradient(streak: _Streak) -> _Cause:
    cut = streak.cut
    if cut is None:
        return _Cause("no gradient arrives", waits_for_end=True)
    if cut.is_under_no_grad:
        return _Cause(f"no gradient arrives, since {cut.node.word} runs under no_grad", stack=cut.node.stack)
    return _Cause(
        f"no gradient arrives, since {cut.node.word} cuts the path to the loss",
        Level.NOTE if cut.is_of_parameter else Level.WARNING,
        "Keep the result on the graph or, if this part is meant to be frozen, set requires_grad to False.",
        cut.node.stack,
    )


def _cause_without_optimizer(weight: Weight, update: Update) -> _Cause | None:
    known = update.backward.probe.circumstances(weight)
    if known.may_have_copy or weight.has_moved:
        return None
    if update.optimizer is None:
        return _Cause("it gets gradients, and nothing updates it")
    if known.container:
        words = f"in no optimizer, since a plain {known.container} hides its layers from parameters()"
        advice = f"Keep the layers in an nn.Module{known.container.title()}."
        return _Cause(words, Level.WARNING, advice, update.optimizer.made_at, layer_at=known.made_at)
    if known.is_untrained and known.optimizers_before >= update.optimizer.number > 0:
        words, advice = "in no optimizer, since it was made after the optimizer", "Make the optimizer last."
        return _Cause(words, Level.WARNING, advice, update.optimizer.made_at, layer_at=known.made_at)
    advice = "Give it to the optimizer or, if it is meant to be frozen, set requires_grad to False."
    level = Level.WARNING if known.is_untrained else Level.NOTE
    return _Cause("in no optimizer", level, advice, update.optimizer.made_at)


def _cause_never_stepped(optimizer: Optimizer, waits_for_end: bool) -> _Cause:
    words, advice = f"{optimizer.name}.step() has not been called", "Call it after the backward pass."
    return _Cause(words, Level.WARNING, advice, optimizer.made_at, waits_for_end)


def _cause_when_implied(streak: _Streak, update: Update) -> _Cause | None:
    if streak.length < _PATIENCE:  # gradients may be accumulating
        return None
    if any(each.has_moved for each in update.weights):
        return _Cause("the updates leave it as it is")
    advice = "Keep what the update returns, and check that the learning rate is not zero."
    return _Cause("each step is given the same weights", Level.WARNING, advice, waits_for_end=True)


class UnchangedWeight(Detector):
    """No element of a weight changes for 8 updates. The finding says why, as far as that was checked.

    It is a warning if a call cuts the gradient's path, if a new layer is in no optimizer, if an optimizer
    never has any effect, or if a 16-bit weight rounds its updates away. Otherwise it is a note, as for an
    unused layer, a loaded one that is left frozen, or a rate that is warming up or has decayed.

    Example:
        self.layers = [nn.Linear(8, 8) for _ in range(3)]   # a plain list hides them from the optimizer

    Fix: mend the cause that the finding names. If the weight is meant to be frozen, set
    `requires_grad=False`.

    Not reported: `requires_grad=False`, and a weight whose float32 copy the optimizer updates.
    """

    kinds = ("unchanged_weight",)

    def __init__(self, log: FindingLog) -> None:
        super().__init__(log)
        self._streaks: dict[Weight, _Streak] = {}
        self._first_look: weakref.WeakKeyDictionary[Weight, int] = weakref.WeakKeyDictionary()
        self._peak_rates: weakref.WeakKeyDictionary[Optimizer, float] = weakref.WeakKeyDictionary()
        self._standing: dict[_Cause, tuple[Finding, list[Weight]]] = {}
        self._unstepped: tuple[int, list[Weight]] | None = None  # passes, while there has been no update

    def on_backward(self, backward: Backward) -> None:
        if backward.discarded:
            self._unstepped = (backward.discarded, [each for each in backward.weights if each.optimizer])
            if backward.discarded == _LONG:
                self._report_unstepped(_LONG)
        waiting = [w for w, streak in self._streaks.items() if w.norm is None and streak.cut is None]
        if backward.trace is not None and waiting:
            ends = [*(value.node for value in backward.trace.losses), *backward.trace.exits]
            needed = set(ancestors(ends, backward.trace.nodes))
            for weight in waiting:
                streak = self._streaks[weight]
                streak.is_traced, streak.cut = True, _find_cut(weight, backward.trace, needed)
                streak.due = min(streak.due, streak.length + 1) if streak.cut else streak.due

    def on_update(self, update: Update) -> None:
        self._unstepped = None
        if update.optimizer is not None and update.rate is not None:
            self._peak_rates[update.optimizer] = max(update.rate, self._peak_rates.get(update.optimizer, 0.0))
        if self._streaks:
            self._end_streaks()
        own = () if update.optimizer is not None and update.optimizer.holds_copies else update.weights
        still = [weight for weight in (*own, *update.left_out) if weight.still_updates >= _FIRST_LOOK]
        if still and update.backward.is_finite:
            judged = [weight for weight in still if self._judge(weight, update)]
            due = [weight for weight in judged if self._streaks[weight].length >= _PATIENCE]
            self._report(due, update.step, at_end=False)

    def on_updated(self, updated: Updated) -> None:
        update = updated.update
        for weight, streak in self._streaks.items():
            if streak.is_put_back is None and weight.optimizer is update.optimizer and weight.norm:
                streak.is_put_back = update.backward.probe.fingerprint(weight) != streak.fingerprint

    def on_end(self, _: End) -> None:
        self._end_streaks()
        now = max((streak.start + streak.length for streak in self._streaks.values()), default=0)
        self._report(list(self._streaks), now, at_end=True)
        if self._unstepped is not None and self._unstepped[0] < _LONG:
            self._report_unstepped(_FEW_PASSES)

    def _end_streaks(self) -> None:
        moved = [weight for weight, streak in self._streaks.items() if weight.still_updates < streak.length]
        for weight in moved:
            self._forget(weight)
        for cause, (finding, weights) in list(self._standing.items()) if moved else ():
            if not any(weight in self._streaks for weight in weights):
                del self._standing[cause]
                finding.level, finding.evidence["recovered"] = Level.NOTE, True
                finding.detail += " It has moved since."
                self.log.update(finding)

    def _forget(self, weight: Weight) -> None:
        """A weight that has moved again by itself gets four times as long the next time."""
        self._first_look[weight] = 4 * self._streaks.pop(weight).length

    def _judge(self, weight: Weight, update: Update) -> bool:
        """Whether the cause has been looked into afresh."""
        probe, streak, length = update.backward.probe, self._streaks.get(weight), weight.still_updates
        if streak is None:
            is_too_soon = length < self._first_look.get(weight, 0)
            is_plain = weight.norm == 0 or (weight.norm is None and weight.optimizer is None)
            if is_too_soon or is_plain or self.log.policy.ignores(weight.name):
                return False
            streak = _Streak(weight.still_since, probe.fingerprint(weight), update.rate, length + 1)
            self._streaks[weight] = streak
        streak.length = length
        if weight.norm is None and not streak.is_traced:
            probe.trace_next_step()
        if length < streak.due:
            return False
        if probe.fingerprint(weight) != streak.fingerprint:  # the sample misses it, as in a large embedding
            weight.has_moved = True
            self._forget(weight)
            return False
        streak.due = _PATIENCE if length < _PATIENCE else 4 * length
        streak.cause = self._find_cause(weight, streak, update)
        return True

    def _find_cause(self, weight: Weight, streak: _Streak, update: Update) -> _Cause | None:
        optimizer = weight.optimizer
        is_implied = optimizer is not None and optimizer.is_implied
        if weight.norm is None and not is_implied:
            return _cause_without_gradient(streak)
        if weight.norm == 0 or (
            weight.norm and not weight.is_matrix and weight.norm < _NOISE * update.backward.norm
        ):
            return None
        if is_implied:
            return _cause_when_implied(streak, update)
        if optimizer is None:
            return _cause_without_optimizer(weight, update)
        if not optimizer.updates:
            return _cause_never_stepped(optimizer, waits_for_end=True)
        return self._cause_in_update(weight, streak, update, optimizer)

    def _cause_in_update(
        self, weight: Weight, streak: _Streak, update: Update, optimizer: Optimizer
    ) -> _Cause:
        probe, step = update.backward.probe, f"{optimizer.name}.step()"
        known = probe.circumstances(weight)
        # If the optimizer has moved anything at all, then this weight is held still on purpose.
        level = Level.NOTE if any(each.has_moved for each in update.weights) else Level.WARNING
        if streak.is_put_back:
            return _Cause(f"{step} changes it, and something then puts it back")
        if probe.gradient_norm([weight]) == 0:
            advice = "Clear the gradients with zero_grad() before the backward pass, or after the update."
            return _Cause(
                f"its gradient is gone by the time of {step}", level, advice * (level is Level.WARNING)
            )
        if known.rate == 0:
            return _Cause(f"the learning rate in {optimizer.name} is zero", level, waits_for_end=True)
        # An adaptive optimizer moves each element by about the rate, and SGD by the rate times its gradient.
        gradient = (weight.norm or 0.0) / math.sqrt(weight.size)
        if known.rate is None or known.rate * min(1.0, gradient) > known.resolution:
            return _Cause(f"{step} leaves it as it is")
        words = f"the updates are lost to rounding in {weight.dtype}"
        rate = update.rate or 0.0
        if rate > (streak.first_rate or 0.0) or rate < self._peak_rates.get(optimizer, 0.0) / 2:
            return _Cause(f"{words}, while the learning rate is below its peak")
        if "16" in weight.dtype:
            return _Cause(words, Level.WARNING, "Keep the weights in float32, and use autocast for speed.")
        return _Cause(words, level, "Raise the learning rate." * (level is Level.WARNING))

    def _report(self, weights: Sequence[Weight], now: int, at_end: bool) -> None:
        groups: dict[_Cause, list[Weight]] = {}
        for weight in weights:
            streak = self._streaks[weight]
            if streak.cause and (at_end or not streak.cause.waits_for_end or streak.length >= _LONG):
                groups.setdefault(streak.cause, []).append(weight)
        for cause, group in groups.items():
            level = cause.level if at_end or not cause.waits_for_end else Level.NOTE
            if cause in self._standing:
                finding, known = self._standing[cause]
                known.extend(set(group).difference(known))
                finding.level = level
                self.log.update(finding)
            else:
                first = min((self._streaks[weight] for weight in group), key=lambda streak: streak.start)
                finding = _describe(
                    cause, group, first.start, f"Nothing has changed for {first.length} steps."
                )
                finding.level, finding.evidence["steps"] = level, first.length
                self._standing[cause] = (self.log.add(finding, now), group)

    def _report_unstepped(self, least: int) -> None:
        passes, weights = self._unstepped or (0, [])
        if passes >= least and weights and weights[0].optimizer is not None:
            detail = f"The gradients of {passes} backward passes were cleared unused."
            self.log.add(_describe(_cause_never_stepped(weights[0].optimizer, False), weights, 1, detail))


def _describe(cause: _Cause, weights: Sequence[Weight], start: int, detail: str) -> Finding:
    names, optimizer = [weight.name for weight in weights], weights[0].optimizer
    made_at = optimizer.made_at if optimizer else ()
    return Finding(
        "unchanged_weight",
        cause.level,
        start,
        names[0],
        f"{listing(names)} {'do' if len(names) > 1 else 'does'} not learn: {cause.words}",
        detail,
        cause.stack or made_at,
        cause.advice,
        {"weights": names[:20], "weight_count": len(names)},
        {"where the optimizer was made": made_at, "where the layer was made": cause.layer_at},
        causes=("clipping",),
    )
