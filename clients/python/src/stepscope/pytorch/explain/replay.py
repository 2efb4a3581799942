"""Runs logged calls again under the tracer, and leaves the job as it found it."""

from __future__ import annotations

import contextlib
import gc
import sys
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.graph import saved_tensors_hooks
from torch.nn import Module
from torch.utils._device import DeviceContext

from ...graph.nodes import SEED, Call, Node, Provenance, Trace
from .. import devices, private
from ..model import Model, Weight, unwrapped
from ..observe.call_log import Entry, LoggedCalls, Slot, results_of
from ..observe.call_logger import current
from ..observe.pipelines import Released, was_received
from ..observe.state import autocast_as
from ..observe.traits import name_of
from ..tensors import address_of, autograd_nodes, elements, substitute
from . import isolation, sharding
from .failed_call import FailedCall, signature
from .gradients import Gradients
from .inputs import InputNames
from .memory import Memory
from .operators import Names
from .ranks import Shards
from .spill import LEAST_SPILLED_BYTES, Spill
from .tracer import Observer, ReachedBackward, Tracer, Unrepeatable


class Meeting(NamedTuple):
    """Where sharded ranks agree, before each call and each collective, that all of them are ready for it."""

    shards: Shards
    label: str


class _NotRecorded(Exception):
    def __str__(self) -> str:
        return "a part of the step was not recorded"


def _set_gradients_aside(undo: contextlib.ExitStack, leaves: Iterable[Tensor]) -> None:
    for leaf in leaves:
        if leaf.is_leaf:
            undo.callback(setattr, leaf, "grad", leaf.grad)
            leaf.grad = None
            if hooks := leaf._post_accumulate_grad_hooks:
                undo.callback(hooks.update, dict(hooks))
                hooks.clear()


def _take_over_thread(undo: contextlib.ExitStack, tracer: Tracer) -> None:
    """The tracer hears of the modules, and of the job's own modes only that of the default device stays."""
    logger = current.logger
    assert logger is not None
    changes = {"listener": tracer, "is_busy": True, "is_muted": True, "is_replaying": True}
    for owner, name, value in [
        (current, "is_opaque", False),
        *((logger, *each) for each in changes.items()),
    ]:
        undo.callback(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, value)
    modes = private.take_function_modes()
    for mode in reversed(modes):
        undo.callback(private.push_function_mode, mode)
    if modes and isinstance(modes[0], DeviceContext):
        private.push_function_mode(modes[0])
        undo.callback(private.pop_function_mode)
    undo.enter_context(private.with_function_modes())


