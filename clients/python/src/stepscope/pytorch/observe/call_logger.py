"""Puts a thread's outermost calls in the call log, and stays out of the way inside them."""

from __future__ import annotations

import re
import sys
import threading
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor
from torch.nn import Module
from torch.optim import Optimizer
from torch.overrides import TorchFunctionMode
from torch.utils._device import DeviceContext

from ...places import Stack
from .. import private, source
from ..model import Model
from ..tensors import find_tensors, has_opaque_object, is_plain
from .call_log import CallLog, Entry, LoggedCalls, results_of
from .patches import End, Patches
from .scaling import Scaling
from .state import ModuleState, Randomness

_RANDOM = re.compile(
    r"rand|drop|bernoulli|nomial|normal_?$|gumbel|poisson|rrelu|uniform|exponential|attention|gamma|dirichlet|cauchy|geometric|fractional"
)
_IN_PLACE = re.compile(
    r"__(setitem|i(add|sub|mul|matmul|truediv|floordiv|div|mod|pow|and|or|xor))__|[a-z].*[^_]_"
)
_UNRECORDED = {
    *("backward", "register_hook", "retain_grad", "size", "dim"),
    *("__len__", "__deepcopy__"),
}
_READS = {"item", "__float__", "__bool__", "__repr__", "__format__"}
_RECORDED_PROPERTIES = {"T", "mT", "H", "mH", "data", "real", "imag"}
_MAX_ERROR_TEXT = 600
_MAX_PASSED_FUNCTIONS = 4096


class Traits(NamedTuple):
    name: str
    is_seen: bool  # it can bear on a gradient or a weight
    is_recorded: bool = False
    is_random: bool = False
    writes: bool = False  # to its first argument
    reads: bool = False  # it brings a tensor's value into Python


@lru_cache(maxsize=4096)
def traits_of(function: Any) -> Traits:
    name = getattr(function, "__name__", "")
    if name == "__get__":
        name = getattr(function.__self__, "__name__", "")
        return Traits(name, name in _RECORDED_PROPERTIES, True)
    if name == "__set__":
        return Traits(name, getattr(function.__self__, "__name__", "") == "data", writes=True)
    if name in _READS:
        return Traits(name, True, reads=True)
    if name.startswith("_foreach_") and name.endswith("_"):
        return Traits(name, True, writes=True)
    is_seen = name not in _UNRECORDED and not str(getattr(function, "__module__", "")).startswith(
        "torch.distributed"
    )
    return Traits(name, is_seen, True, bool(_RANDOM.search(name)), bool(_IN_PLACE.fullmatch(name)))


def name_of(function: Any) -> str:
    return type(function).__name__ if isinstance(function, Module) else traits_of(function).name.strip("_")


class Raised(NamedTuple):
    """An exception, without the frames that it would keep alive."""

    name: str
    text: str
    stack: Stack
    logged: LoggedCalls  # it ends with the call that raised or, if none did, with the latest result
    is_in_call: bool


def _name_and_text(error: BaseException) -> tuple[str, str]:
    return type(error).__name__, " ".join(str(error).split())[:_MAX_ERROR_TEXT]


