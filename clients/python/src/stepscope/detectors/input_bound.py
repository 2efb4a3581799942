from __future__ import annotations

from ..finding_log import FindingLog
from ..findings import Finding, Level, duration
from ..readings import Pace
from . import Detector

_LEAST_SHARE, _LEAST_SECONDS = 0.5, 0.005  # of a step
_LEAST_STEPS, _LEAST_LOST_SECONDS = 20, 1


class InputBound(Detector):
    """Most of each step is spent waiting for the DataLoader.

    Example:
        DataLoader(photos, batch_size=256)      # which decodes them all in the training process

    Fix: give the loader more workers, or make each sample cheaper to read.

    Not reported: a slow first batch, or a wait of under 5 ms.
    """

    kinds = ("input_bound",)

    def __init__(self, log: FindingLog) -> None:
        super().__init__(log)
        self._steps, self._lost, self._is_told = 0, 0.0, False

    def on_pace(self, pace: Pace) -> None:
        waited = pace.phases["data"]
        is_bound = waited >= max(_LEAST_SHARE * pace.seconds, _LEAST_SECONDS)
        self._steps, self._lost = (
            (self._steps + pace.steps, self._lost + waited * pace.steps) if is_bound else (0, 0)
        )
        if self._is_told or self._steps < _LEAST_STEPS or self._lost < _LEAST_LOST_SECONDS:
            return
        self._is_told = True
        detail = f"It waits for {duration(waited)} of each {duration(pace.seconds)} step."
        advice = "Give the loader more workers, or make each sample cheaper to read."
        evidence = {"data_seconds": waited, "step_seconds": pace.seconds}
        headline, since = "The job mostly waits for data", pace.step - self._steps + 1
        self.log.add(
            Finding(
                "input_bound", Level.NOTE, since, "data", headline, detail, pace.loader_at, advice, evidence
            )
        )
