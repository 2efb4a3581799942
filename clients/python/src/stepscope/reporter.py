"""Tells the server what this rank is doing, and acts on the server's instructions."""

from __future__ import annotations

import os
import statistics
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from .places import Stack, blamed_frame
from .progress import stacks
from .progress.stalls import Stalls
from .progress.stopwatch import PHASES, Stopwatch
from .progress.workload import use_of
from .readings import Hang, Lag, Pace
from .transport.sender import Sender

_WINDOW_STEPS = 10
_LOOK_SECONDS, _LOOKS = 1, 50  # at a silent neighbour, or at our own slow phase


def _is_our_kind(pid: int) -> bool:
    """In another container, the same number is some other process."""
    try:
        return Path(f"/proc/{pid}/exe").samefile("/proc/self/exe")
    except OSError:
        return False


def _look_at_neighbour(group: dict[str, Any]) -> str | None:
    """Why it is silent: it is "stopped", "busy" in native code, or "idle". None if it cannot be seen."""
    if group["host"] != os.uname().nodename or not _is_our_kind(group["pid"]):
        return None
    before = use_of(str(group["pid"]))
    time.sleep(_LOOK_SECONDS)
    after = use_of(str(group["pid"]))
    if before is None or after is None:
        return None
    return (
        "stopped" if after.state in "Tt" else "busy" if after.is_busy_since(before, _LOOK_SECONDS) else "idle"
    )


class Reporter:
    def __init__(self, sender: Sender, tell: Callable[[object], None]) -> None:
        self.stopwatch = Stopwatch()
        self.stalls = Stalls(self.stopwatch)
        self.loader_at: Stack = ()  # where the one that is trained on was made
        self.phase_of_job = 0  # steps of different ones are not compared
        # By the instruction's name. Each runs on the sending thread, and gets the instruction's JSON.
        self.handlers: dict[str, Callable[[Any], None]] = {
            "stack": self._on_stack,
            "hang": self._on_hang,
            "straggler": self._on_straggler,
        }
        self._sender, self._tell = sender, tell
        self._window: list[Sequence[float]] = []
        self._looked_at = 0.0
        self._asked_stack, self._hellos = "", 0
        sender.describe_progress = self._describe

    # On the training thread

    def end_step(self, step: int) -> Sequence[float] | None:
        """The seconds of each phase since the step before."""
        self.stopwatch.follow()
        seconds = self.stopwatch.lap()
        if time.monotonic() - self._looked_at > _LOOK_SECONDS:
            self._looked_at, self.stalls.at_step = time.monotonic(), stacks.calls_from(sys._getframe())
        if seconds is None:
            return None
        self._window.append(seconds)
        if len(self._window) == _WINDOW_STEPS:
            window, self._window = self._window, []
            self.stalls.usual_step = statistics.median(map(sum, window))
            phases = dict(zip(PHASES, map(statistics.median, zip(*window))))
            self._tell(
                Pace(step, _WINDOW_STEPS, self.stalls.usual_step, phases, self.phase_of_job, self.loader_at)
            )
        elif not self.stalls.usual_step or step <= _WINDOW_STEPS:
            self.stalls.usual_step = min(map(sum, self._window))
        return seconds

    # On the sending thread

    def attend(self) -> None:
        self.stalls.sample()
        while self._sender.instructions:
            name, content = self._sender.instructions.popleft()
            if name in self.handlers:
                self.handlers[name](content)

    def _describe(self) -> dict[str, Any]:
        progress, stack, self._asked_stack = self.stalls.current, self._asked_stack, ""
        if self._sender.is_paused:
            progress = {"activity": "paused"}
        if progress or stack:
            progress = {"stack": stack or None, **progress, "usual_step_seconds": self.stalls.usual_step}
        if self._hellos != self._sender.hellos:
            self._hellos = self._sender.hellos
            progress = {**progress, "host": os.uname().nodename, "pid": os.getpid()}
        return progress

    def _on_stack(self, _: object) -> None:
        self._asked_stack, self._sender.is_urgent = self.stalls.describe_stack(), True

    def _on_hang(self, verdict: dict[str, Any]) -> None:
        for group in verdict["groups"]:
            group["seen_as"] = _look_at_neighbour(group) if group["activity"] == "silent" else None
        parts = (verdict[key] for key in ("number", "cause", "seconds", "groups", "group_count"))
        self._tell(Hang(*parts, self._sender.world_size))  # type: ignore[call-arg]

    def _on_straggler(self, verdict: dict[str, Any]) -> None:
        own, usual = verdict["own"], verdict["usual"]
        phase = max(PHASES[: PHASES.index("wait")], key=lambda name: own[name] - usual[name])
        stack = self._find_usual_line(PHASES.index(phase))
        self._tell(Lag(verdict["since_step"], verdict["step"], verdict["ranks"], phase, own, usual, stack))

    def _find_usual_line(self, phase: int) -> Stack:
        seen: list[Stack] = []
        for _ in range(_LOOKS):
            calls = stacks.of_threads().get(self.stopwatch.thread, [])
            if self.stopwatch.phase == phase and (frame := blamed_frame(stacks.as_stack(calls))):
                seen.append((frame,))
            if len(seen) == _LOOKS // 5 or self._sender.is_closing.wait(_LOOK_SECONDS / _LOOKS):
                break
        return Counter(seen).most_common(1)[0][0] if seen else ()
