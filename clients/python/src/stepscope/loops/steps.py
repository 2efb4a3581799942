"""Takes the steps of a Job to the monitor, however their readings were come by."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..debugger import conditions
from ..debugger.conditions import Hit, Subject, Watchpoint
from ..graph.arrays import Array
from ..graph.nodes import PARAMETER, Node
from ..guard import Guard
from ..monitor import Monitor
from ..places import Stack
from ..readings import Backward, Probe, Update, Weight
from .weights import Model, last_change

RATE_NAMES = ("learning_rate", "lr")


class Step(Probe):
    """The tensors of one step, for detectors to ask about and for the debugger to show."""

    def __init__(self, previous: Mapping[str, Array]) -> None:
        self.nodes: dict[str, Node] = {}
        self.arrays: dict[str, Array] = {}
        self._previous = previous

    def gather(self) -> None:
        """Completes the nodes and the arrays."""

    def parameters(self) -> dict[str, Array]:
        return {name: self.arrays[name] for name, node in self.nodes.items() if node.op == PARAMETER}

    def fingerprint(self, weight: Weight) -> int | None:
        return getattr(weight, "fingerprint", None)

    def change(self, weights: Sequence[Weight], since_start: bool = False) -> float:
        return 0.0 if since_start else last_change(weights)

    def stack(self, operator: str) -> Stack:
        return self.nodes[operator].stack if operator in self.nodes else ()

    def operators(self) -> list[str]:
        self.gather()
        return [name for name, node in self.nodes.items() if node.op != PARAMETER]

    def output(self, operator: str, slot: int) -> Array | None:
        self.gather()
        return self.arrays.get(f"{operator}:{slot}" if slot else operator)

    def parameter(self, name: str, previous: bool) -> Array | None:
        self.gather()
        return (self._previous if previous else self.arrays).get(name)

    def check(self, watchpoints: Sequence[Watchpoint], parameters_only: bool) -> list[Hit]:
        self.gather()
        hits: list[Hit] = []
        for key, array in (self.parameters() if parameters_only else self.arrays).items():
            before, (name, _, slot) = self._previous.get(key), key.partition(":")
            due = [w for w in watchpoints if before or w.condition not in conditions.CHANGES]
            subject = Subject(array.values, before.values if before else None)
            hits += conditions.check(due, name, int(slot or 0), subject)
        return hits


class Steps:
    def __init__(self, monitor: Monitor, guard: Guard, rank: int, world_size: int) -> None:
        self.monitor, self.guard = monitor, guard
        self.count = 0
        self.was_watched = (
            False  # the last step was a call of a watched function, and nothing has added to it
        )
        self._place = (rank, world_size)
        self._models = self._stopped_at = 0

    def begin(self) -> None:
        self.monitor.begin(*self._place)

    def new_model(self, made_at: Stack) -> Model:
        self._models += 1
        return Model(self._models, made_at)

    def update(self, model: Model, backward: Backward, series: Mapping[str, float], **more: Any) -> Update:
        model.optimizer.updates += 1
        rate = next((series[name] for name in RATE_NAMES if name in series), None)
        return Update(self.count, backward, backward.weights, model.optimizer, rate=rate, **more)

    def end(self, step: Step, series: Mapping[str, float], weights: Sequence[Weight]) -> None:
        """Returns when the job may go on, and raises Terminated if it may not."""
        monitor, norms = self.monitor, {f"grad_norm/{w.name}": w.norm for w in weights if w.norm is not None}
        monitor.record(self.count, series, norms, {})
        if any(name not in monitor.session.graph for name in step.nodes):
            monitor.session.graph.update(step.nodes.values())
        is_first, self._stopped_at = self._stopped_at < self.count, self.count
        monitor.stop(self.count, step, is_first=is_first)
