from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..finding_log import FindingLog
from ..findings import Finding, Level, name_ranks, parse_ranks
from ..places import Stack, blamed_frame, short_path, source_line
from ..readings import Hang
from . import Detector

Group = Mapping[str, Any]
GRADIENTS = "the gradients' all-reduce"
_UNHEARD = {
    ("silent", "stopped"): "has been stopped by a signal",
    ("silent", "idle"): "does not answer: it is cut off, or blocked in native code",
    ("silent", None): "does not answer",
    ("lost", None): "has lost its connection",
    ("ended", None): "has ended",
    ("absent", None): "has not reported",
}


class StuckJob(Detector):
    """Ranks wait for each other in different collectives, or a rank or a loader makes no progress.

    A deadlock is an error, and is found within 15 seconds. A rank or a loader's worker that is blocked and
    does no work is a warning after 30 seconds, or after 20 usual steps if that is longer.

    Example:
        if rank == 0:
            dist.all_reduce(total)              # while the others go on to their next backward pass

    Fix: call the same collectives on every rank, in the same order. `stacks` at the prompt shows each rank.

    Not reported: a rank that validates, saves or compiles, however long it takes; a script that waits after
    its training loop; a debugger or a prompt.
    """

    kinds = ("hang",)

    def __init__(self, log: FindingLog) -> None:
        super().__init__(log)
        self._told: tuple[int, str, Finding] | None = None

    def on_hang(self, hang: Hang) -> None:
        _, cause, old = self._told if self._told and self._told[0] == hang.number else (0, "", None)
        if hang.cause is None:
            if old is not None:
                old.level = Level.NOTE if old.level is Level.NOTE else Level.WARNING
                old.detail += f"\nThe job went on after {hang.seconds:.0f} s."
                old.evidence["recovered"] = True
                self.log.update(old, is_over=True)
            return
        if any(group["culprit"] and group["seen_as"] == "busy" for group in hang.groups):
            return
        new = _describe_deadlock(hang) if hang.cause == "deadlock" else _describe_stall(hang)
        if old is not None and (cause, old.level) == (hang.cause, new.level):
            old.detail, old.evidence, old.blamed = new.detail, new.evidence, new.blamed
            self.log.update(old)
        else:
            self._told = (hang.number, hang.cause, self.log.add(new))


def _stack(frames: Sequence[Mapping[str, Any]] | None) -> Stack:
    return tuple((frame["file"], frame["line"]) for frame in frames or () if frame["file"][:1] != "<")


def _stack_of(group: Group) -> Stack:
    stack = group["stack"] or {}
    return _stack(stack.get("begun_at") or stack.get("frames"))


def _worker_of(group: Group) -> Mapping[str, Any] | None:
    workers = (group["stack"] or {}).get("workers")
    return workers[0] if workers else None


def _doing(group: Group) -> str:
    return str((group["stack"] or {}).get("doing") or "a collective")


def _place(stack: Stack) -> str:
    frame = blamed_frame(stack)
    return f"{short_path(frame[0])}:{frame[1]}" if frame else ""


def _describe_group(group: Group, shows_step: bool) -> str:
    stack, activity, worker = _stack_of(group), group["activity"], _worker_of(group)
    frame = blamed_frame(stack)
    if activity == "waiting":
        is_hidden = frame and "'" in _doing(group)  # it belongs to a wrapper, and is not on the user's line
        parts = [_doing(group), f"in {source_line(frame)}" if frame and is_hidden else "", _place(stack)]
    elif activity == "loading":
        stuck_at = worker and _place(_stack(worker["frames"]))
        whom = (
            f"worker {worker['worker']} is blocked {f'at {stuck_at}' if stuck_at else 'in native code'}"
            if worker
            else ""
        )
        parts = ["waits for a batch", _place(stack), whom]
    elif (activity, group["seen_as"]) in _UNHEARD:
        parts = [_UNHEARD[activity, group["seen_as"]], group["host"] and f"on {group['host']}"]
    else:
        parts = ["is blocked" if activity == "idle" else f"is {activity}", _place(stack)]
    return ", ".join(filter(None, [*parts, f"after step {group['step']}" * shows_step]))


