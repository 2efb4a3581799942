"""A step as the debugger sees it. Nothing is traced until somebody asks."""

from __future__ import annotations

import contextlib
import dataclasses
import math
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from ...debugger import conditions
from ...debugger.conditions import Condition, Hit, Subject, Verdict, Watchpoint
from ...debugger.dump import Dump
from ...debugger.graph_proto import Graph
from ...debugger.recorder import Recorder
from ...findings import Finding
from ...graph.arrays import Array
from ...graph.nodes import GRADIENT, INPUT, PARAMETER, Node, Trace, Value, gradient_name
from ...places import Stack
from ...stderr import warn
from .. import devices
from ..model import Model, Weight
from ..observe.call_log import LoggedCalls
from ..roster import Roster
from ..tensors import local, shape_of, size_of, to_array, type_name
from .copies import Copies
from .figures import Figures
from .inputs import InputNames
from .operators import Names
from .ranks import Shards, place
from .replay import Meeting, Replay
from .screen import Screening
from .tracer import Observer

KEPT_BYTES = 256 << 20  # of values from one replay, on the host


@dataclass
class Context:
    """What lasts from step to step."""

    graph: Graph
    model: Model
    names: Names = field(default_factory=Names)
    shards: Shards = field(default_factory=Shards)
    recorder: Recorder = field(default_factory=Recorder)
    screening: Screening = field(default_factory=Screening)
    previous: Copies = field(default_factory=Copies)
    is_draft: bool = True  # the graph has only the parameters and their gradients
    has_warned: bool = False
    shortages: int = 0  # of memory in replays, after each of which they keep more on the disk


def _bare_node(name: str, op: str, tensor: Tensor, inputs: Iterable[Node] = ()) -> Node:
    node = Node(name, op)
    node.outputs = [Value(node, type_name(tensor), shape_of(tensor), 0.0, 0.0)]
    node.inputs = [each.outputs[0] for each in inputs]
    return node


def _once_each(observe: Observer) -> Observer:
    """A replay that is tried again meets the same values again."""
    seen: set[tuple[str, int]] = set()

    def observe_new(node: Node, slot: int, tensor: Tensor) -> None:
        if (node.name, slot) not in seen:
            observe(node, slot, tensor)
            seen.add((node.name, slot))

    return observe_new


