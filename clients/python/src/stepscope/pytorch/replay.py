"""Runs a recording again under the tracer, and leaves the job as it found it."""

from __future__ import annotations

import contextlib
import gc
import io
import sys
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module

from ..graph import Node, Value, gradient_name
from . import private
from .calls import Call, Calls
from .memory import address_of
from .model import Model, Weight
from .operators import Names
from .state import autocast_as, preserving
from .tape import Entry, Recording, Slot, results_of
from .tensors import elements, local, substitute
from .tracer import Observer, ReachedBackward, Tracer


@dataclass
class Trace:
    nodes: list[Node] = field(default_factory=list)
    losses: list[Value] = field(default_factory=list)
    loss: float | None = None  # as scaled
    gradients: dict[Weight, Node] = field(default_factory=dict)
    parameters: dict[Weight, Value] = field(default_factory=dict)
    cuts: list[Call] = field(default_factory=list)
    failure: str = ""  # why the replay did not reach its end
    failed_call: Call | None = None


def _unwrapped(function: Any) -> Any:
    """DistributedDataParallel would talk to the other ranks."""
    while isinstance(function, Module):
        if isinstance(function, torch.nn.parallel.DistributedDataParallel):
            function = function.module
        elif "_orig_mod" in function._modules:
            function = function._modules["_orig_mod"]
        else:
            break
    return function


def autograd_nodes(roots: Sequence[Tensor]) -> set[Any]:
    found: set[Any] = set()
    pending = [root.grad_fn for root in roots]
    while pending:
        node = pending.pop()
        if node is not None and node not in found:
            found.add(node)
            pending += [earlier for earlier, _ in node.next_functions]
    return found


@contextlib.contextmanager
def _gradients_set_aside(leaves: Sequence[Tensor]) -> Iterator[None]:
    saved = [
        (leaf, leaf.grad, dict(leaf._post_accumulate_grad_hooks or {})) for leaf in leaves if leaf.is_leaf
    ]
    for leaf, _, hooks in saved:
        leaf.grad = None
        if hooks:
            leaf._post_accumulate_grad_hooks.clear()
    try:
        yield
    finally:
        for leaf, gradient, hooks in reversed(saved):
            leaf.grad = gradient
            if hooks:
                leaf._post_accumulate_grad_hooks.update(hooks)


