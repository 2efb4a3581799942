"""Follows each model's mode, and what becomes of its output in training mode with no gradient."""

from __future__ import annotations

import dataclasses
import weakref
from collections import deque
from collections.abc import Callable, Collection
from typing import Any

from torch import Tensor, nn
from torch.nn import Module
from torch.nn.modules.batchnorm import _BatchNorm
from torch.nn.modules.dropout import _DropoutNd

from ...graph.losses import FAMILIES, MOVES
from ...places import Stack
from ...readings import Evaluation, Mode, Training
from ..model import Model, Weight, descendants, unwrapped
from ..tensors import find_tensors, is_plain
from .call_log import CallLog, Entry, LoggedCalls
from .traits import name_of

_SCORES = {*FAMILIES, "eq", "ne", "sub", "rsub", "ctc_loss"}
_DECISIONS = {
    *MOVES,
    *("argmax", "max", "topk", "softmax", "log_softmax", "sigmoid", "exp", "round", "gt", "ge", "lt", "le"),
    *("cat", "concat", "detach", "data", "long", "int"),
}
_MAX_WALK, _MAX_INPUTS, _MAX_PASSES_IN_EVAL = 8, 1024, 256


def _affected_by_mode(module: Module) -> str:
    if isinstance(module, _BatchNorm):
        return "BatchNorm" * module.track_running_stats
    if isinstance(module, (_DropoutNd, nn.RNNBase, nn.MultiheadAttention)):
        return "dropout" * bool(getattr(module, "p", None) or getattr(module, "dropout", None))
    forward = getattr(type(module), "forward", None)  # that of a scripted module raises
    names = getattr(getattr(forward, "__code__", None), "co_names", ())
    rates = [rate for key, rate in vars(module).items() if "drop" in key and type(rate) is float]
    return "dropout" * ("training" in names and "dropout" in names and (any(rates) or not rates))


def _is_blank(module: Module) -> bool:
    if not isinstance(module, _BatchNorm) or module.running_var is None or not is_plain(module.running_var):
        return False
    return bool(module.running_var.eq(1).all())


@dataclasses.dataclass
class _Stretch:
    stack: Stack
    inputs: dict[tuple[int, ...], weakref.ref[Tensor]]
    calls: int = 0
    repeats_input: bool = False
    scored_at: Stack | None = None


