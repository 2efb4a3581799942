"""Tells a rollout from an evaluation or a teacher. Logging its many tiny calls would cost more than they do.

A rollout calls one model without a gradient, many times and in quick succession, between two backward passes.
Its tail is the torch calls without a gradient that follow the last of those, as to estimate advantages.
"""

from __future__ import annotations

import math
import time
import weakref
from collections import deque

from torch.nn import Module

from .call_log import OPTIONAL_ENTRIES

_FEWEST_CALLS = 8  # between two backward passes
_FIRST_CALLS = 256  # which are all logged
_SLOWEST_SECONDS = 0.002  # from one call to the next
_KNOWN_RUNS = 8


class Tail:
    def __init__(self) -> None:
        self.calls = 0
        self.unlogged = 0  # how many of its first calls: those that the log would have dropped by its end
        self._lengths: deque[int] = deque(maxlen=_KNOWN_RUNS)

    def end(self) -> None:
        self._lengths.append(self.calls)
        self.calls, self.unlogged = 0, min(self._lengths) - OPTIONAL_ENTRIES


class Run:
    """The calls of one model since the last backward pass, and what earlier runs were like."""

    def __init__(self) -> None:
        self.calls = self.total = 0
        self.lengths: deque[int] = deque(maxlen=_KNOWN_RUNS)
        self.unlogged = 0  # how many of its first calls
        self.called_at, self.least_gap = -math.inf, math.inf
        self.is_ruled_out = self.is_interrupted = False
        self.tail = Tail()

    def end(self) -> None:
        """The last call is always logged, and with it whatever the job then makes of the rollout."""
        self.lengths.append(self.calls)
        self.total, self.calls, self.is_interrupted = self.total + self.calls, 0, False
        is_rollout = self.total >= _FIRST_CALLS and self.least_gap < _SLOWEST_SECONDS
        self.unlogged = min(self.lengths) - 1 if is_rollout and min(self.lengths) >= _FEWEST_CALLS else 0


class Rollouts:
    def __init__(self) -> None:
        self._runs: weakref.WeakKeyDictionary[Module, Run] = weakref.WeakKeyDictionary()
        self._open: list[Run] = []
        self.tail: Tail | None = None  # under way
        self.has_any = False  # so the job makes its own data
        self.is_open = False  # a run is under way, and no other work has been noted since its last call

    @property
    def calls(self) -> int:
        """Since the last backward pass."""
        return sum(run.calls for run in self._open)

    def skips(self, module: Module, has_gradient: bool) -> Run | None:
        """Its run, if this call and the torch calls that follow it can go unlogged."""
        if self.tail is not None:
            self._end_tail()
        if has_gradient:
            return None
        run = self._runs.get(module) or self._runs.setdefault(module, Run())
        if not run.calls:
            self._open.append(run)
        run.calls, self.is_open = run.calls + 1, True
        run.is_ruled_out |= run.is_interrupted
        if run.unlogged and not run.is_ruled_out:
            if run.calls <= run.unlogged:
                return run
            self.tail = run.tail
        now = time.perf_counter()
        run.called_at, run.least_gap = now, min(run.least_gap, now - run.called_at)
        return None

    def _end_tail(self) -> None:
        tail, self.tail = self.tail, None
        if tail is not None:
            tail.end()

    def note_other_work(self) -> None:
        """A call has made a gradient or a score, or was of a model that its mode changes.

        A run that goes on after that needs watching.
        """
        self.is_open = False
        for run in self._open:
            run.is_interrupted = True

    def end(self, was_missed: bool) -> None:
        """At a backward pass. `was_missed` says that its forward pass was taken for a part of a rollout."""
        self._end_tail()
        self.is_open = False
        while self._open:
            run = self._open.pop()
            run.is_ruled_out |= was_missed
            run.end()
            self.has_any |= run.unlogged > 0 and not run.is_ruled_out
