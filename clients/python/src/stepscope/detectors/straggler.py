from __future__ import annotations

from ..findings import Finding, Level, duration, name_ranks, parse_ranks
from ..readings import Lag
from . import Detector

_PHASES = {
    "data": ("loading data", "Check its share of the data, its loader's workers and its storage."),
    "forward": (
        "the forward pass",
        "Check whether its batches are larger, or its machine is shared or throttled.",
    ),
    "backward": (
        "the backward pass",
        "Check whether its batches are larger, or its machine is shared or throttled.",
    ),
    "update": (
        "the update",
        "Check whether it holds more of the optimizer's state, or its machine is throttled.",
    ),
    "other": ("work between the passes", "Do that work less often, or in the background."),
}


class Straggler(Detector):
    """One rank holds up all the others, step after step.

    Its own work takes at least one and a half times as long as the usual rank's, for twenty steps or more,
    and the others spend the difference waiting. The finding names the rank, the phase and the line.

    Example:
        if rank == 0:
            log_images(batch)                   # at every step

    Fix: share that work out, do it less often, or replace the slow machine.

    Not reported: a slow first step, or a rank that validates or saves now and then.
    """

    kinds = ("straggler",)

    def on_lag(self, lag: Lag) -> None:
        (phase, advice), waited = _PHASES[lag.phase], lag.usual["wait"] + lag.usual["device"]
        headline = f"{name_ranks(lag.ranks, 'is', 'are').capitalize()} slow in {phase}, and the others wait"
        detail = (
            f"The phase '{lag.phase}' takes {duration(lag.own[lag.phase])} there, "
            f"and {duration(lag.usual[lag.phase])} on the usual rank. "
            f"That one waits for {duration(waited)} of each {duration(sum(lag.usual.values()))} step."
        )
        evidence = {"phase": lag.phase, "seconds": dict(lag.own), "usual_seconds": dict(lag.usual)}
        finding = Finding(
            "straggler",
            Level.WARNING,
            lag.since_step,
            lag.phase,
            headline,
            detail,
            lag.stack,
            advice,
            evidence,
        )
        finding.blamed = parse_ranks(lag.ranks)
        self.log.add(finding, lag.step)
