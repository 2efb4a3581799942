"""A process's status: its steps, its findings and how it ended. It goes to `run` and to the history."""

from __future__ import annotations

import json
import math
import os
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from .findings import with_words_for_nonfinite
from .history import exits, setup
from .history.folder import Folder
from .history.launch import Launch
from .progress.stopwatch import PHASES
from .settings import Settings
from .stderr import warn
from .transport import mailbox
from .transport.sender import Sender

FORMAT_VERSION = 1
_HEARTBEAT_SECONDS = 30  # by which another machine tells a job that is quiet from one that is lost
_POSTS_PER_SECOND = 8  # of all ranks together, since they may share a file server
_MEMORY_SECONDS = 1
_TIME_CURVES = [f"time/{phase}" for phase in PHASES]


def _resident_bytes() -> float:
    try:
        return int(Path("/proc/self/statm").read_bytes().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    except OSError:  # the job has used up its descriptors
        return 0


class Status:
    def __init__(self, settings: Settings, sender: Sender, unchecked: dict[str, str]) -> None:
        policy = settings.policy
        self.fields: dict[str, Any] = {"fail_on": str(policy.fail_on), "notify": policy.notify or None}
        if "crash" in policy.levels:  # for `stepscope run`, which reports those
            self.fields["crash_level"] = str(policy.levels["crash"] or "off")
        self.steps = 0
        self.has_changed = False  # in a way that can wait a little
        self.is_supervised = bool(settings.mailbox)  # `stepscope run` is there to print the findings
        self.ending: BaseException | None = None  # that was raised since the last step, to end the process
        self.folder: Folder | None = None
        self.measure_device: Callable[[], Mapping[str, float]] = dict
        self._settings, self._sender, self._unchecked = settings, sender, unchecked
        self._posting = threading.RLock()
        self._posted: dict[str, Any] = {}
        self._posted_at = self._stepped_at = self._measured_at = 0.0
        self._gauges: dict[str, float] = {}
        self._has_told_trouble = False

    def begin(self, launch: Launch | None) -> None:
        place, sender = self._settings.history, self._sender
        self.fields.update(setup.describe_process(), rank=sender.rank, world_size=sender.world_size)
        group = f"{launch.number:x}" if launch else setup.name_group()
        self.fields.update(began=time.time(), group=group if sender.world_size > 1 else None)
        if place.size:
            if not place.job:
                self.fields.update(setup.describe_command(), name=self._settings.name)
            self.folder = Folder(place, sender.process, sender.world_size, launch.job if launch else "")
            self.fields["job"] = self.folder.job
            sender.job, sender.mirror = self.folder.job, self.folder if place.is_offered else None
        self.post()

    def post(self) -> bool:
        """Whether `stepscope run` will read it."""
        with self._posting:
            trouble = self.folder and self.folder.trouble
            self._posted = {**self.fields, "steps": self.steps, "session": self._sender.session}
            self._posted.update(unchecked=self._unchecked.copy(), history_trouble=trouble)
            self._posted_at, self.has_changed = time.monotonic(), False
            heading = {key: value for key, value in self._posted.items() if value not in (None, "")}
            lines = [
                {"version": FORMAT_VERSION, **with_words_for_nonfinite(heading)},
                *self._sender.outbox.findings,
            ]
            text = "".join(json.dumps(line, ensure_ascii=False, allow_nan=False) + "\n" for line in lines)
            content = text.encode(errors="replace")
            if self.folder is not None:
                self.folder.write_status(content)
            return self.is_supervised and mailbox.post(self._settings.mailbox, self._sender.process, content)

    def post_if_due(self) -> None:
        waited, posted = time.monotonic() - self._posted_at, self._posted
        has_changed = self.has_changed or posted["steps"] != self.steps
        pace = self._sender.world_size / _POSTS_PER_SECOND
        is_due = has_changed and waited > max(1, pace)
        is_new = posted["session"] != self._sender.session
        if (
            is_due
            or is_new
            or waited > max(_HEARTBEAT_SECONDS, min(pace, _HEARTBEAT_SECONDS * (1 + self._sender.rank)))
        ) and "ended" not in self.fields:
            self.post()

    def measure_memory(self) -> tuple[float, float]:
        """Of the host and of the device, in MiB, as they were at most a second ago."""
        now, gauges = time.perf_counter(), self._gauges
        if now - self._measured_at > _MEMORY_SECONDS:
            self._measured_at = now
            gauges.update(
                self.measure_device(), memory=(_resident_bytes() / 2**20) or gauges.get("memory", 0)
            )
        return gauges["memory"], gauges.get("device_memory", 0)

    def add_row(
        self, step: int, curves: Mapping[str, float], norms: Mapping[str, float], seconds: Sequence[float]
    ) -> None:
        """A step has a row for each optimizer, and the last one stands."""
        if self.folder is None:
            return
        now, gauges = time.perf_counter(), self._gauges
        for name, spent in zip(_TIME_CURVES, seconds):
            if spent or name in gauges:
                gauges[name] = int(spent * 1e6) / 1e6  # as round(), which is slow
        if step != self.steps:
            if self._stepped_at:
                gauges["step_time"] = now - self._stepped_at
            self._stepped_at = now
        self.ending = None  # the job has caught it
        self.fields["loss"] = curves.get("loss")
        total = {"grad_norm": math.hypot(*norms.values())} if norms else {}
        self.folder.add_row(step, {**total, **gauges, **curves}, norms)
        self.tell_trouble()

    def discount(self, seconds: float) -> None:
        """Time for which the job stood still on our account is no part of a step's."""
        self._stepped_at += seconds * bool(self._stepped_at)

    def tell_trouble(self) -> None:
        if self.folder is not None and self.folder.trouble and not self._has_told_trouble:
            self._has_told_trouble = True
            if not self.post():
                warn(f"{self.folder.trouble}. The job goes on.")

    def end(self) -> bool:
        """Whether `stepscope run` will read it."""
        self.fields["ended"] = time.time()
        self.fields.setdefault("status", exits.status_of(self.ending or exits.unheard_exception()))
        if self.folder is not None:
            self.folder.flush()
        is_heard = self.post()
        self.tell_trouble()
        if self.folder is not None:
            self.folder.close()
        return is_heard
