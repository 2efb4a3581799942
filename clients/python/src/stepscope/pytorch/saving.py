"""Which steps are saved, and where: in the user's dump, and the first error's in the job's history."""

from __future__ import annotations

import contextlib
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from ..debugger.dump import Dump
from ..debugger.frames import Frame
from ..findings import Finding, Level
from ..history.folder import MOST_SAVING_RANKS
from ..monitor import Monitor
from ..stderr import warn
from ..transport import mailbox
from .explain.step import Step
from .reproduce.capture import Capture
from .reproduce.first_step import FirstStep
from .reproduce.record import Record
from .variables import Variables

_MOST_SAVES = 3  # in the history, where a later error replaces one that the job recovered from
_REPRODUCTION_SHARE = 3 / 4  # of the saved step's budget, at most
_REPRODUCIBLE = ("nan", "inf", "exception")


class Saving:
    def __init__(self, monitor: Monitor, dump: Dump | None) -> None:
        self._monitor, self._dump = monitor, dump
        self._evidence: Dump | None = None
        self._errors: list[Finding] = []  # that it was saved for
        self._saves_left = _MOST_SAVES
        self.raised_in: list[Frame] = []  # the frames of the exception that is ending the process
        self._first, self._first_number, self._turn = FirstStep(), 0, 0

    @property
    def is_possible(self) -> bool:
        return self._dump is not None or self._monitor.status.folder is not None

    def consider(self, step: Step, number: int, is_first: bool) -> None:
        """`is_first` is for the first of the step's stops."""
        monitor, dump = self._monitor, self._dump
        self._turn = 0 if is_first else self._turn + 1
        if self._first_number in (0, number) and monitor.status.folder is not None:
            self._first_number = number
            self._first.note(step.logged, step.context.model)
        # Each rank has a part of sharded weights, so one that an error has only spread to saves those too.
        is_shard = (
            bool(monitor.fresh_findings)
            and step.is_sharded
            and monitor.sender.world_size <= MOST_SAVING_RANKS
        )
        if monitor.has_new_error or (is_shard and monitor.has_error):
            monitor.has_new_error, began = False, time.perf_counter()
            self._keep_evidence(step, number)
            monitor.status.discount(time.perf_counter() - began)
        if dump is not None and (monitor.fresh_findings or (is_first and dump.is_due(number))):
            with self._writing_dump():
                self._save(step, dump, number)

    def close(self) -> None:
        if self._dump is not None and self._dump.has_begun:
            with self._writing_dump():
                self._dump.write_findings(self._monitor.findings)
        if self._evidence is not None and self._evidence.has_begun:
            with contextlib.suppress(OSError):  # those that it has will do
                self._evidence.write_findings(self._monitor.findings)

    def _save(self, step: Step, dump: Dump, number: int) -> None:
        """The replay that saves the tensors also shows the variables at the operator at fault."""
        variables = Variables(step, self._monitor)
        dump.on_node = variables.note_node
        step.save(dump, number, self._monitor.findings)
        dump.on_node = lambda _: None
        dump.write_frames(number, variables.describe(self.raised_in if step.is_alone else ()))

    def _keep_evidence(self, step: Step, number: int) -> None:
        monitor, sender, status = self._monitor, self._monitor.sender, self._monitor.status
        is_standing = any(error.level is Level.ERROR for error in self._errors)
        if status.folder is None or is_standing or not self._saves_left:
            return
        self._saves_left -= 1
        self._errors = [each for each in monitor.findings if each.level is Level.ERROR]
        fault = next((each for each in self._errors if not (each.secondhand or each.blamed)), None)
        status.folder.flush()
        if self._evidence is None:
            path = status.folder.claim_step(status.fields["group"] or f"{sender.process:x}", sender.rank)
            if path is None:
                return
            if fault is not None and not sender.hellos and not monitor.settings.history.job:
                status.folder.drop_old_steps()
            self._evidence = Dump(path, [], status.folder.step_budget, is_unasked=True)
        reproduction = self._evidence.folder / "reproduction" / f"rank_{sender.rank}"
        try:
            self._evidence.discard()
            shutil.rmtree(reproduction, ignore_errors=True)
            budget = status.folder.step_budget
            taken = self._keep_reproduction(
                reproduction, step, number, fault, int(budget * _REPRODUCTION_SHARE)
            )
            if fault is not None:
                self._evidence.budget = budget - taken
                self._save(step, self._evidence, number)
                status.fields["saved_step"] = number
        except OSError as error:
            status.folder.note_trouble(error)
            shutil.rmtree(reproduction, ignore_errors=True)
            with contextlib.suppress(OSError):
                self._evidence.discard()
        status.post()

    def _keep_reproduction(
        self, folder: Path, step: Step, number: int, fault: Finding | None, budget: int
    ) -> int:
        """The command is kept here too, where no client of a server can write another in its place."""
        monitor, fields = self._monitor, self._monitor.status.fields
        known = mailbox.shared(monitor.settings.mailbox, "command", lambda: fields)
        launch = {key: known.get(key) for key in ("command", "folder")}
        about = (
            {"kind": fault.kind, "name": fault.name, "type": fault.evidence.get("type", "")}
            if fault
            else None
        )
        place = monitor.sender.rank, monitor.sender.world_size
        record = Record(number, self._turn, *place, step.is_sharded, fields["began"], launch, about)
        if fault is not None and fault.kind not in _REPRODUCIBLE:
            record.obstacle = f"its error, {fault.kind}, does not show in one step"
        return Capture(step, self._first, record, budget).save(
            folder, monitor.settings.history.size / max(budget, 1)
        )

    @contextlib.contextmanager
    def _writing_dump(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            warn(f"cannot write the dump ({error}). No more steps will be saved.")
            self._dump = None
