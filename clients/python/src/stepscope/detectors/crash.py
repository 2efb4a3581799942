from __future__ import annotations

from ..findings import Finding, Level
from ..readings import Disconnection, WorkerDeath
from . import Detector


class Crash(Detector):
    """A signal, or the kernel's out-of-memory killer, ends a rank or a loader's worker.

    The finding has the rank, the signal, the last step, and the Python line if the process could still write
    it down. The first rank to fail is the cause, and the other ranks' broken connections become notes. A rank
    cannot tell of its own death, so that takes `stepscope run`.

    Example:
        batches.append(load_everything())       # until the kernel ends the process with SIGKILL

    Fix: for a segfault, check the extension that the line calls, and that it was built for this PyTorch. For
    memory, use fewer workers, or ask for more.

    Not reported: a scheduler's SIGTERM and the SIGKILL after it, or a process that its launcher ends.
    """

    kinds = ("crash",)

    def on_workerdeath(self, death: WorkerDeath) -> None:
        cause = "The out-of-memory killer" if death.is_out_of_memory else death.signal
        finding = Finding("crash", Level.ERROR, death.step, "worker", f"{cause} has ended a loader's worker")
        finding.stack = death.stack or death.raised_at
        finding.elsewhere = {"where the job learned of it": death.raised_at}
        finding.evidence = {"signal": death.signal, "out_of_memory": death.is_out_of_memory, "worker": True}
        finding.advice = "Run with num_workers=0, to meet the fault in the training process."
        if death.is_out_of_memory:
            finding.advice = "Use fewer workers or a smaller prefetch_factor, or give the job more memory."
        elif death.signal == "SIGBUS":
            finding.advice = "Workers pass batches through shared memory, so see whether /dev/shm is full."
        self.log.add(finding)

    def on_disconnection(self, it: Disconnection) -> None:
        headline = f"{it.name} is raised, since another rank has failed or has not come"
        finding = Finding("exception", Level.ERROR, it.step, it.name, headline, it.text, it.stack)
        finding.evidence, finding.secondhand = {"type": it.name}, True
        if (gone := it.departure) is not None:
            how = "gone without a word" if gone.is_lost else f"ended after step {gone.step}"
            finding.headline, finding.blamed = (
                f"{it.name} is raised, since rank {gone.rank} has {how}",
                [gone.rank],
            )
        if gone is not None and not gone.is_lost:
            finding.advice = "Give every rank the same number of batches and collectives, or use Join."
        self.log.add(finding)
