"""Works out what a process is doing while its training thread does not move on."""

from __future__ import annotations

import json
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import stacks
from .stacks import Call
from .stopwatch import DATA, OURS, PHASES, WAIT, Stopwatch
from .workload import Workload

_SAMPLE_SECONDS = 1
_LONGEST_GAP_SECONDS = 5  # a longer one means that we were stopped too, as by Ctrl-Z
_DEVICE_SECONDS = 3  # before which a thread that spins is not looked into, since long steps do that
_MAX_STACK_BYTES = 32768


class Wait(NamedTuple):
    """For other ranks."""

    doing: str
    collective: dict[str, int]  # as in proto/stepscope.proto
    begun: Sequence[dict[str, int]] = ()
    begun_at: Sequence[Call] = ()  # on a device, a collective holds up some later line
    is_on_device: bool = False  # where the host may spin while it waits


class Framework:
    """What only a framework's hooks can know."""

    def agree(self, proposal: str) -> str:
        """The proposal of whichever rank of the launch came first. It waits for none. Empty if it cannot."""
        return ""

    def count_calls(self) -> int:
        """It grows while the job computes, even outside any module."""
        return 0

    def has_device_collectives(self) -> bool:
        """Some have been begun, and have not finished."""
        return False

    def find_wait(self, calls: Sequence[Call], is_blocked: bool, is_in_wait: bool) -> Wait | None:
        return None

    def worker_stacks(self) -> list[dict[str, Any]]:
        """Of the workers that hold up the loader for which the thread waits."""
        return []

    def end_workers(self) -> None:
        pass


class Stalls:
    def __init__(self, stopwatch: Stopwatch) -> None:
        self.framework = Framework()
        self.at_step: Sequence[Call] = ()  # the stack of a recent one
        self.usual_step = 0.0  # seconds
        self.progress: dict[str, Any] = {}  # fields of Progress; empty while it moves
        self._stopwatch = stopwatch
        self._workload: Workload | None = None
        self._wait: Wait | None = None
        self._places: set[Call | None] = set()  # the user's lines at which it has stood
        self._moves, self._sampled_at = -1, 0.0
        self._still = self._idle = self._clock = 0.0  # the last leaves out the gaps

    @property
    def current(self) -> dict[str, Any]:
        return self.progress if self._count_moves() == self._moves else {}

    def _count_moves(self) -> int:
        return self._stopwatch.moves + self.framework.count_calls()

    def sample(self) -> None:
        """Call it often. It costs nothing while the job moves."""
        now = time.monotonic()
        if (moves := self._count_moves()) != self._moves:
            self._places.clear()
            self.progress, self._workload, self._wait = {}, None, None
            self._moves, self._sampled_at, self._still, self._idle = moves, now, 0.0, 0.0
        elif now - self._sampled_at >= _SAMPLE_SECONDS:
            seconds, self._sampled_at = min(now - self._sampled_at, _LONGEST_GAP_SECONDS), now
            self._workload = self._workload or Workload(self._stopwatch.native_thread)
            self._clock += seconds
            self._workload.sample(self._clock)
            self._still += seconds
            self._idle = min(self._workload.idle_seconds, self._still)
            self.progress = {**self._judge(self._workload), "still_seconds": self._still}

    def _judge(self, workload: Workload) -> dict[str, Any]:
        phase, is_blocked = self._stopwatch.phase, workload.is_thread_blocked
        is_overdue = self._still >= min(max(2 * self.usual_step, _DEVICE_SECONDS), 2 * _DEVICE_SECONDS)
        if phase == OURS or not (is_blocked or (is_overdue and self.framework.has_device_collectives())):
            self._wait = None
            return {"activity": "busy"}
        threads = stacks.of_threads()
        calls = threads.get(self._stopwatch.thread, [])
        before, wait = self._wait, self.framework.find_wait(calls, is_blocked, phase == WAIT)
        self._wait = wait
        place = next(filter(stacks.is_own, calls), None)
        if self._places and place not in self._places:  # slow progress, where a polling loop would come back
            self._still = self._idle = 0.0
        self._places.add(place)
        if stacks.awaits_person(calls):
            return {"activity": "paused"}
        about: dict[str, Any]
        if wait is not None:
            if before is not None and before.collective != wait.collective:
                self._still = self._idle = 0.0
            idle = self._still if wait.is_on_device else self._idle
            about = {"activity": "waiting", "waits_in": wait.collective, "begun": wait.begun}
            return {**about, "idle_seconds": idle, "stack": self._describe(threads)}
        if not self._idle:
            return {"activity": "busy"}
        is_in_loop = self._idle > _LONGEST_GAP_SECONDS and stacks.is_in_loop(calls, self.at_step)
        about = {"activity": "loading" if phase == DATA else "idle", "is_in_loop": is_in_loop}
        return {**about, "idle_seconds": self._idle, "stack": self._describe(threads)}

    def describe_stack(self) -> str:
        return self._describe(stacks.of_threads())

    def _describe(self, threads: dict[int, list[Call]]) -> str:
        phase, wait = self._stopwatch.phase, self._wait
        stack = {
            "phase": PHASES[phase] if phase != OURS else None,
            "doing": wait and wait.doing,
            "frames": stacks.describe(threads.get(self._stopwatch.thread, [])),
            "begun_at": stacks.describe(wait.begun_at) if wait else [],
            "workers": self.framework.worker_stacks() if phase == DATA else [],
            "threads": stacks.describe_others(threads, self._stopwatch.thread),
        }
        for part in ("threads", "begun_at", "workers", "frames"):
            if len(json.dumps(stack)) > _MAX_STACK_BYTES:
                stack[part] = []
        return json.dumps(stack, ensure_ascii=False).encode(errors="replace").decode()