def _finding(hang: Hang, odd: Group, level: Level, headline: str, remark: str, advice: str) -> Finding:
    groups = [odd, *(group for group in hang.groups if group is not odd)]
    steps = {group[key] for group in groups for key in ("step", "last_step")}
    width = max(len(name_ranks(group["ranks"])) for group in groups)
    rows = [
        f"  {name_ranks(group['ranks']):{width}}  {_describe_group(group, len(steps) > 1)}"
        for group in groups
    ]
    if hang.world_size == 1:
        rows = []
    if hang.group_count > len(groups):
        rows.append(f"  and {hang.group_count - len(groups)} more groups, which `stacks` shows")
    finding = Finding("hang", level, max(*steps, 1), "", headline, "\n".join([*rows, remark]), advice=advice)
    finding.blamed, worker = parse_ranks(odd["ranks"]), _worker_of(odd)
    others = {f"where {name_ranks(it['ranks'], 'waits', 'wait')}": _stack_of(it) for it in groups[1:]}
    if worker and worker["frames"]:
        finding.stack, others = (
            _stack(worker["frames"]),
            {"where the job waits for the batch": _stack_of(odd), **others},
        )
    else:
        finding.stack = _stack_of(odd) or next(filter(None, others.values()), ())
    frame = blamed_frame(finding.stack)
    finding.stack, finding.elsewhere = (frame,) if frame else (), others
    finding.evidence = {
        "cause": hang.cause,
        "seconds": round(hang.seconds, 1),
        "groups": [
            {
                **{key: group[key] for key in ("ranks", "activity", "step", "host")},
                "doing": (group["stack"] or {}).get("doing"),
                "place": _place(_stack_of(group)) or None,
            }
            for group in groups
        ],
    }
    return finding


def _describe_deadlock(hang: Hang) -> Finding:
    """Of groups of one size, the odd one is the one that has left the common path of a step."""
    culprits = [group for group in hang.groups if group["culprit"]]
    odd = min(culprits, key=lambda group: (group["count"], "'" in _doing(group)))
    place, headline = _place(_stack_of(odd)), "Ranks wait in different collectives"
    advice = "Call the same collectives on every rank, in the same order."
    if (
        not place
        or any(_place(_stack_of(it)) == place for it in culprits if it is not odd)
        or len(culprits) == 1
    ):
        remark = "Each waits for a call that another has not made: the groups, sizes or peers do not match."
        return _finding(hang, odd, Level.ERROR, headline, remark, advice)
    if any(_doing(group) == GRADIENTS for group in culprits):
        advice += (
            " If the ranks have unequal numbers of batches, or one skips a step, even them out or use Join."
        )
    remark = f"Only {name_ranks(odd['ranks'], 'reaches', 'reach')} {place}."
    return _finding(hang, odd, Level.ERROR, headline, remark, advice)


def _describe_stall(hang: Hang) -> Finding:
    odd = next((group for group in hang.groups if group["culprit"]), hang.groups[0])
    activity, lasted = odd["activity"], f"for {odd['seconds']:.0f} s"
    who = name_ranks(odd["ranks"], "is", "are").capitalize() if hang.world_size > 1 else "The job is"
    level, advice = (
        Level.WARNING,
        "See what that line waits for. `stacks` at the prompt shows the other threads.",
    )
    if hang.cause == "collective":
        headline, remark = (
            "A collective does not finish",
            f"Every rank has waited {lasted}, and no data flows.",
        )
        advice = "Check the network between the ranks, and their devices."
    elif activity == "loading":
        worker = _worker_of(odd)
        headline = "A loader's worker is blocked" if worker else "The loader is blocked"
        remark = f"No batch has come {lasted}, and nothing is at work on one."
        if worker:
            advice = (
                "See what that line waits for. A forked worker inherits the locks that other threads hold: "
                "create them in the worker, or use multiprocessing_context='spawn'."
            )
    elif activity == "idle":
        headline, remark = f"{who} blocked", f"It has done no work {lasted}."
    else:
        headline, remark = f"{who} missing from a collective", f"Nothing has been heard from there {lasted}."
        advice = "Check that machine and the network to it."
        if odd["seen_as"] == "stopped":
            advice = "Find what sent it SIGSTOP, such as a debugger. SIGCONT lets it go on."
        elif activity == "ended":
            advice = "Make every rank run the same steps, and the same collectives after them."
        elif activity == "silent" and odd["count"] == 1 and not odd["seen_as"]:
            level = Level.NOTE  # it may be at work in native code that holds the interpreter
    return _finding(hang, odd, level, headline, remark, advice)
