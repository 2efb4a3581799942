"""The job's side of the debugger: at a stop it obeys the server's commands, until one says to go on."""

from __future__ import annotations

import contextlib
import json
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from ..graph.arrays import Array
from ..places import Stack
from ..stderr import warn
from ..transport.channel import ServerError
from ..transport.sender import BRIEF_PATIENCE_SECONDS, PATIENCE_SECONDS, PENDING, Sender, metadata
from . import messages
from .conditions import Condition, Hit, Watchpoint
from .console import Console
from .graph_proto import Graph
from .messages import Exit, Run, TensorName, Unwatch, View
from .program import Program

_DESCRIBED_RANKS = 64  # the others send their variables only for a fault of their own


class ToldToExit(BaseException):
    pass


class Step(Protocol):
    """A step that has been computed, and whose update has not been applied."""

    def operators(self) -> Sequence[str]:
        """Their names, as they ran. This completes the graph, if it was a draft."""

    def output(self, operator: str, slot: int) -> Array | None: ...

    def stack(self, operator: str) -> Stack: ...

    def parameter(self, name: str, previous: bool) -> Array | None: ...

    def check(self, watchpoints: Sequence[Watchpoint], parameters_only: bool) -> list[Hit]: ...


class Halt(NamedTuple):
    """What a hit asks of the server. These are fields of Report in proto/stepscope.proto."""

    stop: bool = False
    alone: bool = False
    pause: bool = False
    terminate: bool = False