class Replay:
    """One run of the logged calls. Whatever it has changed is put back when `undo` is closed."""

    def __init__(
        self,
        undo: contextlib.ExitStack,
        logged: LoggedCalls,
        weights: dict[Weight, Tensor],
        model: Model,
        names: Names,
        input_names: InputNames,
        meeting: Meeting | None,
        observe: Observer | None,
    ) -> None:
        self.root: float | None = None  # the sum of the roots
        self.is_loss = True  # they are single numbers
        self._undo, self._logged, self._weights, self._model = undo, logged, weights, model
        self._meeting, self._meetings = meeting, 0
        self._results: dict[int, list[Tensor]] = {}
        self._shifts: dict[int, int] = {}  # from an entry's autograd numbers to the replay's
        self._unfinished: list[Any] = []  # of a joint replay: results whose backward pass is still owed
        entries = logged.entries
        self._generators = isolation.Generators(
            undo, [entry.randomness for entry in entries if entry.randomness]
        )
        meet = self._meet if meeting else None
        self._tracer = Tracer(model, names, Memory(undo), self._generators, input_names, observe, meet)
        self._modules = {module for entry in entries if entry.modules for module in entry.modules.modules}
        self._packing: tuple[Any, Any] | None = None  # for the calls at which the job had none
        self._failed = FailedCall(self._tracer)
        self._trace = Trace(self._tracer.nodes, parameters=self._tracer.parameters)

    def run(self, scale: float, watches_calls: bool, spilled: float) -> Trace:
        """`spilled` is how many bytes of activations are to wait on the disk."""
        self._isolate()
        trace, tracer = self._trace, self._tracer
        gradients = Gradients(tracer, self._weights, scale, self._meeting is not None)
        try:
            if spilled:
                spill, tracer.largest_kept = Spill(self._undo, tracer.memory, spilled), LEAST_SPILLED_BYTES
                self._packing = (spill.pack, spill.unpack)
            with tracer, self._failed if watches_calls else contextlib.nullcontext():
                roots = self._forward()
            self._backward(roots, gradients, watches_calls)
            if tracer.errors:
                raise Unrepeatable(tracer.errors[0])
            self._meet()  # so that all ranks know whether all came through
        except Exception as error:
            self._note_failure(error)
        if trace.failure and self._meeting is not None:
            shards, occasion = self._meeting.shards, f"{self._meeting.label}/{self._meetings + 1}"
            trace.lacked_memory = shards.decline(occasion, trace.lacked_memory)
            sharding.reset(self._modules, self._unfinished)
        if trace.lacked_memory:
            trace.failure = f"{'a rank' if self._meeting else 'it'} ran out of memory"
        gradients.add_to(trace)
        tracer.let_go()
        return trace

    def _note_failure(self, error: Exception) -> None:
        trace = self._trace
        trace.failure = (str(error).strip() or type(error).__name__).splitlines()[0]
        trace.lacked_memory = devices.is_full(devices.text_of(error))
        if not (trace.lacked_memory or isinstance(error, Unrepeatable)):  # the job's call met neither
            trace.failed_call = self._failed.call

    def _isolate(self) -> None:
        undo = self._undo
        self._tracer.expect(self._weights)
        for module in self._modules:
            if not _is_distributor(module):
                undo.callback(vars(module).update, vars(module).copy())
                undo.callback(vars(module).clear)
            if self._meeting and current.logger:  # FSDP's own hooks come first, and bring whole weights
                hook = current.logger.patches.hook(self._expect_whole)
                undo.enter_context(module.register_forward_pre_hook(hook))
        isolation.silence(undo)
        isolation.follow_threads(undo, self._tracer)
        undo.callback(setattr, self._tracer, "is_over", True)
        undo.callback(self._results.clear)
        undo.callback(self._unfinished.clear)
        if gc.isenabled():  # the nodes would set off collections, each of which walks the job's whole heap
            undo.callback(gc.enable)
            gc.disable()
        if "torch._dynamo" in sys.modules:  # one compiled call under a tracer would stay uncompiled for good
            undo.enter_context(private.set_stance("force_eager"))
        _set_gradients_aside(undo, self._weights.values())
        _take_over_thread(undo, self._tracer)

    def _meet(self) -> None:
        """Between a meeting and the collective that follows it, nothing of ours may fail."""
        if self._meeting is not None:
            if not self._meeting.shards.meet(f"{self._meeting.label}/{self._meetings + 1}"):
                raise Unrepeatable("its weights are sharded, and not every rank took part")
            self._meetings += 1

    def _expect_whole(self, module: Module, _: object) -> None:
        self._tracer.expect(
            [weight for inner in module.modules() for weight in self._model.weights_of(inner)]
        )

    def _forward(self) -> list[Tensor]:
        entries = self._logged.entries
        slots = [(entry.serial, slot) for entry in entries for slot in entry.slots]
        slots += [(-1, slot) for slot in self._logged.roots]
        last_use = {slot.serial: user for user, slot in slots}
        strays: dict[int, list[int]] = {}
        for _, slot in slots:
            if slot.index < 0 and slot.held is not None and slot.held.grad_fn is not None:
                strays.setdefault(slot.serial, []).append(_number(slot.held))
        for entry in entries:
            shift = self._shifts[entry.serial] = private.next_sequence_number() - entry.sequence.start
            self._tracer.wanted = {number + shift for number in strays.get(entry.serial, ())}
            self._tracer.stops_at_backward = self._logged.is_inside and entry is entries[-1]
            try:
                self._results[entry.serial] = self._call(entry)
            except ReachedBackward as reached:
                self._results[entry.serial] = reached.args[0]
            except _NotRecorded:  # which matters only if something needs its result
                if entry.is_tracked:
                    raise
            self._tracer.stops_at_backward = False
            for slot in entry.slots:
                if last_use[slot.serial] == entry.serial:
                    self._results.pop(slot.serial, None)
        return [self._resolve(slot) for slot in self._logged.roots] or self._results[entries[-1].serial]

    def _call(self, entry: Entry) -> list[Tensor]:
        function = unwrapped(entry.function)  # DistributedDataParallel would talk to the other ranks
        if function is None:
            raise _NotRecorded
        args, kwargs = substitute(entry.arguments, Slot, self._resolve, 8)
        carried = [slot.held for slot in entry.slots if slot.serial not in self._shifts and slot.is_tracked]
        if carried and carried[0] is not None and self._trace.carried is None:
            self._trace.carried = Call(name_of(function), entry.site, [signature(carried[0])])
        written = args[0] if entry.writes else None
        if written is not None and not self._tracer.memory.is_ours(written):
            if not entry.is_tracked:
                return results_of(None, written)  # the step has made this change already
            written = written.clone()
            args = (written, *args[1:])
        if entry.modules:
            entry.modules.apply()
        if entry.randomness:
            self._generators.rewind(entry.randomness)
        self._tracer.site = entry.site
        packing = entry.packing or self._packing
        offloading = saved_tensors_hooks(*packing) if packing else contextlib.nullcontext()
        with torch.set_grad_enabled(entry.grad_enabled), autocast_as(entry.autocast), offloading:
            self._meet()
            returned = function(*args, **kwargs)
        self._unfinished += [returned] if self._meeting and entry.modules else []
        return results_of(returned, written)

    def _resolve(self, slot: Slot) -> Tensor:
        results, held = self._results.get(slot.serial, []), slot.tensor()
        replayed = results[slot.index] if 0 <= slot.index < len(results) else None
        if held is None:
            if replayed is None:
                raise _NotRecorded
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
        if isinstance(held, Released) and not twins:
            raise _NotRecorded
        return twins[-1] if twins else held.detach().requires_grad_().view_as(held)

    def _backward(self, roots: list[Tensor], gradients: Gradients, watches_calls: bool) -> None:
        logged, tracer, trace = self._logged, self._tracer, self._trace
        trace.losses = [tracer.value_of(root) for root in roots]
        if not logged.roots and not logged.is_inside:
            return
        self.root = sum(float(elements(root.detach()).float().sum()) for root in roots)
        self.is_loss = all(root.numel() == 1 for root in roots)
        given = [*logged.root_gradients, *[None] * len(roots)]
        seeds = [torch.ones_like(root) if seed is None else seed.clone() for root, seed in zip(roots, given)]
        for index, (seed, loss) in enumerate(zip(seeds, trace.losses)):
            node = Node(f"Gradients/Default/seed{index or ''}", SEED, logged.site)
            node.inputs = [loss]
            if not tracer.add(node, [seed]) and (own := given[index]) is not None:
                node.provenance = Provenance(is_received=was_received(own))
            tracer.memory.values[address_of(seed)] = node.outputs[0]
        nodes = autograd_nodes(roots)
        for node in nodes if watches_calls else ():
            if not hasattr(node, "variable"):
                self._undo.enter_context(node.register_prehook(self._noting(node)))
        tracer.site = logged.site
        others = [node.variable for node in nodes if hasattr(node, "variable")]
        first = min((self._shifts[e.serial] + e.sequence.start for e in logged.entries), default=0)
        retain = any(node._sequence_nr() < first for node in nodes)  # a part is the job's own graph
        # On a GPU's own thread, autograd would number its nodes afresh.
        with autocast_as(()), torch.autograd.set_multithreading_enabled(False):
            if self._meeting or any(type(node).__name__ == "CheckpointFunctionBackward" for node in nodes):
                _set_gradients_aside(self._undo, others)
                self._meet()
                self._unfinished.clear()
                gradients.accumulate(roots, seeds, retain)
            else:
                gradients.derive(roots, seeds, others, retain)

    def _noting(self, autograd_node: Any) -> Callable[[Any], None]:
        forward = self._tracer.forward_of(autograd_node)
        shapes = [f"{value.dtype} {list(value.shape)}" for value in forward.inputs]
        call = Call(f"the backward of {forward.word}", forward.stack, shapes, forward.name)
        return lambda _: setattr(self._failed, "call", call)


def _number(tensor: Any) -> int:
    return int(tensor.grad_fn._sequence_nr())


def _is_distributor(module: Module) -> bool:
    return type(module).__module__.startswith(("torch.distributed", "torch.nn.parallel"))
