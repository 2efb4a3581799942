from __future__ import annotations

from ..finding_log import FindingLog
from ..findings import Finding, Level, listing
from ..readings import Comparison, Replica
from . import Detector

_PATIENCE = 3  # comparisons in a row


class RankDrift(Detector):
    """Weights that should be equal on all ranks have parted.

    DistributedDataParallel keeps them equal only by averaging the gradients. Once they part, each rank trains
    a model of its own, on a fraction of the data. The server compares a small digest from each rank.

    Example:
        loss = model.module(x, y)               # which goes round the wrapper

    Fix: call the wrapper itself, put every trained layer inside it, and make the same update on every rank.

    Not reported: shards, and local SGD with no wrapper or with its own hook. Updates under `no_sync` are a
    note.
    """

    kinds = ("rank_drift",)

    def __init__(self, log: FindingLog) -> None:
        super().__init__(log)
        self._replica: Replica | None = None
        self._findings: dict[str, Finding] = {}

    def on_replica(self, replica: Replica) -> None:
        self._replica = replica

    def on_comparison(self, comparison: Comparison) -> None:
        replica, finding = self._replica, self._findings.get(comparison.name)
        if replica is None or not replica.is_wrapped or comparison.name not in ("weights", "outsiders"):
            return
        if finding is not None and comparison.is_equal and finding.level is not Level.NOTE:
            finding.level, finding.evidence["recovered"] = Level.NOTE, True
            finding.detail += " They have been made equal again since."
            self.log.update(finding, is_over=True)
        is_due = not comparison.is_equal and comparison.streak >= _PATIENCE
        if finding is None and is_due and (comparison.name == "weights" or comparison.equal_steps):
            self._findings[comparison.name] = self.log.add(
                _describe(comparison, replica), comparison.last_step
            )


def _describe(comparison: Comparison, replica: Replica) -> Finding:
    level, names = Level.WARNING, "The weights"
    cause = "Their gradients go through DistributedDataParallel, so something else differs between the ranks."
    advice = (
        "Look for a learning rate, a clipping, a skipped update or a write to the weights on only some ranks."
    )
    if comparison.name == "outsiders":
        names, cause = (
            listing(replica.outsiders),
            "They are outside DistributedDataParallel, and began equal.",
        )
        advice = "Put these parameters in the module before it is wrapped."
    elif replica.is_bypassed:
        cause = "The forward pass does not go through DistributedDataParallel, so no gradients are averaged."
        advice = "Call the wrapper itself, and not its .module or one of that module's methods."
    elif replica.is_unsynced:
        level, cause = Level.NOTE, "The last pass before each update runs under no_sync."
        advice = "Unless this is local SGD, leave no_sync for the last micro-batch."
    return Finding(
        "rank_drift",
        level,
        max(comparison.since_step - 1, 1),
        comparison.name,
        f"{names} differ between the ranks",
        cause,
        replica.stack,
        advice,
        {"a_rank_that_differs": comparison.rank, "equal_steps": comparison.equal_steps},
        {"where the model was wrapped": replica.wrapped_at},
    )
