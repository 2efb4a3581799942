"""Records a job's next steps with torch.profiler, when a person asks for that."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import gc
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.autograd import profiler_legacy
from torch.autograd.profiler import record_function
from torch.optim.optimizer import register_optimizer_step_post_hook

from ..findings import counted
from ..guard import Guard
from ..monitor import Monitor
from . import private
from .observe.patches import Arguments, Function, Keywords, Patches, seen

_WATCHING = "stepscope: watching"  # streams/profiler/vocabulary.c leaves it out of a step
# The profiler holds every event in memory. Past the first, the recording ends with the step.
_ENOUGH_SECONDS, _MOST_SECONDS = 15, 60
_HANDOVER_SECONDS = 10  # that another thread's profiler waits for ours to end

_started_by_job: weakref.WeakSet[object] = weakref.WeakSet()  # also while their schedules have them wait


@dataclasses.dataclass(frozen=True)
class Request:
    request: int
    steps: int
    first_step: int  # the same for all ranks; one that hears of it late begins when it can
    rank_count: int
    stacks: bool


@dataclasses.dataclass
class _Recording:
    request: Request
    profiler: torch.profiler.profile
    thread: int = dataclasses.field(default_factory=threading.get_ident)  # the only one that can end it
    has_ended: threading.Event = dataclasses.field(default_factory=threading.Event)
    mark: record_function | None = None  # of the step under way; None during the warm-up
    first_step: int = 0
    steps: int = 0
    began: float = 0.0
    reason_to_end: str = ""  # from another thread


def _begin_range(name: str) -> record_function:
    return seen(record_function(name).__enter__)  # type: ignore[no-any-return]


def _end_range(opened: record_function) -> None:
    opened.__exit__(None, None, None)


def _end_open_ranges() -> None:
    """A range that begins under one profiler and ends under the next writes to memory that the first freed.

    We start and stop wherever the job happens to be, and ending a range twice does nothing.
    """
    for item in gc.get_objects():
        if issubclass(type(item), record_function) and vars(item).get("record") is not None:
            if item.run_callbacks_on_exit:
                record_function.__exit__(item, None, None, None)


class Profiling:
    def __init__(self, monitor: Monitor) -> None:
        self.is_recording = False
        self._monitor = monitor
        self._asked: list[Request] = []  # the sending thread appends
        self._recording: _Recording | None = None
        self._ended_step = 0
        self._is_in_profiler = False  # whose calls are then not the job's
        monitor.reporter.handlers["profile"] = self._on_request

    def _on_request(self, fields: dict[str, Any]) -> None:
        request = Request(*(fields[each.name] for each in dataclasses.fields(Request)))
        self._tell(request, "waiting")
        self._asked.append(request)

    def _tell(self, request: Request, state: str, note: str = "", file: str = "") -> None:
        status = self._monitor.status
        if request.request >= status.fields.get("profile", {}).get("request", 0):
            told = {"request": request.request, "rank_count": request.rank_count, "state": state}
            status.fields["profile"] = {**told, "note": note, "file": file}
        if file:
            status.fields["has_traces"] = True
        status.post()

    # On the training thread

    def end_step(self, step: int) -> None:
        """Each optimizer's update calls it, and the first one of a step counts."""
        if step == self._ended_step or not (self._asked or self._recording):
            return
        self._ended_step, recording = step, self._recording
        self._monitor.reporter.stopwatch.forget_lap()  # or the profiler would make this rank a straggler
        if recording is None:
            if step + 2 >= self._asked[-1].first_step:
                request = self._asked[-1]
                del self._asked[: self._asked.index(request) + 1]
                self._warm_up(request)
        elif recording.thread == threading.get_ident():
            with self._using(recording):
                self._go_on(recording, step)

    def _warm_up(self, request: Request) -> None:
        folder = self._monitor.status.folder
        if _started_by_job or private.is_profiling():
            return self._tell(request, "failed", "the job is using a profiler of its own")
        if folder is None or folder.traces is None:
            return self._tell(
                request, "failed", "the job keeps no history on its machine, where the trace would go"
            )
        activities = {torch.profiler.ProfilerActivity.CPU} if not private.uses_accelerator() else None
        profiler = torch.profiler.profile(
            activities=activities, profile_memory=True, with_stack=request.stacks
        )
        recording = self._recording = _Recording(request, profiler)
        with self._using(recording):
            profiler.prepare_trace()
            self._tell(request, "recording")
        return None

    def _go_on(self, recording: _Recording, step: int) -> None:
        if recording.mark is None:
            _end_open_ranges()
            recording.profiler.start_trace()
            recording.profiler.add_metadata_json("stepscopeRecording", str(recording.request.request))
            self.is_recording, recording.first_step, recording.began = True, step + 1, time.monotonic()
        else:
            _end_range(recording.mark)
            recording.steps += 1
        if recording.steps == recording.request.steps:
            self._finish(recording, "")
        elif recording.reason_to_end or time.monotonic() - recording.began > _ENOUGH_SECONDS:
            self._finish(recording, recording.reason_to_end or f"it had lasted {_ENOUGH_SECONDS} seconds")
        else:
            recording.mark = _begin_range(f"ProfilerStep#{step + 1}")

    def _stop(self, recording: _Recording) -> None:
        if not self.is_recording:  # one that was only prepared cannot be stopped
            recording.profiler.start_trace()
        self._recording, self.is_recording = None, False
        try:
            recording.profiler.stop_trace()
            _end_open_ranges()
        finally:
            recording.has_ended.set()

    def _finish(self, recording: _Recording, reason: str) -> None:
        self._stop(recording)
        request, folder = recording.request, self._monitor.status.folder
        if not recording.steps:
            return self._tell(request, "failed", f"no whole step was recorded, because {reason}")
        assert folder is not None and folder.traces is not None
        file = folder.traces.add(
            recording.profiler.export_chrome_trace, recording.first_step, request.rank_count
        )
        note = reason and f"the recording ended after {counted(recording.steps, 'step')}, because {reason}"
        return self._tell(request, "done", note, file)

    @contextlib.contextmanager
    def _using(self, recording: _Recording) -> Iterator[None]:
        """Trouble with the profiler or the disk costs the recording, and the job is still watched."""
        self._is_in_profiler = True
        try:
            yield
        except Exception as error:
            if self._recording is recording:
                with contextlib.suppress(Exception):
                    self._stop(recording)
            self._recording, self.is_recording = None, False
            self._tell(recording.request, "failed", str(error))
        finally:
            self._is_in_profiler = False

    def end_early(self, reason: str) -> None:
        recording = self._recording
        if recording is None or self._is_in_profiler:
            return
        recording.reason_to_end = reason
        if recording.thread == threading.get_ident():
            with self._using(recording):
                self._finish(recording, reason)

    def note_call(self) -> None:
        """While it records. The job may never come to the end of its step, as when it turns to inference."""
        recording = self._recording
        if recording is not None and recording.reason_to_end:
            self.end_early(recording.reason_to_end)
        elif recording is not None and time.monotonic() - recording.began > _MOST_SECONDS:
            self.end_early(f"it had lasted {_MOST_SECONDS} seconds")

    def begin_watching(self) -> Callable[[], None]:
        """While it records: marks our own work, or a pause, until the result is called."""
        recording, began, opened = self._recording, time.monotonic(), _begin_range(_WATCHING)

        def end() -> None:
            _end_range(opened)
            if recording is not None:
                recording.began += time.monotonic() - max(began, recording.began)

        return end

    def stand_aside(self) -> None:
        """A process has room for one profiler."""
        recording = self._recording
        if recording is not None and not (self._is_in_profiler and recording.thread == threading.get_ident()):
            self.end_early("the job started a profiler of its own")
            recording.has_ended.wait(_HANDOVER_SECONDS)

    def before_fork(self) -> None:
        """A loader's worker would inherit this thread's profiler, and nothing there would ever stop it."""
        if self.is_recording and self._recording and self._recording.thread == threading.get_ident():
            self.end_early("the job forked a process")

    def close(self) -> None:
        self.end_early("the job ended")
        if self._asked:
            self._tell(self._asked[-1], "failed", "no whole step was recorded, because the job ended")

    def abandon(self) -> None:
        """When our hooks are removed. From another thread, it leaves one to do this at the next update."""
        recording = self._recording
        if recording is None:
            return

        def stop(*_: object) -> None:
            if self._recording is recording and recording.thread == threading.get_ident():
                with contextlib.suppress(Exception):
                    self._stop(recording)
                    self._tell(recording.request, "failed", "the job is no longer watched")

        stop()
        if self._recording is recording:
            register_optimizer_step_post_hook(stop)


def install(patches: Patches, current: Callable[[], Profiling]) -> None:
    """Hooks each way in which a job can start a profiler of its own."""

    def stand_aside(*_: object) -> None:
        current().stand_aside()

    def note_start(_: Function, args: Arguments, __: Keywords) -> None:
        _started_by_job.add(args[0])
        stand_aside()

    def note_stop(_: Function, args: Arguments, __: Keywords) -> None:
        _started_by_job.discard(args[0])

    patches.wrap(torch.profiler.profile, "start", note_start)
    patches.wrap(torch.profiler.profile, "stop", note_stop)
    patches.wrap(torch.autograd.profiler.profile, "_prepare_trace", stand_aside)
    for kind in (
        profiler_legacy.profile,
        torch.autograd.profiler.emit_nvtx,
        torch.autograd.profiler.emit_itt,
    ):
        patches.wrap(kind, "__enter__", stand_aside)
    os.register_at_fork(before=functools.partial(patches.run, lambda: current().before_fork()))
    patches.undo.callback(Guard().run, lambda: current().abandon())  # the watcher's guard is off by then