class Replay:
    """One run of a recording."""

    def __init__(
        self,
        recording: Recording,
        weights: dict[Weight, Tensor],
        model: Model,
        names: Names,
        scale: float,
        is_joint: bool,
        observe: Observer | None,
    ) -> None:
        self._recording, self._weights, self._model = recording, weights, model
        self._scale, self._is_joint = scale, is_joint
        self._tracer = Tracer(model, names, observe, is_joint)
        self._trace = Trace(self._tracer.nodes, parameters=self._tracer.parameters)
        self._calls = Calls(self._tracer)
        self._trace.cuts = self._calls.cuts
        self._results: dict[int, list[Tensor]] = {}
        self._shifts: dict[int, int] = {}  # from an entry's autograd numbers to the replay's
        self._hooks = contextlib.ExitStack()

    def run(self, watch_calls: bool, factor: float) -> Trace:
        """`factor` multiplies the gradient at the root."""
        entries, tracer = self._recording.entries, self._tracer
        modules = {module for entry in entries if entry.modules for module in entry.modules.modules}
        generators = [each for entry in entries if entry.randomness for each in entry.randomness.generators]
        tracer.expect(self._weights)
        with contextlib.ExitStack() as contexts:
            contexts.enter_context(
                preserving([m for m in modules if not _is_distributor(m)], set(generators))
            )
            contexts.enter_context(contextlib.redirect_stdout(io.StringIO()))
            if (
                gc.isenabled()
            ):  # the nodes would set off collections, each of which walks the job's whole heap
                gc.disable()
                contexts.callback(gc.enable)
            contexts.enter_context(warnings.catch_warnings())
            warnings.simplefilter("ignore")
            if (
                "torch._dynamo" in sys.modules
            ):  # one compiled call under a tracer would stay uncompiled for good
                contexts.enter_context(private.set_stance("force_eager"))
            if self._is_joint:
                for module in modules:  # FSDP's own hooks, which come first, put whole weights in place
                    contexts.enter_context(module.register_forward_pre_hook(self._expect_whole))
            contexts.enter_context(_gradients_set_aside([*self._weights.values()]))
            contexts.callback(tracer.memory.undo)
            contexts.callback(setattr, Tracer, "running", None)
            Tracer.running = tracer
            try:
                with tracer, self._calls if watch_calls else contextlib.nullcontext():
                    roots = self._forward()
                self._backward(roots, factor, watch_calls)
            except Exception as error:
                self._trace.failure = (str(error).strip() or type(error).__name__).splitlines()[0]
                self._trace.failed_call = self._calls.failed
            self._results.clear()
        return self._trace

    def _expect_whole(self, module: Module, _: object) -> None:
        self._tracer.expect(
            [weight for inner in module.modules() for weight in self._model.weights_of(inner)]
        )

    def _forward(self) -> list[Tensor]:
        entries = self._recording.entries
        slots = [(entry.serial, slot) for entry in entries for slot in entry.slots]
        slots += [(-1, slot) for slot in self._recording.roots]
        last_use = {slot.serial: user for user, slot in slots}
        strays: dict[int, list[int]] = {}
        for _, slot in slots:
            if slot.index < 0 and slot.held is not None and slot.held.grad_fn is not None:
                strays.setdefault(slot.serial, []).append(_number(slot.held))
        for entry in entries:
            shift = self._shifts[entry.serial] = private.next_sequence_number() - entry.sequence.start
            self._tracer.wanted = {number + shift for number in strays.get(entry.serial, ())}
            self._tracer.stops_at_backward = self._recording.is_inside and entry is entries[-1]
            try:
                self._results[entry.serial] = self._call(entry)
            except ReachedBackward as reached:
                self._results[entry.serial] = reached.args[0]
            self._tracer.stops_at_backward = False
            for slot in entry.slots:
                if last_use[slot.serial] == entry.serial:
                    self._results.pop(slot.serial, None)
        return [self._resolve(slot) for slot in self._recording.roots] or self._results[entries[-1].serial]

    def _call(self, entry: Entry) -> list[Tensor]:
        args, kwargs = substitute(entry.arguments, Slot, self._resolve, 8)
        written = args[0] if entry.writes else None
        if written is not None and not self._tracer.memory.is_ours(written):
            if not entry.is_tracked:
                return results_of(None, written)  # the step has made this change already
            written = written.clone()
            args = (written, *args[1:])
        if entry.modules:
            entry.modules.apply()
        if entry.randomness:
            entry.randomness.restore()
        self._tracer.site = entry.site
        with torch.set_grad_enabled(entry.grad_enabled), autocast_as(entry.autocast):
            return results_of(_unwrapped(entry.function)(*args, **kwargs), written)

    def _resolve(self, slot: Slot) -> Tensor:
        results, held = self._results.get(slot.serial, []), slot.held
        replayed = results[slot.index] if 0 <= slot.index < len(results) else None
        if held is None:
            if replayed is None:
                raise LookupError("a part of the step was not recorded")
            return replayed
        if replayed is not None and (held.is_inference() or held._version == slot.version):
            self._tracer.memory.equate(held, replayed)
        elif replayed is not None:
            return replayed
        if held.grad_fn is None:
            return held
        place = (_number(held) + self._shifts.get(slot.serial, 0), held.output_nr)
        twins = [
            t for t in self._tracer.caught if t.grad_fn is not None and (_number(t), t.output_nr) == place
        ]
        return twins[-1] if twins else held.detach().requires_grad_().view_as(held)

    def _backward(self, roots: list[Tensor], factor: float, watch_calls: bool) -> None:
        recording, tracer, trace = self._recording, self._tracer, self._trace
        trace.losses = [tracer.value_of(root) for root in roots]
        if not recording.roots and not recording.is_inside:
            return
        trace.loss = sum(float(elements(root.detach()).float().sum()) for root in roots)
        given = [*recording.root_gradients, *[None] * len(roots)]
        seeds = [
            (torch.ones_like(root) if seed is None else seed) * factor for root, seed in zip(roots, given)
        ]
        for index, (seed, loss) in enumerate(zip(seeds, trace.losses)):
            node = Node(f"Gradients/Default/seed{index or ''}", "Seed", recording.site)
            node.inputs = [loss]
            tracer.add(node, [seed])
            tracer.memory.values[address_of(seed)] = node.outputs[0]
        nodes = autograd_nodes(roots)
        if watch_calls:
            for node in nodes:
                if not hasattr(node, "variable"):
                    self._hooks.enter_context(node.register_prehook(self._noting(node)))
        tracer.site = recording.site
        # On a GPU's own thread, autograd would number its nodes afresh.
        with self._hooks, autocast_as(()), torch.autograd.set_multithreading_enabled(False):
            gradients = self._differentiate(roots, seeds, nodes)
        for weight, gradient in gradients.items():
            self._add_gradient(weight, gradient)

    def _noting(self, autograd_node: Any) -> Any:
        forward = self._tracer.forward_of(autograd_node)
        shapes = [f"{value.dtype} {list(value.shape)}" for value in forward.inputs]
        call = Call(f"the backward of {forward.word}", forward.stack, shapes)
        return lambda _: setattr(self._calls, "failed", call)

    def _differentiate(
        self, roots: list[Tensor], seeds: list[Tensor], nodes: set[Any]
    ) -> dict[Weight, Tensor]:
        weights = {w: tensor for w, tensor in self._weights.items() if tensor.requires_grad}
        others = [node.variable for node in nodes if hasattr(node, "variable")]
        leaves = list({id(leaf): leaf for leaf in [*weights.values(), *others]}.values())
        first = min((self._shifts[e.serial] + e.sequence.start for e in self._recording.entries), default=0)
        retain = any(node._sequence_nr() < first for node in nodes)  # a part is the job's own graph
        # autograd.grad fires none of DDP's hooks, but FSDP and reentrant checkpoints refuse it.
        if self._is_joint or any(type(node).__name__ == "CheckpointFunctionBackward" for node in nodes):
            with _gradients_set_aside(others):
                with self._tracer:
                    torch.autograd.backward(roots, seeds, retain_graph=retain)
                found = [leaf.grad for leaf in weights.values()]
        else:
            with self._tracer:
                found = list(torch.autograd.grad(roots, leaves, seeds, retain, allow_unused=True))
        return {weight: gradient for weight, gradient in zip(weights, found) if gradient is not None}

    def _add_gradient(self, weight: Weight, gradient: Tensor) -> None:
        tracer, tensor = self._tracer, self._weights[weight]
        node = Node(gradient_name(weight.name), "Gradient")
        node.inputs = [tracer.parameter(weight, local(tensor))]
        if not self._is_joint:
            node.inputs.insert(0, tracer.value_of(gradient))
            node.stack, node.culprits = node.inputs[0].node.stack, node.inputs[:1]
        tracer.add(node, [gradient if self._scale == 1 else gradient / self._scale])
        self._trace.gradients[weight] = node


def _number(tensor: Any) -> int:
    return int(tensor.grad_fn._sequence_nr())


def _is_distributor(module: Module) -> bool:
    return type(module).__module__.startswith(("torch.distributed", "torch.nn.parallel"))
