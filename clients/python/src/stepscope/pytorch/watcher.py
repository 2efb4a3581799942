"""Puts the hooks, the loop and the monitor together, and sees them through forks and the process's end."""

from __future__ import annotations

import contextlib
import gc
import os
import sys
import threading
from collections.abc import Callable, Sequence

from torch.optim import Optimizer

from ..debugger.dump import Dump
from ..findings import Finding
from ..guard import Guard, is_from_signal_handler
from ..history import exits
from ..monitor import FOUND_STATUS, Monitor, Terminated
from ..settings import Settings
from ..stderr import warn
from . import devices
from .endings import Fatal
from .explain import ranks
from .loop import Loop
from .model import Model
from .observe import deaths, process
from .observe.call_logger import current
from .observe.collectives import is_distributed
from .observe.habits import Habits
from .observe.hooks import Hooks
from .observe.patches import Patches
from .observe.waits import Waits
from .reproduce.staging import Staging

_MOST_TRIES = 64


def _insistent(part: Callable[..., None]) -> Callable[..., None]:
    """For the process's end, when a loader's handler raises again for each further worker that dies."""

    def insist(*args: object) -> None:
        for _ in range(_MOST_TRIES):
            try:
                return part(*args)
            except Exception as error:
                if not is_from_signal_handler(error):
                    raise

    return insist


class Watcher:
    def __init__(self, settings: Settings, dump: Dump | None) -> None:
        self.guard = Guard(self._warn, self._note_gap, self._excuse_rank, self._let_go, self._close_monitor)
        self.patches = Patches(self.guard)
        self._settings, self._dump, self._model = settings, dump, Model()
        self._habits = Habits(self._model)
        self._waits = Waits(self.patches, settings.mailbox, self._after_grouping)
        self._earlier: list[Finding] = []
        self._staging = Staging(settings.reproduce, self._model) if settings.reproduce else None
        self._hooks = Hooks(self.patches, self._model, self._new_loop())
        if self._staging is not None:
            self._hooks.make_logger = self._staging.make_logger
        self._fatal: Fatal | None = None  # the exception on account of which the job has called sys.exit
        self._owes_status = False

    def start(self, is_late: bool) -> None:
        for item in gc.get_objects() if is_late else ():
            if issubclass(type(item), Optimizer) and "param_groups" in vars(item):
                self._hooks.loop.add_optimizer(item, ())
        self._hooks.install()
        process.install(
            self.patches,
            _insistent(self.note_ending),
            self._note_exit,
            self._after_fork,
            _insistent(self._at_end),
        )
        if self._settings.mailbox:
            deaths.watch_children(self.patches, self._settings.mailbox)
        self._after_grouping()

    @property
    def findings(self) -> Sequence[Finding]:
        return (*self._earlier, *self._hooks.loop.monitor.findings)

    def _new_loop(self) -> Loop:
        monitor = Monitor(self._settings, self.guard)
        loop = Loop(
            monitor,
            self._model,
            self._habits,
            self._waits,
            self._dump and self._dump.afresh(),
            self._after_termination,
        )
        if self._staging is not None:
            self._staging.follow(loop)
        return loop

    def _after_grouping(self) -> None:
        """A rank is watched from the moment that it has peers, since it may hang before its first step."""
        monitor, place = self._hooks.loop.monitor, ranks.place()
        if not is_distributed() or place[1] == 1:
            return
        if (
            monitor.has_begun
            and not monitor.status.steps
            and (monitor.sender.rank, monitor.sender.world_size) != place
        ):
            monitor.close()
            self._hooks.loop = self._new_loop()
        self._hooks.loop.stopwatch.follow()
        self._hooks.loop.begin()

    def _after_termination(self) -> None:
        """A notebook lives on, and its next cell may train again."""
        self._earlier += self._hooks.loop.monitor.findings
        self._hooks.loop = self._new_loop()
        self._owes_status |= threading.current_thread() is not threading.main_thread()

    def _after_fork(self) -> None:
        """If the child trains, as a sweep's trial does, it is watched in its own right."""
        self._hooks.loop.monitor.sender.leave_to_parent()
        self._earlier, self._fatal, self._owes_status = [], None, False
        self._hooks.loop = self._new_loop()

    # Endings

    def report_exception(self, error: BaseException) -> None:
        """Only one that ends the process is a fault: one that the job catches may be its way of probing."""
        if isinstance(error, Exception) and (fatal := self._describe(error)):
            self._report(fatal)

    def _describe(self, error: Exception) -> Fatal | None:
        logger = current.logger
        self._hooks.loop.program.note_exception(error)
        if logger is None:
            return None
        return Fatal(logger.describe(error), deaths.worker_signal(error), deaths.is_disconnection(error))

    def note_ending(self, error: BaseException) -> None:
        self._hooks.loop.monitor.status.fields.setdefault("status", exits.status_of(error))
        self.report_exception(error)

    def _note_exit(self, request: SystemExit, error: BaseException | None) -> None:
        """Launchers catch the exception, print it, and exit with a failure."""
        self._hooks.loop.monitor.status.ending = request
        if request.code and isinstance(error, Exception):
            self._fatal = self._describe(error)

    def _report(self, fatal: Fatal) -> None:
        loop = self._hooks.loop
        with contextlib.suppress(Terminated):
            self._hooks.muted(loop.after_exception, fatal)
        loop.program.forget_exception()

    def close(self) -> None:
        if self._fatal is not None and not self._hooks.loop.has_failed:
            self._report(self._fatal)
        self._hooks.muted(self._hooks.loop.close)

    def end_job(self, error: BaseException | None) -> None:
        """At the end of a notebook's cell. A job that trains on in another thread is left alone."""
        loop = self._hooks.loop
        if not loop.monitor.has_begun or loop.stopwatch.thread != threading.get_ident():
            return
        loop.monitor.may_pause = False
        loop.monitor.status.fields.setdefault("status", exits.status_of(error))
        if error is not None:
            self.report_exception(error)
        self._hooks.muted(loop.close)
        if self._hooks.loop is loop:
            self._after_termination()

    def _at_end(self) -> None:
        if (error := exits.unheard_exception()) and not self._hooks.loop.has_failed:
            self.report_exception(error)
        self.close()
        if self._owes_status and self._settings.mailbox:  # Terminated ended a thread, which sets no status
            for stream in (sys.stdout, sys.stderr):
                with contextlib.suppress(Exception):
                    stream.flush()
            os._exit(FOUND_STATUS)

    def remove_hooks(self) -> None:
        self.guard.is_on = False
        self.patches.remove()
        self._hooks.release()

    # After an error of ours

    def _warn(self, reason: str) -> None:
        error = sys.exc_info()[1]
        if error is not None and devices.is_broken(devices.text_of(error)):
            self._hooks.loop.after_broken_device(error)
        else:
            warn(f"{reason}. The job trains on, unwatched.")

    def _note_gap(self, reason: str) -> None:
        if not self._hooks.loop.has_failed:
            self._hooks.loop.monitor.note_gap(reason)

    def _excuse_rank(self, _: str) -> None:
        self._hooks.loop.context.shards.excuse()

    def _let_go(self, _: str) -> None:
        self.remove_hooks()

    def _close_monitor(self, _: str) -> None:
        self._hooks.loop.monitor.close()
