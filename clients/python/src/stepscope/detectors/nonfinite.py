from __future__ import annotations

import dataclasses
import math
import weakref
from collections.abc import Iterable
from typing import NamedTuple

from ..finding_log import HEALTHY_STRETCH, FindingLog
from ..findings import Finding, Level, counted, listing
from ..graph import blame
from ..graph.nodes import PARAMETER, Trace, gradient_name
from ..places import Stack
from ..readings import Backward, Drop, End, Failure, LastDrop, Sighting, Skip, Update, Weight
from . import Detector

_RECENT_NODES = 16
_STATIC_SKIPS = 8  # in a row, while the loss scale does not fall
_BLIND_SKIPS = 32  # in a row, with no loss scale in sight
_LAST_SKIPS = 3  # in a row, as a job ends that had trained


class _LastUpdate(NamedTuple):
    step: int
    author: str
    stack: Stack


@dataclasses.dataclass
class _Overflows:
    """A run of updates that a loss scaler has skipped."""

    start: int
    first_scale: float | None
    finding: Finding  # in case the run turns out to be a fault
    length: int = 0
    hopeless_at: int = 0  # the length at which no scale seemed to help
    is_reported: bool = False


class NonFinite(Detector):
    """A NaN or an infinity is about to enter the weights. The finding names the operator that made it.

    From then on every step is wasted. It is an error, and only a warning once the job goes on to train finite
    weights, as after a rollback or in a sweep's next trial. One that the job keeps from the weights by itself
    is a warning too.

    Example:
        distance = (a - b).pow(2).sum(1).sqrt()     # the slope of sqrt at 0 is infinite

    Fix: keep that operator's input in its range, or mend the sample that brought the value.

    Not reported: a -inf mask, and the updates that a loss scaler skips while it looks for its scale.
    """

    kinds = ("nan", "inf")

    def __init__(self, log: FindingLog) -> None:
        super().__init__(log)
        self._errors: list[Finding] = []  # that still stand
        self._ruined: weakref.WeakSet[Weight] = weakref.WeakSet()
        self._last_bad_step = 0
        self._last_update: _LastUpdate | None = None  # that was finite
        self._sighting: Sighting | None = None
        self._skipped: Finding | None = None  # the warning on a run of skips that is going on
        self._overflows: _Overflows | None = None
        self._dropped: Finding | None = None  # the warning that counts the updates which we drop unattended

    def on_backward(self, backward: Backward) -> None:
        if not backward.is_finite:
            backward.probe.trace_gradients()
        if math.isfinite(backward.loss):
            return
        if spoiled := backward.probe.spoiled_weights():
            self._ruin(backward, spoiled, spoiled)
        else:
            self._sighting = self._sighting or backward.probe.first_sighting()

    def on_update(self, update: Update) -> None:
        backward = update.backward
        if not update.is_finite and self._dropped and self._is_dropped_again(update):
            self._dropped.count += update.step > self._last_bad_step
            self._last_bad_step = update.step
            self.log.update(self._dropped)
        elif not update.is_finite:
            self._ruin(backward, update.weights, backward.probe.spoiled_weights() if self._errors else ())
        elif backward.is_finite:
            self._skipped = self._overflows = None
            # One whole step must be sound, since another optimizer of the same job may be the ruined one.
            if (
                self._errors
                and update.step > self._last_bad_step + 1
                and not backward.probe.spoiled_weights()
            ):
                self._recover()
            author = update.optimizer.name if update.optimizer else "the program"
            self._last_update = _LastUpdate(update.step, author, update.stack)

    def on_skip(self, skip: Skip) -> None:
        backward = skip.backward
        if self._errors and self._last_bad_step >= backward.step:
            return
        if backward.may_overflow and math.isfinite(backward.loss):
            if not skip.was_updated:
                self._note_overflow(backward)
        elif self._skipped is None:
            self._skipped = self.log.add(self._describe_skip(skip))
            backward.probe.trace_next_step()  # in case it comes again
        else:
            self._skipped.count += 1
            if backward.trace is not None:
                self._sharpen(self._skipped, self._describe_skip(skip))
            self.log.update(self._skipped)
        self._sighting = None

    def on_drop(self, drop: Drop) -> None:
        if self._errors:
            self._dropped = self._errors[-1] if drop.is_routine else None
            self._recover("The update was skipped.")

    def on_lastdrop(self, last: LastDrop) -> None:
        if (finding := self._dropped) is not None:
            finding.level, self._dropped = Level.ERROR, None
            finding.detail += f" After {counted(last.in_a_row, 'skip')} in a row, the job was ended."
            finding.evidence.pop("recovered")
            self.log.update(finding)

    def on_failure(self, failure: Failure) -> None:
        """An exception is often a check, the job's or the framework's, that has just met a NaN."""
        trace = Trace() if self._errors else failure.probe.replay()
        recent = [value for node in trace.nodes[-_RECENT_NODES:] for value in node.outputs if value.has_nan]
        origin = blame.find_origin([*trace.losses, *trace.ends, *recent], trace.nodes)
        if origin is not None and not blame.is_deliberate(origin.value):
            self.log.add(self._describe_origin(origin, failure.step))

    def on_end(self, _: End) -> None:
        if self._errors and self._last_update and self._last_update.step > self._last_bad_step:
            self._recover()
        if self._overflows and self._last_update and self._overflows.length >= _LAST_SKIPS:
            self._report_overflows(self._overflows)

    # Errors

    def _ruin(self, backward: Backward, weights: Iterable[Weight], spoiled: Iterable[Weight]) -> None:
        if self._errors and self._last_bad_step == backward.step:
            pass
        elif self._errors and (not self._ruined.isdisjoint(spoiled) or self._goes_on(backward)):
            self._errors[-1].count += 1
            self.log.update(self._errors[-1])
        else:
            for earlier in self._errors:  # these are other weights, so this is a fault of its own
                self.log.update(earlier, is_over=True)
            trace = backward.probe.replay()
            finding = self._describe_trace(backward, trace) or self._describe_untraced(backward, trace)
            finding.causes = ("input_scale",)
            self._errors.append(self.log.add(finding, backward.step))
        self._ruined.update(weights)
        self._last_bad_step, self._sighting = backward.step, None

    def _goes_on(self, backward: Backward) -> bool:
        """The last step was ruined too, and this is no other model."""
        is_same_model = not backward.weights or not self._ruined.isdisjoint(backward.weights)
        return is_same_model and backward.step == self._last_bad_step + 1

    def _is_dropped_again(self, update: Update) -> bool:
        is_recent = update.step - self._last_bad_step <= HEALTHY_STRETCH
        return is_recent and not self._errors and not update.backward.probe.spoiled_weights()

    def _recover(self, how: str = "The job went on to train finite weights.") -> None:
        for finding in self._errors:
            finding.level, finding.evidence["recovered"] = Level.WARNING, True
            finding.detail = f"{finding.detail} {how}".lstrip()
            self.log.update(finding, is_over=True)
        self._errors.clear()
        self._ruined.clear()

    def _describe_trace(self, backward: Backward, trace: Trace) -> Finding | None:
        origin = blame.find_origin(trace.losses, trace.nodes) or blame.find_origin(trace.ends, trace.nodes)
        if origin is None and trace.failure:
            origin = blame.find_origin(
                blame.loose_ends(trace.nodes, math.isfinite(backward.loss)), trace.nodes
            )
        if origin is None:
            return None
        finding = self._describe_origin(origin, backward.step)
        finding.detail = f"{finding.detail} {trace.doubt}".strip()
        finding.evidence["loss"] = backward.loss
        return finding

    def _describe_origin(self, origin: blame.Origin, step: int) -> Finding:
        finding, node, last = blame.explain(origin, step), origin.value.node, self._last_update
        if node.op == PARAMETER and last is not None and last.stack and last.step >= step - 1:
            what = blame.WORDS[finding.kind]
            finding.headline = f"{what} enters the parameter {node.name} with the update by {last.author}"
            finding.detail += " The last backward pass had given it a finite gradient."
            if node.cause is None:
                finding.advice = (
                    "Look at the optimizer's settings, and at what else writes to this parameter."
                )
            finding.step, finding.stack = last.step, last.stack
        return finding

    def _describe_untraced(self, backward: Backward, trace: Trace) -> Finding:
        finding = _describe_symptom(backward)
        if backward.has_peers and math.isfinite(backward.loss) and not trace.failure:
            finding.headline = f"{blame.WORDS[finding.kind]} came from another rank"
            finding.detail = "This rank's loss is finite, and so is what it computed itself."
            finding.stack, finding.secondhand = (), True
        else:
            unseen = "It did not recur when the step was run again, uncompiled, to trace it."
            finding.detail = (
                f"{self._sighting.sentence if self._sighting else ''} {trace.doubt or unseen}".strip()
            )
            # Ranks give up together, and one that has got as far as the origin is to be heard first.
            finding.secondhand = trace.lacked_memory and backward.has_peers and math.isfinite(backward.loss)
        return finding

    # Warnings

    def _describe_unapplied(self, backward: Backward) -> Finding:
        probe, symptom = backward.probe, _describe_symptom(backward)
        trace = backward.trace or (probe.replay() if probe.may_replay(symptom.kind) else Trace())
        finding = self._describe_trace(backward, trace) or symptom
        if finding is symptom and self._sighting is not None:
            finding.detail, finding.stack = self._sighting
        finding.level = Level.WARNING
        return finding

    def _describe_skip(self, skip: Skip) -> Finding:
        finding = self._describe_unapplied(skip.backward)
        outcome = (
            "The gradients that were applied were finite." if skip.was_updated else "No update followed."
        )
        finding.detail = f"{finding.detail} {outcome}".lstrip()
        return finding

    @staticmethod
    def _sharpen(finding: Finding, better: Finding) -> None:
        finding.kind, finding.name, finding.stack = better.kind, better.name, better.stack
        finding.headline, finding.detail, finding.advice = better.headline, better.detail, better.advice
        finding.secondhand = better.secondhand
        finding.evidence.update(better.evidence)

    def _note_overflow(self, backward: Backward) -> None:
        run = self._overflows = self._overflows or _Overflows(
            backward.step, backward.scale, _describe_symptom(backward)
        )
        run.length += 1
        if run.is_reported:
            run.finding.count = run.length
            self.log.update(run.finding)
            return
        if backward.trace is not None:
            run.finding = self._describe_unapplied(backward)
        run.finding.evidence["loss_scale"] = backward.scale
        if run.hopeless_at and (backward.trace is not None or run.length > run.hopeless_at + 1):
            self._report_overflows(run)
        elif not run.hopeless_at and _is_hopeless(run, backward.scale):
            run.hopeless_at = run.length
            backward.probe.trace_next_step()
        elif self._last_update and run.length == _LAST_SKIPS - 1:
            backward.probe.trace_next_step()

    def _report_overflows(self, run: _Overflows) -> None:
        if not run.is_reported:
            finding, scale = run.finding, run.finding.evidence["loss_scale"]
            finding.level, finding.step, finding.count = Level.WARNING, run.start, run.length
            last = f", the last at a loss scale of {scale:g}" if scale else ""
            skips = f"The job has skipped {counted(run.length, 'update')} in a row{last}."
            finding.detail = f"{finding.detail} {skips}".lstrip()
            run.finding, run.is_reported = self.log.add(finding, run.start + run.length), True


def _is_hopeless(run: _Overflows, scale: float | None) -> bool:
    if scale is None or run.first_scale is None:
        return run.length >= _BLIND_SKIPS
    return (run.length >= _STATIC_SKIPS and scale >= run.first_scale) or (
        run.length >= _LAST_SKIPS and scale < 1
    )


def _describe_symptom(backward: Backward) -> Finding:
    """With no word on where it came from."""
    harmed, is_in_loss = backward.harmed[::-1], not math.isfinite(backward.loss)
    value = backward.loss if is_in_loss else harmed[0].norm if harmed else math.nan
    kind = "inf" if value is not None and math.isinf(value) else "nan"
    name = gradient_name(harmed[0].name) if harmed else "loss"
    gradients = (
        f"the gradient of {listing([weight.name for weight in harmed])}" if harmed else "the gradients"
    )
    headline = f"{blame.WORDS[kind]} is in {'the loss' if is_in_loss else gradients}"
    evidence = {"loss": backward.loss, "gradients_harmed": len(harmed)}
    return Finding(kind, Level.ERROR, backward.step, name, headline, stack=backward.stack, evidence=evidence)
