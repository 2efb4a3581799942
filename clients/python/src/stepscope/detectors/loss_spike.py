from __future__ import annotations

import math
import statistics
from collections import deque

from ..finding_log import FindingLog
from ..findings import Finding, Level
from ..readings import Backward
from . import Detector

_WINDOW, _FEWEST = 32, 5  # backward passes
_ABOVE_PEAK, _ABOVE_USUAL = 3, 10
_OUTLIER = 30  # times the largest of the other samples
_MAX_PHASES = 16


class LossSpike(Detector):
    """One sample makes the loss jump. The finding names the sample and the value.

    A single wild value, such as -9999 for a missing reading, gives one huge gradient, which can undo hours of
    training. The loss must pass 10 times its usual size, and one sample of the batch must have a value 30
    times larger than the others'. If the loss stays near what it was at the start, this is only a note,
    since data with a long tail does that. It is a note too where the data comes from a model's rollouts.

    Example:
        targets[4811] = -9999.0                 # a marker for "unknown"

    Fix: mend or drop that sample, and look for others like it.

    Not reported: a jump with no such sample, as at a restart, in a curriculum, or in GANs.
    """

    kinds = ("loss_spike",)

    def __init__(self, log: FindingLog) -> None:
        super().__init__(log)
        self._recent: dict[int, deque[float]] = {}
        self._untrained: dict[int, float] = {}  # the highest of each phase's first losses

    def on_backward(self, backward: Backward) -> None:
        loss, recent = backward.loss, self._recent.get(backward.phase)
        if recent is None:
            self._recent.pop(backward.phase - _MAX_PHASES, None)
            self._untrained.pop(backward.phase - _MAX_PHASES, None)
            recent = self._recent[backward.phase] = deque(maxlen=_WINDOW)
        if not math.isfinite(loss):
            return
        if len(recent) >= _FEWEST and loss > _ABOVE_PEAK * recent[-1] > 0 and min(recent) > 0:
            usual = statistics.median(recent)
            if loss > max(_ABOVE_PEAK * max(list(recent)[-_FEWEST:]), _ABOVE_USUAL * usual):
                if self._explain(backward, usual, [*recent, loss]):
                    return
        recent.append(loss)
        if len(recent) == _FEWEST:
            self._untrained[backward.phase] = max(recent)

    def _explain(self, backward: Backward, usual: float, losses: list[float]) -> bool:
        outlier = backward.probe.outlier()
        if outlier is None or abs(outlier.value) < _OUTLIER * outlier.others:
            return False
        is_harmful = backward.loss > 2 * self._untrained[backward.phase] and not backward.has_rollouts
        finding = Finding(
            "loss_spike",
            Level.WARNING if is_harmful else Level.NOTE,
            backward.step,
            "loss",
            f"Sample {outlier.place[0]} of this batch makes the loss jump "
            f"from {usual:.3g} to {backward.loss:.3g}",
            f"It has {outlier.value:g} at {list(outlier.place)} in {outlier.tensor}. The other samples stay "
            f"within {outlier.others:.3g}.",
            outlier.stack,
            "Mend or drop that sample where the data is loaded, and look for others like it.",
            {"sample": outlier.place[0], "value": outlier.value, "others": outlier.others, "losses": losses},
            {"the loss": backward.stack},
        )
        if outlier.samples:
            finding.detail += f" {outlier.samples.sentence}"
            finding.evidence["samples"] = outlier.samples.indices
        self.log.add(finding)
        return True
