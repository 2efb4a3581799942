"""Tells from /proc whether a process, or any that it has started, is doing work."""

from __future__ import annotations

import contextlib
import os
import time
from collections import deque
from pathlib import Path
from typing import NamedTuple

_BUSY_SHARE = 0.05  # of a core. Heartbeats and polling take less
_BUSY_BYTES_PER_SECOND = 16 << 10
_SAMPLES = 10  # over which it is judged, so that a logger's short burst does not count
_TICKS = os.sysconf("SC_CLK_TCK")


class Use(NamedTuple):
    seconds: float  # of the processor
    moved_bytes: int
    state: str  # D is a wait for a disk, and T a stop

    def is_busy_since(self, earlier: Use, seconds: float) -> bool:
        return (
            self.state == "D"
            or self.seconds - earlier.seconds > _BUSY_SHARE * max(seconds, 1)
            or self.moved_bytes - earlier.moved_bytes > _BUSY_BYTES_PER_SECOND * max(seconds, 1)
        )


def _stat(entry: str) -> list[str]:
    """From the third field on, since the second may hold anything."""
    return Path("/proc", entry, "stat").read_bytes().rpartition(b")")[2].decode().split()


def use_of(entry: str) -> Use | None:
    """Of a process, with its children that have ended, or of one `task/`. None if it has gone."""
    try:
        stat, counts = _stat(entry), {}
        with contextlib.suppress(OSError):  # not every kernel counts them
            counts = dict(line.split(": ") for line in Path("/proc", entry, "io").read_text().splitlines())
        ticks = sum(map(int, stat[11 : 13 if "task/" in entry else 15]))
        return Use(ticks / _TICKS, int(counts.get("wchar", 0)) + int(counts.get("read_bytes", 0)), stat[0])
    except (OSError, IndexError):
        return None


def _descendants() -> list[str]:
    children: dict[str, list[str]] = {}
    with contextlib.suppress(OSError):
        for entry in filter(str.isdecimal, os.listdir("/proc")):
            with contextlib.suppress(OSError, IndexError):
                children.setdefault(_stat(entry)[1], []).append(entry)
    found = children.pop(str(os.getpid()), [])
    for entry in found:
        found += children.pop(entry, [])
    return found


def count_oom_kills() -> int:
    """On this machine, since it started."""
    with contextlib.suppress(OSError):
        return int(dict(map(str.split, Path("/proc/vmstat").read_text().splitlines())).get("oom_kill", 0))
    return 0


class Workload:
    """Over one stretch in which the training thread does not move. Sample it once a second."""

    def __init__(self, native_thread: int) -> None:
        self.is_thread_blocked = False
        self.idle_seconds = 0.0
        self._thread = f"self/task/{native_thread}"
        self._samples: deque[tuple[float, dict[str, Use | None]]] = deque(maxlen=_SAMPLES)
        self._family: list[str] = []
        self._taken = 0

    def sample(self, now: float) -> None:
        thread, own = use_of(self._thread), use_of("self")
        last = self._samples[-1] if self._samples else None
        before = last and last[1]["thread"]
        self.is_thread_blocked = bool(
            last and thread and before and not thread.is_busy_since(before, now - last[0])
        )
        if self.is_thread_blocked and self._taken % _SAMPLES == 0:
            self._family = _descendants()
        self._taken += self.is_thread_blocked
        uses = {entry: use_of(entry) for entry in self._family}
        uses.update(thread=thread, own=own and own._replace(seconds=own.seconds - time.thread_time()))
        self._samples.append((now, uses))
        if last and self.is_thread_blocked and not any(map(self._is_busy, uses)):
            self.idle_seconds = max(self.idle_seconds + now - last[0], now - self._samples[0][0])
        else:
            self.idle_seconds = 0.0

    def _is_busy(self, entry: str) -> bool:
        known = [(at, use) for at, uses in self._samples if (use := uses.get(entry))]
        return len(known) > 1 and known[-1][1].is_busy_since(known[0][1], known[-1][0] - known[0][0])
