from __future__ import annotations

from ..findings import Finding, Level, listing
from ..readings import Failure
from . import Detector


class UncaughtException(Detector):
    """An exception ends the process. The finding names the call that raised, with its inputs' shapes.

    The process is dead, so it is an error. It is only a warning if a later process of the job trains well, as
    after a restart.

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
        call = failure.probe.replay().failed_call if failure.is_in_call else None
        if call is not None:
            finding.name, finding.headline = call.node or call.name, f"{failure.name} in {call.name}"
            finding.stack = call.stack or failure.stack
            finding.evidence["inputs"] = list(call.operands)
        if call is not None and call.operands:
            subject = "Its inputs are" if len(call.operands) > 1 else "Its input is"
            finding.detail = f"{subject} {listing(call.operands, 6)}. {failure.text}"
        self.log.add(finding)