class Listener(Protocol):
    """One who wants to know of the calls inside the outermost ones too."""

    def looks_inside(self, function: Any) -> bool: ...

    def begin_call(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> End | None: ...

    def begin_backward(self, roots: Sequence[Tensor]) -> End | None: ...


class Follower(Protocol):
    """One who wants to know of the outermost calls."""

    def note_call(self, log: CallLog, entry: Entry, args: tuple[Any, ...], returned: Any) -> None: ...

    def note_read(self, log: CallLog, tensor: Tensor, read: Any) -> None: ...

    def note_write(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None: ...


class Screen(Protocol):
    """One who looks at what the outermost calls and the backward pass compute."""

    def begin_call(self, is_wrapped: bool) -> None:
        """`is_wrapped` is for a module, and for what comes to `call_function`."""

    def call_function(self, function: Any, /, *args: Any, **kwargs: Any) -> Any: ...

    def end_call(self, entry: Entry) -> None: ...

    def expect_backward(self, logged: LoggedCalls) -> None: ...


class _Current(threading.local):
    logger: CallLogger | None = None
    is_opaque = True  # nobody wants to know of the calls that this thread makes just now


current = _Current()


class CallLogger(TorchFunctionMode):
    """It is on the stack of modes only between outermost calls, so that operators inside them pay nothing."""

    def __init__(self, patches: Patches, model: Model, follower: Follower) -> None:
        super().__init__()
        self.patches, self.log, self.scaling = patches, CallLog(), Scaling()
        self.listener: Listener | None = None
        self.screen: Screen | None = None
        self.is_busy = False  # inside an outermost call
        self.is_muted = False  # backward passes and updates are not the job's steps just now
        self.is_replaying = False
        self.derived: tuple[LoggedCalls, list[Tensor]] | None = None  # by the last torch.autograd.grad
        self._model, self._follower = model, follower
        self._failed: Raised | None = None  # the last call, if it raised
        self._open: Entry | None = None
        self._update: tuple[Optimizer, bool] | None = (
            None  # whose step() runs, and whether the mode was hidden
        )
        self._passed_on: set[int] = set()  # the ids of functions of no interest
        self._kept: list[Any] = []  # so that those ids stay theirs

    def start(self) -> None:
        """On the calling thread. It goes below the job's own modes, which each pop the top one."""
        modes = private.take_function_modes()
        modes.insert(bool(modes) and isinstance(modes[0], DeviceContext), self)
        private.push_function_modes(modes)
        current.logger, current.is_opaque = self, False

    def stop(self) -> None:
        current.logger, current.is_opaque = None, True
        self.log, self.listener, self.derived, self._failed = CallLog(), None, None, None
        self.screen = None

    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        if private.is_compiling() or current.is_opaque or id(func) in self._passed_on:
            return func(*args, **(kwargs or {}))
        if self.screen is None or self.is_busy:
            return self.patches.around(self._begin_function, func, args, kwargs or {})
        screened = partial(self.screen.call_function, func)
        return self.patches.around(
            lambda _, *call: self._begin_function(func, *call), screened, args, kwargs or {}
        )

    def _hide(self) -> bool:
        count = private.count_function_modes()
        is_on_top = count > 0 and private.function_mode_at(count - 1) is self
        if is_on_top:
            private.pop_function_mode()
        return is_on_top

    def stand_aside(self, looks_inside: bool = False) -> End:
        """For the length of a call."""
        was_busy, was_opaque, is_hidden = self.is_busy, current.is_opaque, not looks_inside and self._hide()
        self.is_busy, current.is_opaque = True, not looks_inside

        def come_back(*_: object) -> None:
            self.is_busy, current.is_opaque = was_busy, was_opaque
            if is_hidden:
                private.push_function_mode(self)

        return come_back

    # Calls

    def _begin_function(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> End | None:
        traits = traits_of(function)
        if not traits.is_seen:
            if traits.name not in ("", "__set__") and len(self._kept) < _MAX_PASSED_FUNCTIONS:
                self._passed_on.add(id(function))
                self._kept.append(function)
            return None
        if traits.writes and args and not self.is_busy:
            self._follower.note_write(traits.name, args, kwargs)
        if traits.reads and not self.is_busy and is_plain(args[0]) and args[0].numel() == 1:
            return lambda read, error: None if error else self._follower.note_read(self.log, args[0], read)
        return self.begin_call(function, args, kwargs, traits) if traits.is_recorded else None

    def begin_call(
        self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], traits: Traits | None = None
    ) -> End | None:
        """Of a module, a compiled function or an autograd.Function; with `traits`, of a torch function."""
        self._recover()
        if private.is_capturing() or private.is_tracing():
            return self.stand_aside()
        listener, is_outermost = self.listener, not self.is_busy
        entry = self._begin_entry(function, args, kwargs, traits) if is_outermost else None
        end_listening = None if listener is None else listener.begin_call(function, args, kwargs)
        come_back = self.stand_aside(listener is not None and listener.looks_inside(function))
        first_node, screen = private.next_sequence_number(), self.screen if entry else None
        if screen is not None:
            screen.begin_call(traits is not None or isinstance(function, Module))

        def end(returned: Any, error: BaseException | None) -> None:
            come_back(None, None)
            if end_listening is not None:
                end_listening(returned, error)
            if not is_outermost:
                return
            self._open = None
            if screen is not None and entry is not None:
                screen.end_call(entry)
            if error is not None:
                self.note_outcome(error, self.log.leading_to(entry) if entry else LoggedCalls(()))
            elif entry is not None:
                results = results_of(returned, args[0] if entry.writes else None)
                if results or private.next_sequence_number() > first_node:
                    self.log.finish(entry, results, first_node)
                    self._follower.note_call(self.log, entry, args, returned)
                if traits is not None and entry.is_tracked:
                    self.scaling.note(traits.name, args, returned)

        return end

    def _begin_entry(
        self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], traits: Traits | None
    ) -> Entry | None:
        writes = traits is not None and traits.writes and bool(args) and isinstance(args[0], Tensor)
        if private.inside_functorch() or "out" in kwargs:
            return None
        if not torch.is_grad_enabled():
            if writes and args[0].requires_grad:
                return None  # an update, or an initialisation
            if traits is None and has_opaque_object(args, kwargs):
                return None  # such as a cache of keys and values, which we could neither weigh nor rewind
        entry = self._open = self.log.begin(function, args, kwargs)
        entry.writes, entry.is_random = writes, traits is not None and traits.is_random
        if function is torch.autograd.grad and not kwargs.get("create_graph"):
            roots = find_tensors(args[0] if args else kwargs["outputs"], [])
            logged = self.log.peek(roots, find_tensors(kwargs.get("grad_outputs"), []))
            self.derived = (logged, [root.detach() for root in roots])
        if isinstance(function, Module):
            self._failed = None
            entry.modules = ModuleState(*self._model.inside(function))
            entry.randomness = entry.modules.randomness
        elif traits is None or traits.is_random:
            entry.randomness = Randomness(filter(None, [kwargs.get("generator")]))
        return entry

    def take(
        self, roots: Sequence[Tensor], gradients: Sequence[Tensor | None], retained: bool
    ) -> LoggedCalls:
        """For a backward pass. Of those inside a call, as in a compiled step, the first is replayed."""
        self._recover()
        entry, self._open = self._open, None
        logged = self.log.take(roots, gradients, retained)
        if entry is None:
            if self.screen is not None:
                self.screen.expect_backward(logged)
            return logged
        return self.log.leading_to(entry)._replace(root_gradients=gradients, site=logged.site, is_inside=True)

    # Updates

    def begin_update(self, optimizer: Optimizer) -> None:
        """Unlike other calls it is not opaque, so that the next call can see whether it has raised."""
        if not self.is_busy:
            self._update, self.is_busy = (optimizer, self._hide()), True

    def end_update(self, optimizer: Optimizer) -> None:
        if self._update is not None and self._update[0] is optimizer:
            if self._update[1]:
                private.push_function_mode(self)
            self._update, self.is_busy = None, False

    def _recover(self) -> None:
        """No hook tells of a step() that raised."""
        if self._update is not None:
            frame: Any = sys._getframe()
            while frame is not None and frame.f_globals.get("__name__") != Optimizer.__module__:
                frame = frame.f_back
            if frame is None:
                self.end_update(self._update[0])

    # Exceptions

    def note_outcome(self, error: BaseException | None, logged: LoggedCalls) -> None:
        self._failed = None
        if isinstance(error, Exception):
            self._failed = Raised(*_name_and_text(error), (), logged, True)

    def describe(self, error: BaseException) -> Raised:
        failed, self._failed = self._failed, None
        for cause in (error, error.__cause__, error.__context__):
            if failed is not None and cause is not None and failed[:2] == _name_and_text(cause):
                return failed._replace(stack=source.raised_at(cause.__traceback__))
        return Raised(*_name_and_text(error), source.raised_at(error.__traceback__), self.log.latest(), False)


def remove_from_stack() -> None:
    """PyTorch puts a mode back after each call, even one that was stopped meanwhile."""
    modes = private.take_function_modes()
    private.push_function_modes(mode for mode in modes if type(mode) is not CallLogger)


private.skip_frames(CallLogger.__torch_function__)
