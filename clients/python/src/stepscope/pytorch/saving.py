"""Which steps are saved, and where: in the user's dump, and the first error's in the job's history."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator

from ..debugger.dump import Dump
from ..findings import Finding, Level
from ..monitor import Monitor
from ..stderr import warn
from .explain.step import Step

_MOST_SAVES = 3  # in the history, where a later error replaces one that the job recovered from


class Saving:
    def __init__(self, monitor: Monitor, dump: Dump | None) -> None:
        self._monitor, self._dump = monitor, dump
        self._evidence: Dump | None = None
        self._errors: list[Finding] = []  # that it was saved for
        self._saves_left = _MOST_SAVES

    @property
    def is_possible(self) -> bool:
        return self._dump is not None or self._monitor.status.folder is not None

    def consider(self, step: Step, number: int, is_first: bool) -> None:
        """`is_first` is for the first of the step's stops."""
        monitor, dump = self._monitor, self._dump
        if monitor.has_new_error:
            monitor.has_new_error, began = False, time.perf_counter()
            self._keep_evidence(step, number)
            monitor.status.discount(time.perf_counter() - began)
        if dump is not None and (monitor.fresh_findings or (is_first and dump.is_due(number))):
            with self._writing_dump():
                step.save(dump, number, monitor.findings)

    def close(self) -> None:
        if self._dump is not None and self._dump.has_begun:
            with self._writing_dump():
                self._dump.write_findings(self._monitor.findings)
        if self._evidence is not None and self._evidence.has_begun:
            with contextlib.suppress(OSError):  # those that it has will do
                self._evidence.write_findings(self._monitor.findings)

    def _keep_evidence(self, step: Step, number: int) -> None:
        monitor, sender, status = self._monitor, self._monitor.sender, self._monitor.status
        is_standing = any(error.level is Level.ERROR for error in self._errors)
        if status.folder is None or is_standing or not self._saves_left:
            return
        self._saves_left -= 1
        self._errors = [each for each in monitor.findings if each.level is Level.ERROR]
        status.folder.flush()
        if self._evidence is None:
            path = status.folder.claim_step(status.fields["group"] or f"{sender.process:x}", sender.rank)
            if path is None:
                return
            if not sender.hellos and not monitor.settings.history.job:
                status.folder.drop_old_steps()
            self._evidence = Dump(path, [], status.folder.step_budget, is_unasked=True)
        try:
            self._evidence.discard()
            step.save(self._evidence, number, monitor.findings)
            status.fields["saved_step"] = number
        except OSError as error:
            status.folder.note_trouble(error)
            with contextlib.suppress(OSError):
                self._evidence.discard()
        status.post()

    @contextlib.contextmanager
    def _writing_dump(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            warn(f"cannot write the dump ({error}). No more steps will be saved.")
            self._dump = None