class Modes:
    def __init__(self, model: Model, tell: Callable[[object], None]) -> None:
        self._model, self._tell = model, tell
        self._modes: weakref.WeakKeyDictionary[Module, Mode] = weakref.WeakKeyDictionary()
        self._switches: deque[tuple[weakref.ref[Module], Stack]] = deque(maxlen=8)
        self._passes_in_eval: weakref.WeakKeyDictionary[Mode, int] = weakref.WeakKeyDictionary()
        self._calls_in_eval = 0  # since the last backward pass or switch
        self._trained_on: dict[tuple[int, ...], weakref.ref[Tensor]] = {}
        self._stretches: dict[Mode, _Stretch] = {}
        self._candidates: dict[int, _Stretch] = {}  # by the serial of their entries

    @property
    def is_evaluating(self) -> bool:
        """Since the last backward pass, a model that its mode changes has run in training mode, untracked."""
        return bool(self._stretches)

    def note_switch(self, module: Module, stack: Stack) -> None:
        self._switches.append((weakref.ref(module), stack))
        self._calls_in_eval = 0
        for each, mode in self._modes.items():
            if weakref.ref(each) in self._model.inside(module).modules:
                mode.set_at, mode.was_evaluated = stack, False

    def _mode_of(self, called: Module) -> Mode:
        module = unwrapped(called)
        mode = self._modes.get(module)
        if mode is None:
            inside = descendants(module)
            mode = self._modes[module] = Mode(type(module).__name__)
            mode.affected = sorted(set(filter(None, map(_affected_by_mode, inside))))
            for switched, stack in self._switches:
                if (root := switched()) is not None and module in descendants(root):
                    mode.set_at = stack
        mode.is_training = module.training
        return mode

    def note_call(self, log: CallLog, entry: Entry, args: tuple[Any, ...], returned: Any) -> None:
        module = entry.function if entry.modules else None
        if self._candidates and not entry.is_tracked:
            name = name_of(entry.function)
            if (name in _SCORES or name.endswith("Loss")) and len(entry.slots) > 1:
                self._note_score(log, entry)
        if module is None:
            return
        mode = self._mode_of(module)
        self._calls_in_eval += not mode.is_training
        if not mode.affected or not mode.is_training:
            return
        if entry.grad_enabled:
            self._trained_on = {}
            self._is_repeated(self._trained_on, args)
            return
        stretch = self._stretches.get(mode) or self._stretches.setdefault(
            mode, _Stretch(entry.site, self._trained_on.copy())
        )
        stretch.calls += 1
        stretch.repeats_input |= self._is_repeated(stretch.inputs, args)
        ranks = {tensor.ndim > 0 for tensor in find_tensors(returned, [])}
        if ranks == {True, False}:  # it has computed a loss itself
            stretch.scored_at = entry.site
        if len(self._candidates) < _MAX_INPUTS:
            self._candidates[entry.serial] = stretch

    @staticmethod
    def _is_repeated(seen: dict[tuple[int, ...], weakref.ref[Tensor]], args: tuple[Any, ...]) -> bool:
        """An address counts only while its tensor lives, since a later batch may be given the same."""
        first = next(iter(find_tensors(args, [])), None)
        if first is None or not is_plain(first) or len(seen) > _MAX_INPUTS:
            return False
        key = (first.data_ptr(), *first.shape)
        earlier, seen[key] = seen.get(key), weakref.ref(first if first._base is None else first._base)
        return earlier is not None and earlier() is not None

    def _note_score(self, log: CallLog, entry: Entry) -> None:
        """One operand must come from the model with no averaging on the way, and another not from it."""
        found: list[_Stretch | None] = []
        for slot in entry.slots[:2]:
            maker = log.maker_of(slot)
            for _ in range(_MAX_WALK):
                if maker is None or not maker.slots or name_of(maker.function) not in _DECISIONS:
                    break
                maker = log.maker_of(maker.slots[-1 if name_of(maker.function) in ("cat", "concat") else 0])
            found.append(self._candidates.get(maker.serial) if maker else None)
        if found.count(None) == 1:
            stretch = next(filter(None, found))
            stretch.scored_at = stretch.scored_at or entry.site

    def note_pass(self, step: int, logged: LoggedCalls, fed: Collection[Weight]) -> None:
        if self._stretches:
            self.flush(step)
        own_calls, calls = 0, []
        for called, entry in logged.module_calls:
            module = unwrapped(called)
            own_calls += not module.training
            if entry.grad_enabled:
                calls.append((module, entry))
        was_evaluated, self._calls_in_eval = self._calls_in_eval > own_calls, 0
        modes = []
        for module, entry in calls:
            mode = self._modes.get(module)
            if mode is None or not mode.affected:
                continue
            mode.is_training = entry.modules is not None and entry.modules.was_training(module)
            self._passes_in_eval[mode] = 0 if mode.is_training else self._passes_in_eval.get(mode, 0) + 1
            if self._passes_in_eval[mode] > _MAX_PASSES_IN_EVAL:
                continue
            if not mode.is_training:
                inside = descendants(module)
                if not any(weight in fed for each in inside for weight in self._model.weights_of(each)):
                    continue
                mode.was_evaluated |= was_evaluated
                if self._passes_in_eval[mode] == 1:
                    mode.has_blank_statistics = any(map(_is_blank, inside))
            modes.append(mode)
        if modes:
            self._tell(Training(step, modes, calls[0][1].site))

    def flush(self, step: int) -> None:
        stretches, self._stretches, self._candidates = self._stretches, {}, {}
        for mode, it in stretches.items():
            self._tell(Evaluation(step, mode, it.calls, it.repeats_input, it.stack, it.scored_at))