class Step:
    def __init__(
        self,
        context: Context,
        logged: LoggedCalls,
        roster: Roster,
        weights: dict[Weight, Tensor],
        label: str,
        spread: int,
    ) -> None:
        """`label` tells this backward pass from every other, and is the same on all ranks. `spread` is the
        number of ranks over which PyTorch has sharded the weights, or 0."""
        self.context, self.logged, self.roster, self.weights = context, logged, roster, weights
        self.root, self.scale = 0.0, 1.0  # what the backward pass began from, and the loss scale in it
        self.is_alone = False  # the other ranks are elsewhere
        self.is_interrupting = False  # the next step's forward pass may have begun
        self.watches_calls = False  # a replay is to name the call that raises
        self._label, self._spread = label, spread
        self._trace: Trace | None = None
        self._values: dict[tuple[str, int], Array] = {}
        self._replays = 0
        self._input_names: InputNames | None = None
        self._is_screened = False  # the next step is to be

    @property
    def has_peers(self) -> bool:
        return place()[1] > 1

    @property
    def is_sharded(self) -> bool:
        return self._spread > 0 or self._is_hollow

    @property
    def _is_hollow(self) -> bool:
        """Another library has taken the weights away, and brings them back for each call."""
        return (
            not self._spread
            and not any(t.numel() for t in self.weights.values() if t.requires_grad)
            and bool(self.weights)
        )

    def _obstacle(self) -> str:
        if not self.logged.entries:
            return "its forward pass was not recorded"
        if self.is_sharded and (self.is_alone or self._spread != place()[1]):
            return "its weights are sharded"
        if self.is_interrupting and (self.is_sharded or self.has_peers):
            return "the ranks have gone on to the next step"
        return ""

    def replay(self, observe: Observer | None = None) -> Trace:
        context = self.context
        trace = Trace(failure=self._obstacle())
        if not trace.failure:
            trace = self._replay_in_room(observe and _once_each(observe))
        if trace.failure and not self.is_alone:
            trace.doubt = f"The step could not be run again to its end: {trace.failure}."
            if not context.has_warned:
                context.has_warned = True
                warn(f"cannot trace all of the step ({trace.failure}). Its gradients are still checked.")
        return trace

    def _replay_in_room(self, observe: Observer | None) -> Trace:
        """The job's gradients are there now, and may not have been during its own forward pass."""
        context = self.context
        self._input_names = self._input_names or InputNames(self.logged.entries)
        gradient_bytes = sum(size_of(local(each)) for each in self.weights.values() if each.requires_grad)
        spills = (0, gradient_bytes + 1, math.inf)
        while True:
            self._replays += 1
            meeting = Meeting(context.shards, f"{self._label}/{self._replays}") if self._spread else None
            with contextlib.ExitStack() as undo:
                parts = (self.logged, self.weights, context.model, context.names, self._input_names)
                replay = Replay(undo, *parts, meeting, observe)
                trace = replay.run(self.scale, self.watches_calls, spills[context.shortages])
            if not trace.lacked_memory or context.shortages == len(spills) - 1:
                is_released = not (self.root or replay.is_loss)  # the job's own root was not seen
                trace.doubt = "" if is_released else self._compare(replay.root)
                return trace
            context.shortages += 1

    def _compare(self, root: float | None) -> str:
        if root is None or math.isclose(root, self.root, rel_tol=1e-3) or repr(root) == repr(self.root):
            return ""
        replayed, own = root / self.scale, self.root / self.scale
        return f"Run again to trace it, the step gave a loss of {replayed:.6g} where the job had {own:.6g}."

    def trace(self) -> Trace:
        if self._trace is None:
            # A sharded step cannot be replayed for one rank's question, so its values are kept at once.
            self._adopt(self._keep_values(None) if self.is_sharded else self.replay())
        assert self._trace is not None
        return self._trace

    def stack(self, operator: str) -> Stack:
        return (
            next((node.stack for node in self._trace.nodes if node.name == operator), ())
            if self._trace
            else ()
        )

    def _adopt(self, trace: Trace, only_new: bool = False) -> None:
        self._trace = trace
        graph = self.context.graph
        if self.context.is_draft and trace.nodes:
            self.context.is_draft = False
            graph.clear()
        graph.update(node for node in trace.nodes if not (only_new and node.name in graph))
        self.sketch()

    def sketch(self) -> None:
        """Draws each parameter that the graph lacks. The protocol drops one that nothing reads."""
        graph = self.context.graph
        for weight, tensor in self.weights.items():
            is_new = weight.name not in graph
            if is_new or (tensor.requires_grad and gradient_name(weight.name) not in graph):
                parameter = _bare_node(weight.name, PARAMETER, tensor)
                reader = "/".join(filter(None, ["Default", weight.scope, f"{weight.name}.read"]))
                graph.update([parameter, _bare_node(reader, "Load", tensor, [parameter])] if is_new else [])
                if tensor.requires_grad:
                    graph.update([_bare_node(gradient_name(weight.name), GRADIENT, tensor, [parameter])])

    def _keep_values(self, wanted: tuple[str, int] | None) -> Trace:
        """Keeps the wanted value, and as many as fit from there on: a reader goes from node to node."""
        self._values, room = {}, KEPT_BYTES
        fits_whole = self._trace is not None and sum(map(_bytes, _outputs(self._trace))) <= KEPT_BYTES

        def keep(node: Node, slot: int, tensor: Tensor) -> None:
            nonlocal room
            is_wanted = (node.name, slot) == wanted
            has_begun = wanted is None or fits_whole or self._values
            if is_wanted or (has_begun and node.op != PARAMETER and size_of(local(tensor)) <= room):
                with devices.unless_full():
                    array = self._values[node.name, slot] = to_array(tensor)
                    room -= array.values.nbytes

        return self.replay(keep)

    def operators(self) -> Sequence[str]:
        return [node.name for node in self.trace().nodes if node.op != PARAMETER]

    def output(self, operator: str, slot: int) -> Array | None:
        is_traced = any(node.name == operator and slot < len(node.outputs) for node in self.trace().nodes)
        if is_traced and (operator, slot) not in self._values and not self.is_sharded:
            self._keep_values((operator, slot))
        if is_traced:
            return self._values.get((operator, slot))
        live = (
            tensor.grad for weight, tensor in self.weights.items() if gradient_name(weight.name) == operator
        )
        gradient = next(live, None)
        return None if gradient is None else to_array(gradient)

    def parameter(self, name: str, previous: bool) -> Array | None:
        current = (tensor for weight, tensor in self.weights.items() if weight.name == name)
        tensor = self.context.previous.tensors.get(name) if previous else next(current, None)
        return None if tensor is None else to_array(tensor)

    def check(self, watchpoints: Sequence[Watchpoint], parameters_only: bool) -> list[Hit]:
        hits = self._check_parameters(watchpoints)
        # One that is empty may be meant for a branch that the job has yet to take.
        due = [each for each in watchpoints if each.operators or (each.is_empty and not self.is_sharded)]
        if parameters_only or not due:
            return hits
        context, screening = self.context, self.context.screening
        # Sharded ranks can only replay together, so none may decide by its own values.
        self._is_screened = not self.is_sharded
        is_cleared = not screening.is_new(self.logged) and screening.has_cleared(due, self.logged, self.scale)
        if not is_cleared:
            self._check_operators(due, hits)
        if self._is_screened:
            screening.watch(due, context.graph, context.model, list(self.weights))
            if not is_cleared and not hits:
                screening.clear(self.logged)
        return hits

    @torch.no_grad()
    def _check_parameters(self, watchpoints: Sequence[Watchpoint]) -> list[Hit]:
        watched, figures = [], Figures()
        for weight, tensor in self.weights.items():
            before = self.context.previous.tensors.get(weight.name)
            due = [w for w in watchpoints if weight.name in w.parameters]
            changes = [w for w in due if w.condition in conditions.CHANGES and before is not None]
            others = [w for w in due if w.condition not in conditions.CHANGES]
            watched.append((weight.name, tensor, before if changes else None, changes, others))
            if others:
                figures.add(tensor, others)
        hits: list[Hit] = []
        may_hit = figures.may_hit()
        for name, tensor, before, changes, others in watched:
            if due := changes + others * may_hit:
                subject = Subject(
                    to_array(tensor).values, None if before is None else to_array(before).values
                )
                hits += conditions.check(due, name, 0, subject)
        return hits

    def _check_operators(self, watchpoints: Sequence[Watchpoint], hits: list[Hit]) -> None:
        graph = self.context.graph
        whole = [each for each in watchpoints if each.covers(graph.operators) and not self.is_sharded]

        def inspect(node: Node, slot: int, tensor: Tensor) -> None:
            due = [w for w in watchpoints if node.name in w.operators]
            if (
                node.name not in graph and node.op != PARAMETER
            ):  # on a branch that is taken for the first time
                due = [dataclasses.replace(each, operators={node.name}) for each in whole]
            value = node.outputs[slot]
            if all(watchpoint.condition == Condition.OVERFLOW for watchpoint in due):  # known already
                due = [w for w in due if conditions.overflows(w, node.name, value.low, value.high)]
                hits.extend(Hit(w, node.name, slot, Verdict(hit=True)) for w in due)
            else:
                hits.extend(conditions.check(due, node.name, slot, Subject(to_array(tensor).values)))

        trace = self.replay(inspect)
        self._is_screened &= not trace.failure
        if self._trace is None and not self.is_sharded:
            self._adopt(trace, only_new=not hits)

    def remember_parameters(self, watchpoints: Collection[Watchpoint], is_inspected: bool) -> None:
        if not self._is_screened:
            self.context.screening.stop()
        self.context.previous.renew(self.roster, self.weights, watchpoints, is_inspected)

    def save(self, dump: Dump, number: int, findings: Sequence[Finding]) -> None:
        on_gpu = any(tensor.is_cuda for tensor in self.weights.values())
        dump.begin(place()[0], "GPU" if on_gpu else "CPU")
        dump.write_findings(findings)
        dump.write_recorder(self.context.recorder)
        trace = self.trace()
        parameters = {_bare_node(w.name, PARAMETER, tensor): tensor for w, tensor in self.weights.items()}
        blamed = [node for node in trace.nodes if any(node.name == finding.name for finding in findings)]
        blamed += [node.forward for node in blamed if node.forward]
        first = [value for node in blamed for value in (*node.outputs, *node.inputs)]
        first += [value for node in trace.nodes if node.op == INPUT for value in node.outputs]
        urgent, deadline = {value.node.name for value in first}, time.monotonic() + dump.seconds
        chosen, room = set(), dump.budget
        for value in (*first, *_outputs(trace), *(node.outputs[0] for node in parameters)):
            key = (value.node.name, value.node.outputs.index(value))
            if key not in chosen and _bytes(value) + dump.file_bytes <= room:
                chosen.add(key)
                room -= _bytes(value) + dump.file_bytes

        with dump.step(number, self.context.graph) as writer:
            trouble: list[OSError] = []

            def write(node: Node, slot: int, tensor: Tensor) -> None:
                try:
                    if not trouble and (node.name in urgent or time.monotonic() < deadline):
                        with devices.unless_full():
                            writer.add(node, slot, to_array(tensor), (node.name, slot) in chosen)
                except OSError as error:  # the replay would take it for the step's own
                    trouble.append(error)

            for node, tensor in parameters.items():
                write(node, 0, tensor)
            if not self.is_sharded:
                self.replay(
                    lambda node, slot, tensor: None if node.op == PARAMETER else write(node, slot, tensor)
                )
            for node in trace.nodes if self.is_sharded else ():
                for slot in range(len(node.outputs)):
                    if (node.name, slot) in self._values:
                        writer.add(node, slot, self._values[node.name, slot], (node.name, slot) in chosen)
            if trouble:
                raise trouble[0]


def _outputs(trace: Trace) -> Iterator[Value]:
    return (value for node in trace.nodes for value in node.outputs)


def _bytes(value: Value) -> int:
    """On the host, where narrow floats are widened."""
    size: int = getattr(torch, value.dtype).itemsize
    return math.prod(value.shape) * (4 if value.dtype.startswith(("bfloat", "float8")) else size)
