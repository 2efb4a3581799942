from __future__ import annotations

from ..finding_log import FindingLog
from ..findings import Finding, Level
from ..readings import Retention
from . import Detector


class MemoryGrowth(Detector):
    """A tensor that holds its autograd graph is kept at each step, for 50 steps in a row.

    The graph stays in memory with it, and so does every activation that no backward pass has freed. The job
    grows until it is killed.

    Example:
        total += loss                           # or losses.append(loss)

    Fix: keep `loss.item()` or `loss.detach()`.

    Not reported: a buffer of detached tensors, and a sum that lasts only until its backward pass.
    """

    kinds = ("memory_growth",)

    def __init__(self, log: FindingLog) -> None:
        super().__init__(log)
        self._finding: Finding | None = None
        self._last_step = 0

    def on_retention(self, retention: Retention) -> None:
        step, first = retention.step, self._finding
        if first is not None:  # others that began with it are likely kept by the same mistake
            if step <= self._last_step + 2 and len(first.elsewhere) < 3:
                first.elsewhere[f"where another is kept ({len(first.elsewhere) + 1})"] = (
                    retention.held_at or retention.stack
                )
                self.log.update(first)
            return
        keeper = f"`{retention.holder}` keeps" if retention.holder else "The job keeps"
        finding = Finding(
            "memory_growth",
            Level.WARNING,
            max(step - retention.steps, 1),
            retention.holder or "memory",
            f"{keeper} a tensor from every step, with its graph",
            f"The graphs of the last {retention.steps} steps are all still in memory.",
            retention.held_at or retention.stack,
            "Keep its item() or its detach(), and not the tensor itself.",
            {"steps": retention.steps},
            {"where the tensor is made": retention.stack} if retention.held_at else {},
        )
        if self.log.add(finding, step).number:
            self._finding, self._last_step = finding, step
