"""Divides the training thread's time among the phases of a step, by the host's clock alone."""

from __future__ import annotations

from threading import get_ident, get_native_id
from time import perf_counter

# In the order of Sample.timings in proto/stepscope.proto. Our own time is no part of a step.
PHASES = ("data", "forward", "backward", "update", "other", "wait", "device")
DATA, FORWARD, BACKWARD, UPDATE, OTHER, WAIT, DEVICE, OURS = range(len(PHASES) + 1)


class Stopwatch:
    def __init__(self) -> None:
        self.phase = OTHER
        self.moves = 0  # it grows for as long as the job gets anywhere
        self.thread, self.native_thread = get_ident(), get_native_id()
        self._spent, self._switched_at, self._has_lapped = [0.0] * (OURS + 1), perf_counter(), False

    def follow(self) -> None:
        """The calling thread is the one that trains."""
        if get_ident() != self.thread:
            self.thread, self.native_thread, self.phase = get_ident(), get_native_id(), OTHER

    def switch(self, phase: int) -> int:
        """Returns the phase that it ends. Other threads change nothing."""
        ended = self.phase
        self.moves += 1
        if get_ident() == self.thread:
            now = perf_counter()
            self._spent[ended] += now - self._switched_at
            self.phase, self._switched_at = phase, now
        return ended

    def enter(self, phase: int) -> int:
        """As `switch`, but whatever a replay of ours does stays ours."""
        return OURS if self.phase == OURS else self.switch(phase)

    def forget_lap(self) -> None:
        """The lap under way is no usual one."""
        self._has_lapped = False

    def lap(self) -> list[float] | None:
        """The seconds of each phase since the last lap. None for the first, which has no beginning."""
        self.switch(self.phase)
        spent, self._spent = self._spent[:OURS], [0.0] * (OURS + 1)
        had_lapped, self._has_lapped = self._has_lapped, True
        return spent if had_lapped else None