class Session:
    """Trouble with the server never leaves this class: the job then runs freely."""

    def __init__(
        self, sender: Sender, on_pause: Callable[[int], None], is_abandoned: Callable[[], bool]
    ) -> None:
        """`is_abandoned` says that whoever wanted the pause has gone."""
        self.graph = Graph()
        self.watchpoints: dict[int, Watchpoint] = {}
        self.has_paused = False  # ever
        self.program = Program()
        self.terminal = ""  # the mailbox of `stepscope run`, if a person may be at its prompt
        self._sender, self._on_pause, self._is_abandoned = sender, on_pause, is_abandoned
        self._graph_sent = self._hellos = 0
        self._by_node: Run | None = None  # the command to go on, if it was to the next node
        self._patience: float = PATIENCE_SECONDS
        self._warned_of: set[int] = set()  # watchpoints
        self._is_stepping = False  # someone is there, who needs no word of each pause

    def send_graph(self) -> None:
        if self._graph_sent != self.graph.revision:
            self._graph_sent = self.graph.revision
            self._sender.outbox.put_graph(self.graph.encode())

    def stop_before_first_step(self, step: Step) -> None:
        self._debug(lambda: self._obey(0, step, ""))

    def check(self, number: int, step: Step) -> list[Hit]:
        """Initialisation is checked before the first step, when nothing else is."""
        if self._sender.is_free:
            return []
        initial = number == 0
        due = [w for w in self.watchpoints.values() if (w.condition == Condition.INITIALIZATION) == initial]
        return step.check(due, parameters_only=initial) if due else []

    def stop(self, number: int, step: Step, hits: list[Hit], halt: Halt | None, only_if_hit: bool) -> None:
        """Returns when the job may go on: at once, unless someone wants it to stop."""
        sender = self._sender
        is_asked = not only_if_hit and (sender.is_stop_wanted or not sender.is_free)
        if halt or hits or is_asked:
            self._is_stepping = not (sender.is_free or halt or hits)
            self._patience = BRIEF_PATIENCE_SECONDS if halt and halt.terminate else PATIENCE_SECONDS
            self._debug(lambda: self._walk(number, step, hits, halt))
        sender.passed_step = number

    def _debug(self, converse: Callable[[], None]) -> None:
        sender = self._sender
        sender.is_free = False
        try:
            with sender.connection(self._patience):
                if self._hellos != sender.hellos:  # the server has the watchpoints, and sends them again
                    self._hellos, self._by_node, self.watchpoints = sender.hellos, None, {}
            converse()
        except ServerError:
            sender.is_free = True

    def _flush(self, **requests: object) -> None:
        self.send_graph()
        self._sender.flush(self._patience, **requests)

    def _send_hits(self, hits: Sequence[Hit]) -> None:
        if hits:
            self._flush()
            self._sender.call("SendWatchpointHits", map(messages.hit, hits))

    def _walk(self, number: int, step: Step, hits: list[Hit], halt: Halt | None) -> None:
        """Stops at the operators that are asked for, and at the step's end, each with the hits so far."""
        if halt:
            self._by_node = None  # a finding is shown with the whole step
            self._flush(**halt._asdict())
        ahead = deque(step.operators() if self._by_node else ())
        by_node: dict[str, list[Hit]] = {}
        for hit in hits:
            by_node.setdefault(hit.node, []).append(hit)
        while ahead and self._by_node:
            node = ahead.popleft()
            if self._by_node.node in ("", node) or node in by_node:
                self._send_hits(by_node.pop(node, []))
                self._obey(number, step, node)
                if self._sender.is_free or (self._by_node and not ahead and not by_node):
                    return
        self._send_hits([hit for hit in hits if hit.node in by_node])
        self._obey(number, step, "")

    def _keep_in_touch(self) -> None:
        self._sender.flush(self._patience, **({"resume": True} if self._is_abandoned() else {}))

    def _obey(self, number: int, step: Step, node: str) -> None:
        with contextlib.closing(Console(self.program, step, self._keep_in_touch)) as console:
            self._take_commands(number, step, node, console)

    def _get_ready(self, number: int, step: Step, console: Console) -> None:
        """The job is going to stay."""
        sender, self.has_paused = self._sender, True
        step.operators()
        if self.terminal:
            console.listen(self.terminal, sender.process)
        is_described = sender.rank < _DESCRIBED_RANKS or self.program.has_fault()
        described = json.dumps(self.program.describe_frames(step)) if is_described else None
        self._flush(
            stay={"step": number, "frames": described, "skip_obstacle": self.program.skip_obstacle(step)}
        )

    def _take_commands(self, number: int, step: Step, node: str, console: Console) -> None:
        sender, is_ready, is_news = self._sender, False, False
        place = metadata(sender.rank, number, node)

        def announce() -> None:
            """Not before the server has the call, since until then it refuses to let the job go on."""
            nonlocal is_news
            if is_news:
                is_news = False
                self._on_pause(number)

        def attend() -> None:
            announce()
            console.attend()

        while True:
            self.send_graph()
            with sender.connection(self._patience):
                sender.flush_graph(self._patience)
                draft = () if is_ready else [("stepscope-draft", "1")]
                reply = sender.call("WaitCMD", [place], self._patience, draft, attend)
                command = messages.command(reply)
                if isinstance(command, Run) and command.sets_free:
                    sender.passed_step, sender.is_free, sender.is_stop_wanted = number, True, False
            announce()
            if reply["status"] == PENDING:
                is_ready, is_news = True, not self._is_stepping
                self._get_ready(number, step, console)
            elif isinstance(command, Watchpoint):
                self.watchpoints[command.id] = command
                step.operators()  # so that it comes again with the nodes that a draft lacks
            elif isinstance(command, Unwatch):
                self.watchpoints.pop(command.id, None)
            elif isinstance(command, View):
                self._show(command, number, step)
            elif isinstance(command, Exit):
                raise ToldToExit
            elif isinstance(command, Run) and command.level == "recheck":
                self._send_hits(self.check(number, step))
            elif isinstance(command, Run):
                self._by_node = command if command.level == "node" else None
                self._warn_of_empty_watchpoints()
                if command.skips:
                    self.program.skip(step)
                return

    def _warn_of_empty_watchpoints(self) -> None:
        for watchpoint in self.watchpoints.values():
            if watchpoint.is_empty and watchpoint.id not in self._warned_of and not self._sender.rank:
                self._warned_of.add(watchpoint.id)
                warn(f"watchpoint {watchpoint.id} matches no node of this job so far, so it watches nothing.")

    def _show(self, view: View, number: int, step: Step) -> None:
        def find(name: TensorName) -> Array | None:
            if name.truncate:
                return step.parameter(name.node_name.rpartition("/")[2], name.iter == "prev")
            if number == 0 or name.iter == "prev" or not name.slot.isdecimal():
                return None
            return step.output(name.node_name, int(name.slot))

        arrays = map(find, view.tensors)
        if view.level == messages.BASE:
            self._sender.call("SendTensorBase", [messages.tensor_base(array) for array in arrays])
        elif view.level == messages.STATISTICS:
            self._sender.call("SendTensorStats", [messages.tensor_summary(array) for array in arrays])
        else:
            for name, array in zip(view.tensors, arrays):
                self._sender.call("SendTensors", messages.tensor_values(name, array))
