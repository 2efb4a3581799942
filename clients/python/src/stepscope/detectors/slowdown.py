from __future__ import annotations

from ..finding_log import FindingLog
from ..findings import Finding, Level, duration
from ..readings import Pace
from . import Detector

_LEAST_RATIO, _LEAST_SECONDS = 1.5, 0.005  # that a step has grown by
_LEAST_STEPS, _LEAST_LOST_SECONDS = 30, 2
_FEWEST_EARLY, _MOST_EARLY = 2, 20  # readings, from which the usual step is taken


class Slowdown(Detector):
    """Steps have become much slower than they were, and stay so.

    Example:
        seen.append(batch)
        print(torch.cat(seen).mean())           # which takes longer at each step

    Fix: look at the phase that the finding names. `profile` at the prompt records the next steps.

    Not reported: a few slow steps, or another model or loop in the same process.
    """

    kinds = ("slowdown",)

    def __init__(self, log: FindingLog) -> None:
        super().__init__(log)
        self._early: list[Pace] = []
        self._steps, self._lost = 0, 0.0

    def on_pace(self, pace: Pace) -> None:
        if self._early and self._early[0].phase_of_job != pace.phase_of_job:
            self._early = []
        usual = self._early[len(self._early) // 2] if len(self._early) >= _FEWEST_EARLY else pace
        if pace.seconds < max(_LEAST_RATIO * usual.seconds, usual.seconds + _LEAST_SECONDS):
            self._steps, self._lost = 0, 0.0
            if len(self._early) < _MOST_EARLY:
                self._early = sorted([*self._early, pace], key=lambda each: each.seconds)
            return
        self._steps += pace.steps
        self._lost += (pace.seconds - usual.seconds) * pace.steps
        if self._steps >= _LEAST_STEPS and self._lost >= _LEAST_LOST_SECONDS:
            self.log.add(_describe(pace, usual, pace.step - self._steps + 1), pace.step)
            self._early = []  # this is the usual step from now on


def _describe(pace: Pace, usual: Pace, since: int) -> Finding:
    phase = max(pace.phases, key=lambda name: pace.phases[name] - usual.phases[name])
    headline = f"Steps take {pace.seconds / usual.seconds:.1f} times as long as before"
    detail = (
        f"A step has gone from {duration(usual.seconds)} to {duration(pace.seconds)}. "
        f"The phase that has grown most is {phase}, "
        f"from {duration(usual.phases[phase])} to {duration(pace.phases[phase])}."
    )
    evidence = {"phase": phase, "step_seconds": pace.seconds, "usual_step_seconds": usual.seconds}
    stack = pace.loader_at if phase == "data" else ()
    return Finding(
        "slowdown",
        Level.NOTE,
        since,
        phase,
        headline,
        detail,
        stack,
        "See what has changed in that phase.",
        evidence,
    )
