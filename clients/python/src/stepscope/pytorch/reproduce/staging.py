"""In the process that `stepscope reproduce` starts: puts the saved step in the place of the first one."""

from __future__ import annotations

import itertools
import os
import random
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import Module

from ...findings import listing
from ...places import is_installed
from .. import private, source
from ..explain import ranks
from ..explain.step import Step
from ..model import Model, descendants
from ..observe.call_log import CallLog, LoggedCalls, Slot
from ..observe.call_logger import CallLogger, Follower, current
from ..observe.patches import Arguments, End, Keywords, Patches
from ..observe.state import ModuleState, Parts, Randomness
from ..observe.traits import Traits, traits_of
from ..tensors import find_tensors
from . import calls
from .inputs import Inputs
from .networks import Networks
from .record import Call, Reader

if TYPE_CHECKING:
    from ..loop import Loop

_MOST_TRIES = 3  # a script may call its model, with gradients, before it trains
_MOST_COMPARED = 64  # saved calls of one name
_OURS = str(Path(__file__).parents[2])


def _open(folder: Path, rank: int, world_size: int) -> Reader:
    """This rank's part. A rank that has none takes another's weights, and keeps its own inputs."""
    saved = sorted(int(path.name.removeprefix("rank_")) for path in folder.glob("rank_*"))
    reader = Reader(folder / f"rank_{rank if rank in saved else saved[0]}")
    record = reader.record
    if record.is_sharded and (record.world_size != world_size or rank not in saved):
        was_saved = (
            f"were sharded over {record.world_size} ranks" if rank in saved else "were not saved for it"
        )
        record.networks, record.gaps = [], [f"Rank {rank} has no saved weights: they {was_saved}."]
    if rank not in saved and (rank or saved[0] < world_size):
        record.inputs, record.calls = [], []
    return reader


def _is_any_file_newer(than: float) -> bool:
    modules = [module for name, module in list(sys.modules.items()) if name != "sitecustomize"]
    files = (getattr(module, "__dict__", {}).get("__file__") for module in modules)
    own = (it for it in files if isinstance(it, str) and not is_installed(it) and not it.startswith(_OURS))
    return any(os.path.getmtime(file) > than for file in own if os.path.isfile(file))


def _change_arguments_once(module: Module, given: tuple[Arguments, Keywords]) -> None:
    def change(*_: object) -> tuple[Arguments, Keywords]:
        hook.remove()
        return given

    hook = module.register_forward_pre_hook(change, prepend=True, with_kwargs=True)


class _Try:
    """One forward pass that is given the saved step."""

    def __init__(self, staging: Staging, reader: Reader, log: CallLog) -> None:
        self.networks = Networks(reader, staging.note)
        self.inputs = Inputs(reader, log, self.load_network, staging.note)
        self.serials: set[int] = set()  # of the calls that were the step's own
        self.unmatched: dict[str, list[Call]] = {}
        self._model, self._log, self._seen = staging.model, log, log.serial
        for call in reader.record.calls:
            self.unmatched.setdefault(call.name, []).append(call)

    def catch_up(self) -> set[int]:
        """Takes in the calls that have been logged since, and returns `serials`."""
        for serial in range(self._seen + 1, self._log.serial + 1):
            it = self._log.maker_of(Slot(serial, 0, None))
            if it is not None and calls.trains(it.function, it.slots, it.grad_enabled, self.serials):
                self.serials.add(serial)
        self._seen = self._log.serial
        return self.serials

    def load_network(self, function: object) -> None:
        model = self._model
        if isinstance(function, Module):
            model.weights([function], (), ())  # which finds the modules around it
        elif calls.is_compiled(function):
            model.weights((), (), list(model.optimizers))
        for root in calls.roots_used_by(function, model):
            self.networks.load(root)

    def match(self, function: Any, code: str, numbers: list[str]) -> Call | None:
        waiting = self.unmatched.get(calls.call_name(function), [])
        near = waiting[:_MOST_COMPARED]
        choices = itertools.chain(
            (at for at, call in enumerate(near) if call.code == code),
            (at for at, call in enumerate(near) if call.numbers and call.first_numbers == numbers),
            (at for at, call in enumerate(near) if call.generators and not call.numbers),
        )
        return next((waiting.pop(at) for at in choices), None)


