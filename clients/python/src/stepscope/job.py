"""Debugging for NumPy, JAX and any other framework: the training loop names the tensors that matter."""

from __future__ import annotations

import atexit
import math
import sys
from collections.abc import Iterable, Sequence
from typing import SupportsFloat, TypeVar

import numpy as np

from .debugger import conditions
from .debugger.conditions import Hit, Subject, Watchpoint
from .findings import Finding, Level
from .graph import describe
from .graph.arrays import Array, pieces
from .graph.nodes import INPUT, PARAMETER, Node, Trace, Value, clean_name, gradient_name
from .guard import Guard
from .history import exits
from .monitor import Monitor
from .places import Stack
from .readings import Backward, Probe, Update, Weight
from .settings import Settings
from .stderr import warn

T = TypeVar("T")


def _caller() -> Stack:
    frame = sys._getframe(2)
    return ((frame.f_code.co_filename, frame.f_lineno),)


def _norm(array: Array) -> float:
    with np.errstate(all="ignore"):
        return math.sqrt(sum(float(piece @ piece) for piece in pieces(array.values)))


class _Tensors(Probe):
    """The tensors of one step."""

    def __init__(self, previous: dict[str, Array], weights: dict[str, Weight]) -> None:
        self.nodes: dict[str, Node] = {}
        self.arrays: dict[str, Array] = {}
        self.gradients: dict[str, Node] = {}
        self.loss: Value | None = None
        self._previous, self._weights = previous, weights
        self._by_identity: dict[int, tuple[object, Node]] = {}  # holds the tensor, so its id is not reused
        self._uses: dict[str, int] = {}

    def add(self, node: Node, tensor: object, inputs: Iterable[object]) -> Node:
        node.inputs = [self.find(item).outputs[0] for item in inputs]
        uses = self._uses[node.name] = self._uses.get(node.name, 0) + 1
        if uses > 1 and node.op != PARAMETER:
            node.name += f"_{uses}"
        array = Array.of(tensor)
        if array.values.flags.writeable:  # the job may go on to change it in place
            array = array._replace(values=array.values.copy())
        values = array.values
        low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 0.0)
        node.outputs = [Value(node, array.dtype, values.shape, low, high)]
        if not node.outputs[0].finite:
            node.culprits = [value for value in node.inputs if not value.finite]
            node.detail = describe.outcome(array, [self.arrays[value.node.name] for value in node.inputs])
            if node.op in (PARAMETER, INPUT):
                node.detail = f"It has {describe.nonfinite(array)}."
        self.nodes[node.name], self.arrays[node.name] = node, array
        self._by_identity[id(tensor)] = (tensor, node)
        return node

    def knows(self, tensor: object) -> bool:
        return id(tensor) in self._by_identity

    def find(self, item: object) -> Node:
        """By name or by identity. A tensor that was never named becomes an input of the step."""
        if isinstance(item, str):
            if item not in self.nodes:
                raise ValueError(f"nothing in this step is named {item!r}")
            return self.nodes[item]
        known = self._by_identity.get(id(item))
        return known[1] if known else self.add(Node("Inputs/input", INPUT), item, ())

    def parameters(self) -> dict[str, Array]:
        return {name: self.arrays[name] for name, node in self.nodes.items() if node.op == PARAMETER}

    def replay(self) -> Trace:
        """Nothing is run again: the tensors are all at hand."""
        ends = [node.outputs[0] for node in self.gradients.values()]
        return Trace(list(self.nodes.values()), [], [*ends, *filter(None, [self.loss])], is_whole=False)

    def spoiled_weights(self) -> Sequence[Weight]:
        parameters = (self.nodes[name].outputs[0] for name in self.parameters() if name in self._weights)
        return [self._weights[value.node.name] for value in parameters if not value.high < math.inf]

    def stack(self, operator: str) -> Stack:
        return self.nodes[operator].stack if operator in self.nodes else ()

    def operators(self) -> list[str]:
        return [name for name, node in self.nodes.items() if node.op != PARAMETER]

    def output(self, operator: str, slot: int) -> Array | None:
        return self.arrays.get(operator) if slot == 0 else None

    def parameter(self, name: str, previous: bool) -> Array | None:
        return (self._previous if previous else self.arrays).get(name)

    def check(self, watchpoints: Sequence[Watchpoint], parameters_only: bool) -> list[Hit]:
        hits: list[Hit] = []
        for name, array in (self.parameters() if parameters_only else self.arrays).items():
            before = self._previous.get(name)
            due = [w for w in watchpoints if before or w.condition not in conditions.CHANGES]
            hits += conditions.check(due, name, 0, Subject(array.values, before.values if before else None))
        return hits


