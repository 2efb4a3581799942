"""Watches one training process: readings go to the detectors, findings go out, and a hit is acted on."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import ClassVar

from . import detectors, private_server
from .debugger.conditions import Hit, describe_hit
from .debugger.session import Halt, Session, Step, ToldToExit
from .finding_log import FindingLog
from .findings import WATCHPOINT, Finding, Level, counted
from .guard import Guard
from .history import launch, setup
from .progress.faults import FaultFile
from .readings import End
from .reporter import Reporter
from .settings import Settings, is_at_terminal, is_in_notebook
from .status import Status
from .stderr import warn
from .transport import mailbox
from .transport.outbox import Sample
from .transport.sender import Sender, Server
from .voice import Voice

FOUND_STATUS = 3


class Terminated(SystemExit):
    """Raised in the training loop when the job is to end, for a hit or because a person said so."""


@cache
def _tell_page_once(url: str) -> None:
    warn(f"this job's page is {url}")


class Monitor:
    voice: ClassVar[Voice] = Voice()

    def __init__(self, settings: Settings, guard: Guard) -> None:
        self.settings, self._guard = settings, guard
        self.log = FindingLog(settings.policy, detectors.kinds())
        self.sender = Sender(settings.server, settings.name, settings.wait)
        self.session = Session(self.sender, self._announce_pause, self._has_lost_supervisor)
        self.session.terminal = settings.mailbox if settings.mailbox and is_at_terminal() else ""
        self.status = Status(settings, self.sender, self.log.unchecked)
        self.reporter = Reporter(self.sender, self.tell)
        self.reporter.handlers["exit"] = self._exit_while_stuck
        self.has_begun = self.is_closed = False
        self.may_pause = True  # for a hit
        self.fresh_findings: list[Finding] = []  # errors and warnings since the last stop
        self.has_new_error = False  # or a repeated one; whoever saves steps clears it
        self.is_last_step = False  # the job is to end at its next stop, with a hit or none
        self._panel = detectors.Panel(self.log)
        self._told: set[Finding] = set()
        self._hits: list[Finding] = []
        self._has_stopped = False
        self._beginning, self._publishing = threading.Lock(), threading.RLock()
        self._fault_file, self._timed_step = FaultFile(""), 0
        self._token_file: Path | None = None  # of a private server

    def begin(self, rank: int, world_size: int) -> None:
        """Only a rank or a process that trains does, so launchers and data loaders never connect."""
        with self._beginning:
            if self.has_begun:
                return
            self.has_begun, settings, sender = True, self.settings, self.sender
            sender.rank, sender.world_size = rank, world_size
            agree = self.reporter.stalls.framework.agree
            agreed = launch.agree_on(settings.name, settings.history, agree) if world_size > 1 else None
            if agreed is not None:
                sender.launch, sender.name = agreed.number, agreed.name
            if settings.needs_server:
                self._use_private_server(f"{sender.name} {sender.launch}" if world_size > 1 else "")
            self._fault_file = FaultFile(settings.mailbox)
            self.status.begin(agreed)
            sender.start(self._guard, self._attend)

    def _use_private_server(self, group: str) -> None:
        try:
            server = private_server.for_job(self.settings.history, self.settings.server.token, group)
        except private_server.StartError as error:
            return warn(f"cannot start a private server: {error}.")
        self.sender.server = Server(server.address, server.token, must_be_own=not server.token)
        if self.sender.rank == 0 and is_at_terminal():
            _tell_page_once(server.url)
        self._token_file = server.token_file

    def record(
        self, step: int, series: Mapping[str, float], norms: Mapping[str, float], more: Mapping[str, float]
    ) -> Sample:
        """The first two go to the flight recorder, and all to the history's curves."""
        seconds, memory = None, self.status.measure_memory()
        if step != self._timed_step:
            self._timed_step, seconds = step, self.reporter.end_step(step)
            self._fault_file.note_step(step)
        sample = self.sender.outbox.put_sample(step, (series, norms), (*seconds, *memory) if seconds else ())
        self.status.add_row(step, {**series, **more}, norms, seconds or ())
        return sample

    def _attend(self) -> None:
        """On the sending thread. A job that is stuck comes to no stop at which a hit could end it."""
        self.reporter.attend()
        is_hit = any(each.kind == "hang" and "recovered" not in each.evidence for each in self._hits)
        if is_hit and not self.sender.is_ending and self.action() == "exit":
            self.sender.is_ending = self.sender.is_urgent = True
        self.status.post_if_due()

    def _exit_while_stuck(self, instruction: Mapping[str, str]) -> None:
        if is_in_notebook():  # whose kernel is worth more than this cell
            return
        self.status.fields.update(ended_by=instruction["by"], status=FOUND_STATUS)
        if not self.status.end():
            warn(f"the job was stuck after step {self.status.steps}, and has been ended.")
        self.sender.leave_at_once()
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        self.reporter.stalls.framework.end_workers()
        os._exit(FOUND_STATUS)

    def tell(self, reading: object) -> None:
        self._panel.tell(reading)
        self.publish()

    def note_gap(self, reason: str) -> None:
        """Part of the job is not watched."""
        if "gap" not in self.status.fields:
            self.status.fields["gap"] = reason
            self.status.post()

    def action(self) -> str:
        """What a hit does now. One that "skip" has not mended by the stop ends the job."""
        on_hit = "exit" if self.settings.policy.on_hit == "skip" else self.settings.policy.on_hit
        if self.settings.mailbox and not self.status.is_supervised and not is_in_notebook():
            return "exit" if on_hit == "exit" else "continue"
        return on_hit or ("pause" if is_in_notebook() or is_at_terminal() else "continue")

    def excuse_hits(self) -> None:
        """Those for NaN and Inf, whose update has been dropped."""
        self._hits = [each for each in self._hits if each.kind not in ("nan", "inf")]

    # Findings

    def publish(self) -> None:
        if changed := self.log.take_changed():
            with self._publishing:
                self._publish(changed)

    def _publish(self, changed: list[Finding]) -> None:
        for finding in changed:
            self.sender.outbox.put_finding(finding.fields())
        self.has_new_error |= any(
            each.level is Level.ERROR and not (each.secondhand or each.blamed) for each in changed
        )
        fresh = [each for each in changed if each.level is not Level.NOTE and each not in self._told]
        if not fresh:
            self.status.has_changed |= bool(changed)
            return
        self._told.update(fresh)
        self.fresh_findings += fresh
        self._hits += [each for each in fresh if self.settings.policy.is_hit(each.kind, each.level)]
        if not self.status.post() or is_in_notebook():
            self._has_lost_supervisor()
            for finding in fresh:
                self.voice.finding(finding, self.sender)

    def _has_lost_supervisor(self) -> bool:
        """True once, when `stepscope run` turns out to have gone."""
        if not self.status.is_supervised or mailbox.is_attended(self.settings.mailbox):
            return False
        self.status.is_supervised = False
        warn("`stepscope run` has gone. The job trains on, and prints its findings itself.")
        return True

    # Stops

    def stop(self, number: int, step: Step, *, is_first: bool = True, alone: bool = False) -> None:
        """Returns when the job may go on, and raises Terminated if it may not.

        A step has a stop for each optimizer. `alone` is for an exception, which other ranks do not share.
        """
        self._tell_comparisons()
        self._count(number)
        if self.sender.is_stop_wanted or not self.sender.is_free:
            self._has_lost_supervisor()  # if it went before, then this stop is somebody else's, and holds
        ended_by, began = None, time.perf_counter()
        try:
            is_start, self._has_stopped = not self._has_stopped, True
            if is_start and not alone and (self.settings.wait or self.settings.has_watchpoints):
                self.session.stop_before_first_step(step)
            hits = [] if alone else self._check_watchpoints(number, step)
            halt = self._choose_halt(alone)
            ended_by = "hit" if halt and halt.terminate else None
            if ended_by and self.sender.world_size == 1:
                self.sender.is_ending = True
            else:
                self.session.stop(number, step, hits, halt, only_if_hit=alone or not is_first)
        except ToldToExit:
            self.sender.has_left, ended_by = True, ended_by or "person"
        except KeyboardInterrupt:
            self._start_afresh()
            raise
        self.voice.resumption(is_interrupted=False)
        self.status.discount(time.perf_counter() - began)
        if ended_by and not alone:
            self._terminate(number, ended_by)

    def _start_afresh(self) -> None:
        """A stop was interrupted. If the process lives on and meets the same fault, that is news again."""
        self.voice.resumption(is_interrupted=True)
        self._panel = detectors.Panel(self.log)
        for finding in self.log.findings:
            self.log.update(finding, is_over=True)

    def _tell_comparisons(self) -> None:
        while self.sender.comparisons:
            self.tell(self.sender.comparisons.popitem()[1])

    def _count(self, number: int) -> None:
        is_first_step, self.status.steps, self.fresh_findings = not self.status.steps, number, []
        self.session.send_graph()
        if is_first_step:
            self.status.fields.update(setup.describe_process())  # more libraries have been loaded by now
            self.status.post()
        while self.sender.troubles:
            self._has_lost_supervisor()
            warn(self.sender.troubles.popleft())

    def _check_watchpoints(self, number: int, step: Step) -> list[Hit]:
        """Those at which the job is to pause."""
        hits = self.session.check(number, step)
        if not hits:
            return []
        # Parameters are checked after the update, so one that was hit is more often a victim than a cause.
        first = next((hit for hit in hits if hit.node in hit.watchpoint.operators), hits[0])
        headline = f"Watchpoint {first.watchpoint.id} was hit by {first.node}:{first.slot}"
        finding = Finding(WATCHPOINT, Level.WARNING, number, first.node, headline, describe_hit(first))
        finding.stack, finding.evidence = step.stack(first.node), {"watchpoint": first.watchpoint.id}
        self.log.add(finding)
        self.publish()
        self._hits = [each for each in self._hits if each.kind != WATCHPOINT]
        # Whoever has had the job paused and set a watchpoint expects it to stop there.
        is_asked = self.session.has_paused and not self.settings.policy.on_hit
        action = "pause" if is_asked else self.action()
        if action == "exit":
            self._hits.append(finding)
        return hits if action == "pause" else []

    def _choose_halt(self, alone: bool) -> Halt | None:
        hits, self._hits = self._hits, []
        action = self.action() if hits else "continue"
        if self.is_last_step and action != "pause" and not alone:
            return Halt(stop=True, terminate=True)
        if action == "continue" or (alone and (action == "exit" or not self.may_pause)):
            return None
        # An error is only to be seen at its own step. A warning can wait for the other ranks.
        is_urgent = any(each.level is Level.ERROR for each in hits) or self.sender.world_size == 1
        return Halt(stop=is_urgent, alone=alone, pause=not is_urgent, terminate=action == "exit")

    def _announce_pause(self, number: int) -> None:
        if not self.status.is_supervised or is_in_notebook():
            last = next((each for each in reversed(self.log.findings) if each in self._told), None)
            is_hit = last is not None and self.log.was_seen_at(last, number)
            why = f"for {last.level}[{last.kind}]" if last and is_hit else "as was asked"
            self.voice.pause(f"at step {number}, {why}", self.sender, self._token_file)

    # Endings

    def _terminate(self, number: int, ended_by: str) -> None:
        self.status.fields.update(ended_by=ended_by, status=FOUND_STATUS)
        self.close()
        if not self.status.is_supervised or ended_by == "person":
            warn(f"the job was {'stopped' if ended_by == 'hit' else 'told to end'} at step {number}.")
        raise Terminated(FOUND_STATUS)

    def close(self) -> None:
        """Judges what is still in doubt, and says goodbye."""
        if self.is_closed or not self.has_begun:
            return
        try:
            if self._guard.is_on:
                self.sender.await_comparisons()
                self._tell_comparisons()
                self.tell(End())
                if absent := self.sender.absent_ranks:
                    advice = "give all machines the same STEPSCOPE_SERVER"
                    self.log.unchecked["hang"] = (
                        f"{counted(absent, 'rank')} never reached this server; {advice}"
                    )
        finally:
            self.is_closed = True
            is_heard = self.status.end()
            self.sender.close()
        for trouble in self.sender.troubles:
            warn(trouble)
        if self.sender.hellos and self.sender.outbox.dropped:
            lost = counted(self.sender.outbox.dropped, "step")
            warn(f"the server's curves lack {lost} from while it was away.")
        if self._told and not is_heard:
            folder = None if self.settings.history.job else self.status.folder
            self.voice.summary(
                self.log.summary(self.status.steps), folder.job if folder and not folder.trouble else ""
            )

    @property
    def has_error(self) -> bool:
        return any(finding.level is Level.ERROR for finding in self.log.findings)

    @property
    def findings(self) -> Sequence[Finding]:
        return tuple(self.log.findings)