class Staging:
    def __init__(self, folder: str, model: Model) -> None:
        self.model = model
        self._folder = Path(folder)
        self._readers: dict[tuple[int, int], Reader] = {}
        self._try: _Try | None = None
        self._is_given = False  # a pass of this turn has had the saved step, so the others keep their inputs
        self._tries = self._turns = 0
        self._remarks: dict[str, bool] = {}

    def follow(self, loop: Loop) -> None:
        loop.before_stop.append(lambda step, _: self._judge(loop, step))

    def make_logger(self, patches: Patches, model: Model, follower: Follower) -> CallLogger:
        return _Logger(patches, model, follower, self)

    def note(self, remark: str, is_doubt: bool) -> None:
        self._remarks[remark] = is_doubt

    def _open(self) -> Reader:
        """A script may build its model before it knows its rank."""
        place = ranks.place()
        if place not in self._readers:
            self._readers[place] = _open(self._folder, *place)
        return self._readers[place]

    def prepare(
        self, logger: CallLogger, function: Any, args: Arguments, kwargs: Keywords
    ) -> tuple[Arguments, Keywords]:
        """Before an outermost call. Returns its arguments, with the saved step's numbers among them."""
        if self._is_given or logger.is_busy or logger.is_muted or private.inside_functorch():
            return args, kwargs
        slots = [logger.log.slot(tensor) for tensor in find_tensors((args, kwargs), [])]
        earlier = self._try.catch_up() if self._try else ()
        if not calls.trains(function, slots, torch.is_grad_enabled(), earlier):
            return args, kwargs
        reader, name = self._open(), calls.call_name(function)
        if self._try is None:
            is_model = isinstance(function, Module) or calls.is_compiled(function)
            if not is_model and name not in [it.name for it in reader.record.calls[:1]]:
                return args, kwargs
            self._try = _Try(self, reader, logger.log)
        attempt, come_back = self._try, logger.stand_aside()
        try:
            for place, slot in enumerate(slots):
                is_input = slot.serial not in attempt.serials and not slot.is_tracked
                if is_input and id(slot.held) not in attempt.networks.owned:
                    attempt.inputs.give(slot, f"{name}/{place}")
            attempt.load_network(function)
        finally:
            come_back(None, None)
        numbers = calls.numbers_in((args, kwargs))
        call = attempt.match(function, calls.code_at(source.stack()), numbers)
        if call is None:
            return args, kwargs
        self._rewind(call, function, kwargs)
        if len(call.numbers) != len(numbers) or call.numbers == numbers:
            return args, kwargs
        merged = [
            now if first == then else then
            for first, then, now in zip(call.first_numbers, call.numbers, numbers)
        ]
        if changed := [f"{then} for {now}" for then, now in zip(merged, numbers) if then != now]:
            self.note(f"{name} was given {listing(changed)}, as in the saved step.", False)
        return calls.with_numbers((args, kwargs), merged)  # type: ignore[no-any-return]

    def _rewind(self, call: Call, function: Any, kwargs: Keywords) -> None:
        if isinstance(function, Module):
            randomness = ModuleState(Parts(list(descendants(function)))).randomness
        else:
            randomness = Randomness(filter(None, [kwargs.get("generator")]))
        for (generator, state), stored in zip(randomness.states, call.generators):
            if [*state.shape] == stored[1]:  # or it is another kind of device's
                generator.set_state(self._open().load(stored))
        if call.host:
            (version, words, gauss), numpy_state = call.host
            random.setstate((version, tuple(words), gauss))
            np.random.set_state(tuple(numpy_state))

    def note_backward(self, logged: LoggedCalls) -> None:
        if self._try is None or self._is_given:
            return
        first = min(self._try.serials, default=None)  # none is logged yet if that call makes the pass itself
        is_before = first is None or self._turns < self._open().record.turn
        self._is_given = is_before or any(entry.serial == first for entry in logged.entries)
        self._tries += not self._is_given
        if self._tries == _MOST_TRIES:
            self._is_given = True
            self.note(
                "The job made no backward pass from the saved inputs, as when it drops a bad batch.", False
            )
        elif not self._is_given:
            self._try = None

    def _judge(self, loop: Loop, step: Step) -> None:
        """At each stop. The status tells `stepscope reproduce` how far the step was the saved one."""
        record, attempt = self._open().record, self._try
        has_failed = step.is_alone or loop.monitor.has_error
        if not has_failed and attempt is None and 0 < self._tries < _MOST_TRIES:
            return
        if not has_failed and self._turns < record.turn:
            self._turns, self._try, self._is_given = self._turns + 1, None, False
            return
        for gap in record.gaps:
            self.note(gap, True)
        if attempt is None:
            self.note("The first step made none of the saved step's calls.", True)
        elif record.networks and not attempt.networks.is_any_loaded:
            self.note("The model has changed so much that none of the saved weights fit.", True)
        elif unused := [
            f"{it.dtype} {it.shape} of {it.use.partition('/')[0]}" for it in attempt.inputs.unused
        ]:
            self.note(
                f"Today's code took no input like the {listing(unused)}.", not attempt.inputs.is_any_given
            )
        loop.monitor.status.fields["reproduction"] = {
            "remarks": list(self._remarks),
            "is_in_doubt": any(self._remarks.values()),
            "is_edited": _is_any_file_newer(record.began),
            "has_begun": attempt is not None,
        }
        loop.monitor.status.post()
        loop.monitor.is_last_step = self._is_given = True


class _Logger(CallLogger):
    """Lets the staging act before each outermost call is logged, so that a replay finds what the call did."""

    def __init__(self, patches: Patches, model: Model, follower: Follower, staging: Staging) -> None:
        super().__init__(patches, model, follower)
        self._staging = staging

    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        if not (private.is_compiling() or current.is_opaque):
            args, kwargs = self.patches.run(self._prepare_function, func, args, kwargs or {}) or (
                args,
                kwargs,
            )
        return super().__torch_function__(func, types, args, kwargs)

    def _prepare_function(
        self, function: Any, args: Arguments, kwargs: Keywords
    ) -> tuple[Arguments, Keywords] | None:
        traits = traits_of(function)
        is_logged = traits.is_seen and traits.is_recorded and "out" not in kwargs
        return self._staging.prepare(self, function, args, kwargs) if is_logged else None

    def begin_call(
        self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], traits: Traits | None = None
    ) -> End | None:
        if traits is None:
            given = self._staging.prepare(self, function, args, kwargs)
            if given[0] is not args and isinstance(function, Module):
                args, kwargs = given
                _change_arguments_once(function, given)
        return super().begin_call(function, args, kwargs, traits)

    def take(
        self, roots: Sequence[Tensor], gradients: Sequence[Tensor | None], retained: bool
    ) -> LoggedCalls:
        logged = super().take(roots, gradients, retained)
        self._staging.note_backward(logged)
        return logged


private.skip_frames(_Logger.__torch_function__)
