"""One call of a watched function: its arguments as they were, and the answers that a replay of it gives."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import numpy as np

from ..debugger.graph_proto import Graph
from ..findings import listing
from ..graph import blame
from ..graph.arrays import Array
from ..graph.causes import Cause
from ..graph.nodes import Node, Trace, Value, clean_name
from ..loops.steps import Step
from ..loops.weights import Weight, find_outlier
from ..places import Stack
from ..readings import Outlier
from ..stderr import warn
from . import reader
from .equations import Context
from .layout import Layout, Result, Role
from .program import Call, is_float
from .recording import Held, Recording, Unreplayable
from .replay import Replay, to_host

_NO_MESH = jax.sharding.Mesh(np.empty((), object), ())
_UNREPEATED = "It did not recur when the step was run again, uncompiled, to trace it."


class WatchedStep(Step):
    def __init__(
        self,
        call: Call,
        layout: Layout,
        weights: Mapping[int, Weight],
        stack: Stack,
        graph: Graph,
        previous: Mapping[str, Array],
    ) -> None:
        super().__init__(previous)
        self.faults: dict[Result, reader.Extremes] = {}  # the results to be explained
        self.is_gathered, self.is_replay_allowed = False, True
        self._call, self._layout, self._weights, self._stack, self._graph = (
            call,
            layout,
            weights,
            stack,
            graph,
        )
        self._recording = Recording(stack)
        self._results: Sequence[Held] = ()
        self._obstacle = ""

    def gather(self) -> None:
        if self.is_gathered:
            return
        self.is_gathered, recording = True, self._recording
        try:
            self._results = self._run()
        except Unreplayable as error:
            self._obstacle = str(error)
        except Exception as error:  # such as a lack of memory, which need not end the watching
            self._obstacle = f"that raised {type(error).__name__}: {str(error).partition(chr(10))[0][:200]}"
        recording.link_passes(self._results)
        self.nodes, self.arrays = {node.name: node for node in recording.nodes}, recording.arrays
        self._graph.update(recording.nodes)

    def _run(self) -> list[Held]:
        if self._call.has_lost_arrays:
            raise Unreplayable("its arguments were donated, and the device had no room for a copy")
        program, given = self._call.trace(), []
        with jax.transfer_guard("allow"), np.errstate(all="ignore"):
            for at, (path, array) in enumerate(zip(program.inputs, self._call.arrays)):
                name = ".".join(path)
                names = (f"Inputs/{clean_name(name)}", f"the argument {name}")
                names = (self._weights[at].name, "") if at in self._weights else names
                given.append(self._recording.given(*names, to_host(array)))
            with jax.set_mesh(_NO_MESH), jax.debug_nans(False), jax.debug_infs(False):
                return Replay(self._recording).run(program.jaxpr, given, Context())

    def replay(self) -> Trace:
        """If it does not show the fault, the function as a whole stands for the origin."""
        if not self.is_gathered and any(result.role is not Role.OTHER for result in self.faults):
            warn("a result is not finite. To find out why, the step is run again, a primitive at a time.")
        self.gather()
        values = {result: self._results[result.place].value for result in self.faults if self._results}
        trace = Trace(self._recording.nodes, ends=[value for value in values.values() if value])
        trace.losses = [value for result, value in values.items() if value and result.role is Role.LOSS]
        has_loss = any(result.role is Role.LOSS for result in self._layout.results)
        if not has_loss and any(result.role is Role.WEIGHT for result in values):
            trace.losses = list(filter(None, [self._recording.last_forward_scalar()]))
        if self.faults and blame.find_origin(trace.ends, trace.nodes) is None:
            return self._opaque_trace()
        return trace

    def _opaque_trace(self) -> Trace:
        name = clean_name(getattr(self._call.function, "__name__", "the step"))
        node = Node(f"Default/{name}", name, self._stack)
        result, worst = max(self.faults.items(), key=lambda pair: math.isnan(pair[1].high))
        node.outputs = [Value(node, result.dtype, result.shape, worst.low, worst.high)]
        names = [self._weights[it.weight].name if it.weight is not None else it.name for it in self.faults]
        why = f"It could not be traced, since {self._obstacle}." if self._obstacle else _UNREPEATED
        node.detail = f"It is in the results for {listing(list(dict.fromkeys(names)))}."
        node.cause = Cause(why, "Run this batch again from a checkpoint, under jax.debug_nans(True).")
        return Trace([node], ends=node.outputs)

    def _kept(self, places: Sequence[int]) -> list[Any]:
        return [] if self._call.has_lost_arrays else [self._call.arrays[at] for at in places]

    def may_replay(self, kind: str) -> bool:
        return self.is_replay_allowed

    def spoiled_weights(self) -> Sequence[Weight]:
        found = reader.extremes(self._kept(list(self._weights)))
        return [weight for weight, it in zip(self._weights.values(), found) if not it.high < math.inf]

    def outlier(self) -> Outlier | None:
        named = zip(self._layout.batch.values(), self._kept(list(self._layout.batch)))
        with jax.transfer_guard("allow"):
            return find_outlier(
                (Array.of(array).values, f"the argument {name}", self._stack)
                for name, array in named
                if is_float(array) and getattr(array, "is_fully_addressable", True)
            )
