"""Puts the outermost calls of the training thread on the tape, and stays out of the way inside them."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import Module
from torch.overrides import TorchFunctionMode

from . import private, source
from .diagnose import Failure
from .model import Model
from .state import ModuleState, Randomness, is_capturing
from .tape import Entry, Recording, Tape, results_of
from .tensors import find_tensors

_RANDOM = re.compile(
    r"rand|drop|bernoulli|nomial|normal_?$|gumbel|poisson|rrelu|uniform|exponential|attention|gamma|dirichlet|cauchy|geometric|fractional"
)
_IN_PLACE = re.compile(
    r"__(setitem|i(add|sub|mul|matmul|truediv|floordiv|div|mod|pow|and|or|xor))__|[a-z].*[^_]_"
)
_UNRECORDED = {
    "backward",
    "register_hook",
    "retain_grad",
    "item",
    "__repr__",
    "__format__",
    "__set__",
    "size",
    "dim",
    "__len__",
    "__deepcopy__",
}
_RECORDED_PROPERTIES = {"T", "mT", "H", "mH", "data", "real", "imag"}
_MAX_ERROR_TEXT = 600


class _Traits(NamedTuple):
    is_recorded: bool
    is_random: bool
    writes: bool


@lru_cache(maxsize=4096)
def _traits(function: Any) -> _Traits:
    name = getattr(function, "__name__", "")
    if name == "__get__":
        return _Traits(getattr(function.__self__, "__name__", "") in _RECORDED_PROPERTIES, False, False)
    is_collective = str(getattr(function, "__module__", "")).startswith("torch.distributed")
    return _Traits(
        name not in _UNRECORDED and not is_collective,
        bool(_RANDOM.search(name)),
        bool(_IN_PLACE.fullmatch(name)),
    )


def failure_of(error: BaseException) -> Failure:
    text = " ".join(str(error).split())[:_MAX_ERROR_TEXT]
    return Failure(type(error).__name__, text, source.raised_at(error.__traceback__))


class Recorder(TorchFunctionMode):
    """It is on the stack of modes only between outermost calls, so that operators inside them pay nothing."""

    def __init__(self, model: Model, give_up: Callable[[Exception], None]) -> None:
        super().__init__()
        self.tape = Tape()
        self.is_busy = False  # the training thread is inside an outermost call
        self.thread = 0
        self.failed: tuple[Failure, Recording] | None = None  # the last call, if it raised
        self.derived: tuple[Recording, list[Tensor]] | None = None  # by the last torch.autograd.grad
        self._model, self._give_up = model, give_up
        self._is_hidden = False
        self._open: Entry | None = None

    def start(self) -> None:
        """On the calling thread."""
        self.thread, self.is_busy = threading.get_ident(), False
        if not any(private.function_mode_at(at) is self for at in range(private.count_function_modes())):
            private.push_function_mode(self)

    def stop(self) -> None:
        self.thread, self.tape, self.failed, self.derived = 0, Tape(), None, None
        self._is_hidden = False
        modes = [private.pop_function_mode() for _ in range(private.count_function_modes())]
        for mode in reversed(modes):
            if mode is not self:
                private.push_function_mode(mode)

    def enter(self) -> bool:
        """Begins an outermost call, unless we are in one or on another thread."""
        if self.is_busy or threading.get_ident() != self.thread:
            return False
        count = private.count_function_modes()
        self._is_hidden = count > 0 and private.function_mode_at(count - 1) is self
        if self._is_hidden:
            private.pop_function_mode()
        self.is_busy = True
        return True

    def leave(self) -> None:
        self.is_busy = False
        if self._is_hidden:
            self._is_hidden = False
            private.push_function_mode(self)

    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if private.is_compiling() or not _traits(func).is_recorded:
            return func(*args, **kwargs)
        return self.call(func, func, args, kwargs, _traits(func))

    def call(
        self,
        function: Any,
        body: Any,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        traits: _Traits | None = None,
    ) -> Any:
        """Runs `body`, which is what calling `function` does."""
        if not self.enter():
            return body(*args, **kwargs)
        try:
            entry = self._open = self._begin(function, args, kwargs, traits)
            sequence = private.next_sequence_number()
            try:
                returned = body(*args, **kwargs)
            except Exception as error:
                self.failed = (failure_of(error), self.tape.leading_to(entry) if entry else Recording(()))
                raise
            if entry is not None:
                self._finish(entry, returned, args[0] if entry.writes else None, sequence)
            return returned
        finally:
            self._open = None
            self.leave()

    def take(self, roots: Sequence[Tensor], gradients: Sequence[Tensor | None], retained: bool) -> Recording:
        """For a backward pass. Of those inside a call, as in a compiled step, the first is replayed."""
        entry, self._open = self._open, None
        recording = self.tape.take(roots, gradients, retained)
        if entry is None:
            return recording
        return self.tape.leading_to(entry)._replace(
            root_gradients=gradients, site=recording.site, is_inside=True
        )

    def _begin(
        self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], traits: _Traits | None
    ) -> Entry | None:
        writes = traits is not None and traits.writes and bool(args) and isinstance(args[0], Tensor)
        if (
            torch.is_inference_mode_enabled()
            or private.inside_functorch()
            or is_capturing()
            or "out" in kwargs
        ):
            return None
        if writes and args[0].requires_grad and not torch.is_grad_enabled():
            return None  # an update, or an initialisation
        try:
            entry = self.tape.begin(function, args, kwargs)
            entry.writes = writes
            if function is torch.autograd.grad and not kwargs.get("create_graph"):
                roots = find_tensors(args[0], [])
                self.derived = (self.tape.peek(roots, find_tensors(kwargs.get("grad_outputs"), [])), roots)
            if isinstance(function, Module):
                self.failed = None
                entry.modules = ModuleState(*self._model.inside(function))
                entry.randomness = entry.modules.randomness
            elif traits is None or traits.is_random:
                entry.randomness = Randomness(filter(None, [kwargs.get("generator")]))
        except Exception as error:
            self._give_up(error)
            return None
        return entry

    def _finish(self, entry: Entry, returned: Any, written: Tensor | None, sequence: int) -> None:
        try:
            results = results_of(returned, written)
            if results or private.next_sequence_number() > sequence:
                self.tape.finish(entry, results, sequence)
        except Exception as error:
            self._give_up(error)


for _method in (Recorder.__torch_function__, Recorder.call):
    private.skip_frames(_method)
