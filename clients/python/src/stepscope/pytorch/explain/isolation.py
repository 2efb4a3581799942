"""Keeps a replay from the job's output and random numbers, without disturbing the job's other threads.

What must be put back is put back by Python's and PyTorch's own functions, so no error of ours can prevent it.
"""

from __future__ import annotations

import contextlib
import functools
import io
import random
import sys
import threading
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode, _pop_mode, _push_mode

from ..observe.state import Randomness


class _ByThread:
    """Stands for `ours` on the thread that made it, and for `theirs` on all others."""

    def __init__(self, ours: object, theirs: object) -> None:
        self._choices, self._thread = (theirs, ours), threading.get_ident()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._choices[threading.get_ident() == self._thread], name)


def _replace_here(undo: contextlib.ExitStack, owner: object, name: str, ours: object) -> None:
    theirs = getattr(owner, name)
    stand_in = _ByThread(ours, theirs)
    undo.callback(setattr, owner, name, theirs)
    setattr(owner, name, stand_in)


def silence(undo: contextlib.ExitStack) -> None:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is not None:
            _replace_here(undo, sys, name, io.StringIO())


def follow_threads(undo: contextlib.ExitStack, mode: TorchDispatchMode) -> None:
    """The threads that this one starts, as nn.DataParallel does, run under the mode too."""
    original, starter = threading.Thread.start, threading.get_ident()

    def start(thread: threading.Thread) -> None:
        run = thread.run

        def run_followed() -> None:
            _push_mode(mode)
            try:
                run()
            finally:
                _pop_mode()

        if threading.get_ident() == starter:
            vars(thread)["run"] = run_followed
        original(thread)

    undo.callback(setattr, threading.Thread, "start", original)
    threading.Thread.start = start  # type: ignore[method-assign, assignment]


@functools.cache
def _with_generator(function: Any) -> Callable[..., Any] | None:
    """The same operator, in a form that takes a generator."""
    names = [argument.name for argument in function._schema.arguments]
    if "generator" in names:
        return function  # type: ignore[no-any-return]
    forms = [getattr(function.overloadpacket, name) for name in function.overloadpacket.overloads()]
    wanted = sorted([*names, "generator"])
    return next(
        (form for form in forms if sorted(each.name for each in form._schema.arguments) == wanted), None
    )


class Generators:
    """The replay draws from twins of the CPU's and CUDA's generators, and borrows the step's others."""

    def __init__(self, undo: contextlib.ExitStack, recorded: Iterable[Randomness]) -> None:
        recorded, is_only_thread = list(recorded), threading.active_count() == 1
        self._twin = torch.Generator()
        self._twin.set_state(torch.default_generator.get_state())
        self._twins = {torch.default_generator: self._twin}
        self._reseeds = contextlib.ExitStack()
        undo.push(self._reseeds)
        if is_only_thread:
            undo.callback(torch.default_generator.set_state, torch.default_generator.get_state())
        for generator in {generator for each in recorded for generator, _ in each.states} - {*self._twins}:
            if generator.device.type == "cuda":
                # Its own set_state would have cuDNN's RNNs seed their dropout anew, in the job too.
                undo.callback(generator.graphsafe_set_state, generator.graphsafe_get_state())
                self._twins[generator] = generator.clone_state()
                generator.graphsafe_set_state(self._twins[generator])
            else:
                undo.callback(generator.set_state, generator.get_state())
        self._own_states = {generator: generator.get_state() for generator in self._twins}
        if is_only_thread or any(each.host for each in recorded):
            undo.callback(random.setstate, random.getstate())
            undo.callback(np.random.set_state, np.random.get_state())
        _replace_here(undo, torch.random, "default_generator", self._twin)  # checkpoints save and set it

    def rewind(self, randomness: Randomness) -> None:
        for generator, state in randomness.states:
            self._twins.get(generator, generator).set_state(state)
        if randomness.host:
            random.setstate(randomness.host[0])
            np.random.set_state(randomness.host[1])

    def redirect(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Callable[..., Any]:
        """What to call in the place of an operator that draws random numbers."""
        device = kwargs.get("device") or next(
            (each.device for each in args if isinstance(each, Tensor)), "cpu"
        )
        if function._opname == "_cudnn_init_dropout_state":  # the job was due a new seed, and must get it
            for generator, state in self._own_states.items():
                if generator.device == torch.device(device):
                    self._reseeds.callback(generator.set_state, state)
        is_own = any(isinstance(each, torch.Generator) for each in (*args, *kwargs.values()))
        if is_own or torch.device(device).type != "cpu" or "attention" in function.__name__:
            return function  # type: ignore[no-any-return]
        form = _with_generator(function)
        if form is not None:
            kwargs.pop("generator", None)
            return functools.partial(form, generator=self._twin)
        return functools.partial(self._with_state_swapped, function)

    def _with_state_swapped(self, function: Any, *args: Any, **kwargs: Any) -> Any:
        shared = torch.default_generator
        theirs = shared.get_state()
        shared.set_state(self._twin.get_state())
        try:
            return function(*args, **kwargs)
        finally:
            self._twin.set_state(shared.get_state())
            shared.set_state(theirs)
