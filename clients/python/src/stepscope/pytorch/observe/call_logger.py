"""Puts a thread's outermost calls in the call log, and stays out of the way inside them."""

from __future__ import annotations

import sys
import threading
from collections.abc import Mapping, Sequence
from functools import partial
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
from ..tensors import ATOMS, find_tensors, has_opaque_object, is_plain
from . import samples
from .call_log import CallLog, Entry, LoggedCalls, add_ordinary, results_of
from .patches import End, Patches
from .rollouts import Rollouts, Run
from .scaling import Scaling
from .state import ModuleState, Randomness
from .traits import Traits, known, traits_of

_MAX_ERROR_TEXT = 600
_VALIDATION = torch.distributions.constraints.__file__  # what it computes only decides whether to raise


class Raised(NamedTuple):
    """An exception, without the frames that it would keep alive."""

    name: str
    text: str
    stack: Stack
    logged: LoggedCalls  # it ends with the call that raised or, if none did, with the latest result
    is_in_call: bool


def _name_and_text(error: BaseException) -> tuple[str, str]:
    return type(error).__name__, " ".join(str(error).split())[:_MAX_ERROR_TEXT]


def _is_score(tensor: Tensor) -> bool:
    return not tensor.ndim and tensor.is_floating_point()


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
    resting: Mapping[int, Run] = {}  # by the id of its model, each rollout whose calls go unlogged just now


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
        self.tells_functions = True  # or the follower hears only of the calls of modules
        self.derived: tuple[LoggedCalls, list[Tensor]] | None = None  # by the last torch.autograd.grad
        self._model, self._follower = model, follower
        self._failed: Raised | None = None  # the last call, if it raised
        self._open: Entry | None = None
        self._update: tuple[Optimizer, bool] | None = (
            None  # whose step() runs, and whether the mode was hidden
        )
        self.rollouts = Rollouts()
        self._is_resting = False  # off the stack of modes, in a rollout

    def start(self) -> None:
        """On the calling thread."""
        self._push_below()
        current.logger, current.is_opaque = self, False

    def _push_below(self) -> None:
        """The job's own modes each pop the top one."""
        modes = private.take_function_modes()
        modes.insert(bool(modes) and isinstance(modes[0], DeviceContext), self)
        private.push_function_modes(modes)

    def stop(self) -> None:
        current.logger, current.is_opaque, current.resting = None, True, {}
        self.log, self.listener, self.derived, self._failed = CallLog(), None, None, None
        self.screen = None

    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        if private.is_compiling() or current.is_opaque or type(func).__hash__ is None:
            return func(*args, **(kwargs or {}))
        traits, kwargs = known.get(func), kwargs or {}
        if traits and (not traits.is_seen or sys._getframe(1).f_code.co_filename == _VALIDATION):
            return func(*args, **kwargs)
        if self.screen is not None and not self.is_busy:
            screened = partial(self.screen.call_function, func)
            return self.patches.around(
                lambda _, *call: self._begin_function(func, *call), screened, args, kwargs
            )
        is_pure = traits and traits.is_pure and not (kwargs and (kwargs.get("inplace") or "out" in kwargs))
        if traits is None or not is_pure or self.is_busy or self.listener is not None:
            return self.patches.around(self._begin_function, func, args, kwargs)
        if (tail := self.rollouts.tail) is not None and not torch.is_grad_enabled():
            tail.calls += 1
            if tail.calls <= tail.unlogged:
                return func(*args, **kwargs)
        # Most calls come here, and take at most one turn in the guard instead of two.
        current.is_opaque, first_node = True, private.next_sequence_number()
        try:
            returned = func(*args, **kwargs)
        except Exception as error:
            self.patches.run(self._log_failure, func, args, kwargs, error)
            raise
        finally:
            current.is_opaque = current.logger is None
        if (args and returned is args[0]) or type(returned) in ATOMS:
            return returned
        try:
            entry = add_ordinary and add_ordinary(self.log, func, args, kwargs, returned, first_node)
        except Exception as error:
            self.patches.guard.fail(error)
            return returned
        if entry is None:
            self.patches.run(self._log_pure, func, traits, args, kwargs, returned, first_node)
        elif self.tells_functions or traits.is_followed or (entry.is_tracked and self.rollouts.is_open):
            self.patches.run(self._follow, entry, traits, args, returned)
        return returned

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
            return None
        if traits.writes and args and not self.is_busy:
            self._follower.note_write(traits.name, args, kwargs)
        if traits.reads and not self.is_busy and is_plain(args[0]) and args[0].numel() == 1:
            return lambda read, error: None if error else self._follower.note_read(self.log, args[0], read)
        return self.begin_call(function, args, kwargs, traits) if traits.is_recorded else None

    def _log_pure(
        self,
        function: Any,
        traits: Traits,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        returned: Any,
        first_node: int,
    ) -> None:
        if not (private.inside_functorch() or private.is_tracing() or private.is_capturing()):
            entry = self.log.begin(function, args, kwargs, source.stack())
            self._finish(entry, traits, args, returned, first_node)

    def _log_failure(
        self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], error: Exception
    ) -> None:
        if end := self._begin_function(function, args, kwargs):
            end(None, error)

    def _finish(
        self, entry: Entry, traits: Traits | None, args: tuple[Any, ...], returned: Any, first_node: int
    ) -> None:
        is_tensor = type(returned) is Tensor and not entry.writes
        results = [returned] if is_tensor else results_of(returned, args[0] if entry.writes else None)
        if not results and private.next_sequence_number() == first_node:
            return
        self.log.finish(entry, results, first_node)
        self._follow(entry, traits, args, returned)

    def _follow(self, entry: Entry, traits: Traits | None, args: tuple[Any, ...], returned: Any) -> None:
        if traits is None or self.tells_functions:
            self._follower.note_call(self.log, entry, args, returned)
        if self.rollouts.is_open:
            may_score = traits is None or traits.may_score
            if entry.is_tracked or (may_score and any(map(_is_score, find_tensors(returned, [])))):
                self.rollouts.note_other_work()
        if traits is None:
            return
        if entry.is_tracked and traits.may_scale:
            self.scaling.note(traits.name, args, returned)
        elif traits.moves and args and type(returned) is Tensor and not entry.writes:
            samples.note_move(args[0], returned)

    def _rests_for(self, module: Module) -> bool:
        """An outermost call of a module says whether the torch calls after it are logged."""
        run = self.rollouts.skips(module, torch.is_grad_enabled())
        if run is not None and self.listener is None and self.screen is None:
            self._is_resting = self._is_resting or self._hide()
            if self._is_resting:
                current.resting = {**current.resting, id(module): run}
            return self._is_resting
        if self._is_resting:
            self._is_resting, current.resting = False, {}
            self._push_below()
        return False

    def begin_call(
        self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], traits: Traits | None = None
    ) -> End | None:
        """Of a module, a compiled function or an autograd.Function; with `traits`, of a torch function."""
        if self._update is not None:
            self._recover()
        listener, is_outermost = self.listener, not self.is_busy
        is_skipped = (
            is_outermost and traits is None and isinstance(function, Module) and self._rests_for(function)
        )
        if is_skipped or private.is_capturing() or private.is_tracing():
            return self.stand_aside()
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
                self._finish(entry, traits, args, returned, first_node)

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
        entry = self._open = self.log.begin(function, args, kwargs, source.stack())
        entry.writes, entry.is_random = writes, traits is not None and traits.is_random
        if function is torch.autograd.grad and not kwargs.get("create_graph"):
            roots = find_tensors(args[0] if args else kwargs["outputs"], [])
            logged = self.log.peek(roots, find_tensors(kwargs.get("grad_outputs"), []))
            self.derived = (logged, [root.detach() for root in roots]) if roots else self.derived
        if isinstance(function, Module):
            self._failed = None
            entry.modules = ModuleState(self._model.inside(function))
            entry.randomness = entry.modules.randomness
        elif traits is None or traits.is_random:
            entry.randomness = Randomness(filter(None, [kwargs.get("generator")]))
        return entry

    def take(
        self, roots: Sequence[Tensor], gradients: Sequence[Tensor | None], retained: bool
    ) -> LoggedCalls:
        """For a backward pass. Of those inside a call, as in a compiled step, the first is replayed."""
        self._recover()
        self.rollouts.end(self._is_resting)
        if self._is_resting:
            current.resting = {}
        entry, self._open = self._open, None
        logged = self.log.take(roots, gradients, retained)
        if entry is None:
            if self.screen is not None:
                self.screen.expect_backward(logged)
            return logged
        inside = self.log.leading_to(entry)
        inside.root_gradients, inside.site, inside.is_inside = gradients, logged.site, True
        return inside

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
    private.push_function_modes(mode for mode in modes if not isinstance(mode, CallLogger))


private.skip_frames(CallLogger.__torch_function__)
