from __future__ import annotations

import math
import statistics
import weakref
from collections import deque

from ..finding_log import FindingLog
from ..findings import Finding, Level, listing
from ..graph.nodes import Node, Trace
from ..readings import Backward, Update, Weight
from . import Detector

_RAISED, _EXPLODED = 10, 1e3  # times the usual norm
_ABOVE_PEAK, _FLOOR = 100, 100
_ABSURD = 1e7  # times the loss, with no history to compare with
_NEW_NORMAL = 200  # raised steps
_CLIPPED_STEPS = 3
_LARGE_ACTIVATION = 1e4


class _Growth:
    """Follows the norm of one optimizer's whole gradient."""

    def __init__(self) -> None:
        self.usual = 0.0
        self.raised_since = 0  # a step
        self.exploded = 0  # steps in a row
        self.is_reported = False
        self._calm: deque[float] = deque(maxlen=256)
        self._peak = 0.0
        self._count = 0

    def add(self, step: int, norm: float, is_absurd: bool) -> None:
        if is_absurd or (self._calm and norm > _RAISED * self.usual):
            self.raised_since = self.raised_since or step
            limit = max(_EXPLODED * self.usual, _ABOVE_PEAK * self._peak, _FLOOR)
            self.exploded = self.exploded + 1 if is_absurd or norm > limit else 0
            if self.exploded or (step - self.raised_since < _NEW_NORMAL and norm > self._peak > 1e-2):
                return
        self.raised_since, self.exploded, self.is_reported = 0, 0, False
        if norm:
            self._calm.append(norm)
            self._peak = max(self._peak, norm)
            self._count += 1
            if self._count < 32 or self._count % 16 == 0:
                self.usual = statistics.median_low(self._calm)


def _first_large(trace: Trace) -> Node | None:
    for node in trace.nodes:
        value = next(iter(node.outputs), None)
        # A mask of large negative numbers is no activation.
        if value and node.stack and value.finite and value.low > -1e3 * max(value.high, 1):
            if value.magnitude > _LARGE_ACTIVATION:
                return node
    return None


class Exploding(Detector):
    """The norm of an optimizer's gradient passes 100, 1,000 times its usual size and 100 times its peak.

    One such update can throw the weights far from all that they had learned.

    Example:
        loss = model(x_in_millimetres).square().mean()      # the other batches are in metres

    Fix: lower the learning rate, clip the gradients, or mend the batch that sets it off.

    Not reported: a spike of one or two steps that the job clips, in whatever way, before the update.
    """

    kinds = ("exploding",)

    def __init__(self, log: FindingLog) -> None:
        super().__init__(log)
        self._growths: weakref.WeakKeyDictionary[Weight, _Growth] = weakref.WeakKeyDictionary()
        self._unexplained: Finding | None = None

    def on_backward(self, backward: Backward) -> None:
        if self._unexplained is not None and backward.trace is not None:
            finding, self._unexplained = self._unexplained, None
            if node := _first_large(backward.trace):
                finding.detail += f" Values first pass {_LARGE_ACTIVATION:g} in {node.title}{node.place}."
                finding.elsewhere["where values first grow large"] = node.stack
                self.log.update(finding)

    def on_update(self, update: Update) -> None:
        backward, norm = update.backward, update.norm
        if not update.weights or not backward.is_finite or not math.isfinite(norm):
            return
        growth = self._growths.get(update.weights[0]) or self._growths.setdefault(
            update.weights[0], _Growth()
        )
        is_absurd = not backward.may_overflow and norm > _ABSURD * max(1.0, min(abs(backward.loss), _ABSURD))
        growth.add(update.step, norm, is_absurd)
        if not growth.exploded or growth.is_reported:
            return
        applied = backward.probe.gradient_norm(update.weights)
        if growth.exploded >= _CLIPPED_STEPS or (applied is not None and applied > norm / 2):
            growth.is_reported = True
            self._unexplained = self.log.add(self._describe(update, growth, norm), update.step)
            backward.probe.trace_next_step()

    def _describe(self, update: Update, growth: _Growth, norm: float) -> Finding:
        leaders = sorted(update.weights, key=lambda weight: -(weight.norm or 0.0))[:3]
        norms = {weight.name: weight.norm or 0.0 for weight in leaders}
        usual = f", where it was about {growth.usual:.3g}" if growth.usual else ""
        largest = listing([f"{name} ({each:.3g})" for name, each in norms.items()])
        return Finding(
            "exploding",
            Level.WARNING,
            growth.raised_since,
            leaders[0].name,
            f"Gradients explode, led by {leaders[0].name}",
            f"Their norm is {norm:.3g}{usual}. The largest are of {largest}.",
            update.backward.stack,
            "Look at this step's batch and at the learning rate. Clipping the gradients limits the harm.",
            {"norm": norm, "usual_norm": growth.usual, "loss": update.backward.loss, "largest": norms},
            causes=("stale_gradient", "input_scale", "learning_rate", "loss_spike"),
        )