class Job:
    """A training job under the debugger. Name each step's tensors, then call `step` before the update.

    Arguments that are left out come from STEPSCOPE_JOB, STEPSCOPE_ADDRESS, STEPSCOPE_TOKEN,
    STEPSCOPE_ON_HIT and STEPSCOPE_FAIL_ON. With `wait`, the job stops at step 0 until it is told to go on.
    """

    def __init__(
        self,
        name: str | None = None,
        *,
        address: str | None = None,
        on_hit: str | None = None,
        fail_on: str | None = None,
        token: str | None = None,
        wait: bool = False,
        rank: int = 0,
        world_size: int = 1,
    ) -> None:
        if not 0 <= rank < world_size:
            raise ValueError(f"rank {rank} is outside a world of {world_size}")
        settings = Settings.resolve(name, address, token, on_hit, fail_on, wait).ask_server()
        self._guard = Guard(self._give_up, lambda _: self._monitor.close())
        self._monitor = Monitor(settings, self._guard)
        self._place = (rank, world_size)
        self._weights: dict[str, Weight] = {}
        self._tensors = _Tensors({}, self._weights)
        self._steps, self._exits = 0, exits.calls()
        atexit.register(self.close)

    def __enter__(self) -> Job:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._monitor.status.fields.setdefault("status", exits.status_of(error))
        self.close()

    @property
    def findings(self) -> Sequence[Finding]:
        return self._monitor.findings

    def parameter(self, name: str, value: T) -> T:
        """Names a parameter as this step uses it, such as "fc1.weight", and returns it."""
        self._tensors.add(Node(clean_name(name), PARAMETER), value, ())
        return value

    def tensor(self, name: str, value: T, *inputs: object, op: str | None = None) -> T:
        """Names the result of an operator, such as "fc1/relu", and returns it.

        Slashes make scopes, and the backward pass belongs under "Gradients/". `inputs` are the tensors
        that it was computed from, or their names. `op` is its type, by default the name's last part.
        """
        segments = [clean_name(segment) for segment in name.split("/")]
        self._tensors.add(Node("/".join(segments), op or segments[-1], _caller()), value, inputs)
        return value

    def gradient(self, parameter: object, value: T, *inputs: object) -> T:
        """Gives the gradient of a parameter, which may be given by its name, and returns it."""
        name = self._tensors.find(parameter).name
        node = Node(gradient_name(name), "Gradient", _caller())
        self._tensors.gradients[name] = self._tensors.add(node, value, (*inputs, name))
        return value

    def report(self, kind: str, name: str, headline: str, detail: str = "", *, level: str = "error") -> None:
        """Adds a finding of your own to this step, about the tensor or parameter of that name."""
        finding = Finding(kind, Level(level), self._steps + 1, name, headline, detail, _caller())
        self._guard.run(self._add_finding, finding)

    def step(self, loss: SupportsFloat | None = None, **series: SupportsFloat) -> None:
        """Ends a step, and returns when the job may go on. Raises Terminated if it may not.

        The loss, each gradient's norm and any further `series` go to the flight recorder.
        """
        tensors, self._tensors = self._tensors, _Tensors(self._tensors.parameters(), self._weights)
        self._steps += 1
        self._exits.clear()  # the job has caught it
        values = {name: float(value) for name, value in series.items()}
        if loss is not None:
            values = {"loss": float(loss), **values}
            tensors.loss = self._loss(tensors, loss, _caller())
        self._guard.run(self._watch, tensors, values, _caller())

    def close(self) -> None:
        atexit.unregister(self.close)
        self._monitor.status.ending = SystemExit(*self._exits[0]) if self._exits else None
        self._guard.run(self._monitor.close)

    def _give_up(self, reason: str) -> None:
        warn(f"{reason}. The job trains on, unwatched.")
        self._monitor.note_gap(reason)

    def _add_finding(self, finding: Finding) -> None:
        self._monitor.begin(*self._place)
        self._monitor.log.add(finding)
        self._monitor.publish()

    def _watch(self, tensors: _Tensors, series: dict[str, float], stack: Stack) -> None:
        monitor, weights, harmed, norms = self._monitor, [], [], {}
        monitor.begin(*self._place)
        for name, node in tensors.gradients.items():
            array = tensors.arrays[node.name]
            weight = self._weights.setdefault(name, Weight(name, array.values.shape, array.dtype))
            norms[f"grad_norm/{name}"] = weight.norm = _norm(array)
            weights.append(weight)
            harmed += [] if node.outputs[0].finite else [weight]
        backward = Backward(self._steps, series.get("loss", 0.0), weights, tensors, harmed, stack=stack)
        update = Update(self._steps, backward, weights, is_finite=backward.is_finite)
        monitor.tell(backward)
        monitor.tell(update)
        monitor.record(self._steps, series, norms)
        if any(name not in monitor.session.graph for name in tensors.nodes):
            monitor.session.graph.update(tensors.nodes.values())
        monitor.stop(self._steps, tensors)

    @staticmethod
    def _loss(tensors: _Tensors, loss: object, stack: Stack) -> Value:
        """A loss that was not named is taken to follow from the last forward operator."""
        if tensors.knows(loss):
            return tensors.find(loss).outputs[0]
        forward = [name for name in tensors.operators() if not name.startswith("Gradients/")]
        node = tensors.add(Node("loss", "loss", stack), loss, forward[-1:])
        node.detail = "It was not named with Job.tensor, so what it was computed from is not known."
        return node.outputs[0]
