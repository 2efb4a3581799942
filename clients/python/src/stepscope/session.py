"""The job's side of the debugger: at each stop it reports what it found, and obeys until told to go on."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Protocol

from . import messages
from .arrays import Array
from .conditions import Condition, Hit, Watchpoint
from .connection import REPLY_SECONDS, Connection
from .findings import Finding
from .graph import Graph
from .link import Link, LinkError
from .messages import Exit, Run, TensorName, Unwatch, View
from .settings import Settings, warn

MAX_FINDINGS = 100
FOUND_STATUS = 3


class Terminated(SystemExit):
    """Raised in the training loop when the job is to end."""


class Step(Protocol):
    """A step that has been computed, and whose update has not been applied."""

    def operators(self) -> Sequence[str]:
        """Their names, as they ran. This completes the graph, if it was a draft."""

    def output(self, operator: str, slot: int) -> Array | None: ...

    def parameter(self, name: str, previous: bool) -> Array | None: ...

    def check(self, watchpoints: Sequence[Watchpoint], parameters_only: bool) -> list[Hit]: ...


class Session:
    """Trouble with the server never leaves this class: the job is warned once, and trains on."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.graph = Graph()
        self.connection = Connection(settings)
        self.watchpoints: dict[int, Watchpoint] = {}
        self.findings: list[Finding] = []
        self.was_stopped = False  # whether anyone stopped or inspected the latest step
        self._number = 0
        self._graph_sent = -1
        self._findings_sent = self._findings_seen = 0
        self._by_node: Run | None = None  # the command to go on, if it was to the next node

    def add_finding(self, finding: Finding) -> None:
        """It is sent at the next stop. One that repeats an earlier one is dropped."""
        known = any((old.kind, old.name) == (finding.kind, finding.name) for old in self.findings)
        if not known and len(self.findings) < MAX_FINDINGS:
            self.findings.append(finding)

    @property
    def news(self) -> Sequence[Finding]:
        return self.findings[self._findings_seen :]

    def stop(self, number: int, step: Step, *, only_if_hit: bool = False, alone: bool = False) -> None:
        """Returns when the job may go on. `alone` says that the other ranks may never get here."""
        first, self._number, self.was_stopped = self._number == 0, number, False
        link = self.connection.link or self._join(0 if first else number)
        news = self._announce(reported=link is not None)
        ends_itself = news and self.settings.on_hit == "exit" and not (self.settings.supervised and link)
        halt = news and self.settings.on_hit != "continue" and not ends_itself
        if link is not None:
            try:
                if first and not alone:
                    self._obey(link, 0, step, "")
                hits = self._check(number, step)
                self._by_node = None if halt else self._by_node  # a finding is shown with the whole step
                self._send_findings(link, halt, alone)
                if not ends_itself and (halt or hits or not only_if_hit):
                    self._walk(link, number, step, hits)
            except LinkError as error:
                self.connection.drop(link, error)
        if ends_itself:
            self.close()
            raise Terminated(FOUND_STATUS)

    def close(self) -> None:
        link = self.connection.link
        self._announce(reported=link is not None)
        try:
            if link is not None:
                self._send_findings(link, halt=False, alone=False)
        except LinkError:
            pass
        self.connection.close(messages.metadata(self.settings.rank, self._number, done=True))

    def _join(self, number: int) -> Link | None:
        self.watchpoints.clear()  # the server has them, and sends them again
        self._graph_sent, self._findings_sent, self._by_node = -1, 0, None
        return self.connection.open(number)

    def _announce(self, reported: bool) -> bool:
        news, self._findings_seen = self.news, len(self.findings)
        if not (reported and self.settings.supervised):
            for finding in news:
                warn(str(finding))
        return bool(news)

    def _send_graph(self, link: Link) -> None:
        if self._graph_sent != self.graph.revision:
            link.stream("SendGraph", messages.chunks(self.graph.encode()))
            self._graph_sent = self.graph.revision

    def _send_findings(self, link: Link, halt: bool, alone: bool) -> None:
        if self._findings_sent < len(self.findings):
            self._send_graph(link)
            self.connection.flush(link)
            report = messages.findings_report(self.findings[self._findings_sent :], halt, alone)
            link.report(report, REPLY_SECONDS)
            self._findings_sent = len(self.findings)

    def _send_hits(self, link: Link, hits: Sequence[Hit]) -> None:
        if hits:
            self._send_graph(link)
            link.stream("SendWatchpointHits", map(messages.hit, hits))

    def _check(self, number: int, step: Step) -> list[Hit]:
        """Initialisation is checked before the first step, when nothing else is."""
        initial = number == 0
        due = [w for w in self.watchpoints.values() if (w.condition == Condition.INITIALIZATION) == initial]
        return step.check(due, parameters_only=initial) if due else []

    def _walk(self, link: Link, number: int, step: Step, hits: list[Hit]) -> None:
        """Stops at the operators that are asked for, and at the step's end, each with the hits so far."""
        ahead = deque(step.operators() if self._by_node else ())
        by_node: dict[str, list[Hit]] = {}
        for hit in hits:
            by_node.setdefault(hit.node, []).append(hit)
        while ahead and self._by_node:
            node = ahead.popleft()
            if self._by_node.node in ("", node) or node in by_node:
                self._send_hits(link, by_node.pop(node, []))
                self._obey(link, number, step, node)
                if self._by_node and not ahead and not by_node:
                    return
        self._send_hits(link, [hit for hit in hits if hit.node in by_node])
        self._obey(link, number, step, "")

    def _obey(self, link: Link, number: int, step: Step, node: str) -> None:
        """Serves commands until one says to go on."""
        place = messages.metadata(self.settings.rank, number, node)
        announced = False
        while True:
            self._send_graph(link)
            reply = link.wait(place, draft=not announced)
            command = messages.command(reply)
            if reply.integer(1) == messages.PENDING:
                self.was_stopped = announced = True
                self.connection.flush(link)
                step.operators()
            elif isinstance(command, Watchpoint):
                self.watchpoints[command.id] = command
                if command.operators:
                    step.operators()  # so that it comes again with the nodes that a draft lacks
            elif isinstance(command, Unwatch):
                self.watchpoints.pop(command.id, None)
            elif isinstance(command, View):
                self.was_stopped = True
                self._show(link, command, number, step)
            elif isinstance(command, Exit):
                self.connection.close(None)
                raise Terminated(0 if self.settings.supervised else "stepscope: the job was terminated.")
            elif isinstance(command, Run) and command.level == "recheck":
                self._send_hits(link, self._check(number, step))
            elif isinstance(command, Run):
                self._by_node = command if command.level == "node" else None
                return

    def _show(self, link: Link, view: View, number: int, step: Step) -> None:
        def find(name: TensorName) -> Array | None:
            if name.truncate:
                return step.parameter(name.node.rpartition("/")[2], name.iteration == "prev")
            if number == 0 or name.iteration == "prev" or not name.slot.isdecimal():
                return None
            return step.output(name.node, int(name.slot))

        # Values are fetched here: gRPC runs an iterator on a thread of its own, where no framework is set up.
        arrays: Iterator[Array | None] = map(find, view.tensors)
        if view.level == messages.BASE:
            link.stream("SendTensorBase", [messages.tensor_base(array) for array in arrays])
        elif view.level == messages.STATISTICS:
            link.stream("SendTensorStats", [messages.tensor_summary(array) for array in arrays])
        else:
            for name, array in zip(view.tensors, arrays):
                link.stream("SendTensors", messages.tensor_values(name, array))
