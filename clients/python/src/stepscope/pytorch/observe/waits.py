"""Hooks on the places where a step waits: for a batch, and for other ranks."""

from __future__ import annotations

import contextlib
import functools
import os
import signal
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import dataloader
from torch.utils.data._utils import signal_handling

from ...guard import Guard, start_thread
from ...progress import faults, stacks, workers
from ...progress.stalls import Framework, Wait
from ...progress.stopwatch import BACKWARD, DATA, OURS, WAIT, Stopwatch
from ...progress.workload import count_oom_kills
from .. import private
from . import collectives
from .patches import Arguments, End, Function, Keywords, Patches

if TYPE_CHECKING:
    from ..loop import Loop

_LOOK_SECONDS = 0.5
_FIRST_BATCH_SECONDS = 10  # of idling, after which a process that has not trained yet is watched all the same
_MOST_WORKERS_SHOWN = 2


def _await_first_batch(loop: Loop, has_come: threading.Event) -> None:
    stalls = loop.monitor.reporter.stalls
    while not has_come.wait(_LOOK_SECONDS) and not loop.monitor.has_begun:
        stalls.sample()
        if stalls.current.get("idle_seconds", 0) >= _FIRST_BATCH_SECONDS:
            loop.begin()


class Waits(Framework):
    loop: Loop  # it changes after a fork

    def __init__(self, patches: Patches, mailbox: str, on_group: Callable[[], None]) -> None:
        self.oom_kills = 0  # when the latest workers started
        self._patches, self._mailbox, self._on_group = patches, mailbox, on_group
        self._collectives = collectives.Collectives()
        self._iterator: Callable[[], Any] = lambda: None

    @property
    def _stopwatch(self) -> Stopwatch:
        return self.loop.monitor.reporter.stopwatch

    def install(self) -> None:
        patches = self._patches
        patches.wrap(dataloader.DataLoader, "__iter__", lambda *_: self._visit(DATA))
        patches.wrap(dataloader._BaseDataLoaderIter, "__next__", self._loading)
        patches.wrap(signal_handling, "_set_worker_signal_handlers", lambda *_: self._in_worker)
        if dist.is_available():
            patches.wrap(dist.distributed_c10d, "_update_default_pg", self._grouping)
            patches.wrap(DistributedDataParallel, "_distributed_broadcast_coalesced", self._waiting)
            patches.replace(dist.Work, "wait", self._timed(dist.Work.wait))

    def _visit(self, phase: int) -> End | None:
        stopwatch = self._stopwatch
        before = stopwatch.enter(phase)
        return None if before == OURS else lambda *_: stopwatch.switch(before)  # type: ignore[return-value]

    # Loaders

    def _loading(self, _: Function, args: Arguments, __: Keywords) -> End | None:
        iterator, end = args[0], self._visit(DATA)
        if self._iterator() is iterator or threading.get_ident() != self._stopwatch.thread:
            return end
        self._iterator = weakref.ref(iterator)
        if self._workers():
            self.oom_kills = count_oom_kills()
        if self.loop.monitor.has_begun or end is None:
            return end
        has_come = threading.Event()
        start_thread(Guard(), functools.partial(_await_first_batch, self.loop, has_come))

        def end_first(returned: object, error: BaseException | None) -> None:
            has_come.set()
            end(returned, error)

        return end_first

    def _in_worker(self, *_: object) -> None:
        faults.watch_worker(self._mailbox)
        start_thread(Guard(), workers.answer_for_ever)

    def _workers(self) -> Sequence[Any]:
        return getattr(self._iterator(), "_workers", ())

    def worker_stacks(self) -> list[dict[str, Any]]:
        stuck: list[dict[str, Any]] = []
        for number, worker in enumerate(self._workers()):
            calls = workers.ask(worker.pid)
            names = [call.function for call in calls or ()]
            inside = (calls or [])[: names.index("_worker_loop") if "_worker_loop" in names else 0]
            if calls is None or (inside and not inside[-1].file.endswith("queues.py")):
                stuck.append({"worker": number, "frames": stacks.describe(inside)})
            if len(stuck) == _MOST_WORKERS_SHOWN:
                break
        return stuck

    def end_workers(self) -> None:
        for worker in self._workers():
            with contextlib.suppress(OSError):
                os.kill(worker.pid, signal.SIGTERM)

    # Other ranks

    def _grouping(self, _: Function, args: Arguments, __: Keywords) -> End | None:
        return (lambda *_: self._on_group()) if args and args[0] is not None else None

    def _waiting(self, *_: object) -> End | None:
        return self._visit(WAIT)

    def _timed(self, original: Function) -> Function:
        """pybind11 knows a call to a base class's method by the calling frame's name and first argument."""
        run = self._patches.run

        def wait(work: Any, *args: Any, **kwargs: Any) -> Any:
            end = None if private.is_compiling() else run(self._waiting)
            try:
                return original(work, *args, **kwargs)
            finally:
                if end is not None:
                    run(end, None, None)

        private.skip_frames(wait)
        return functools.wraps(original)(wait)

    def begin_backward(self, roots: Sequence[Tensor]) -> Callable[[], None]:
        """DistributedDataParallel waits in a callback at the end of the pass. Ours is queued first."""
        stopwatch, node = self._stopwatch, roots[0].grad_fn
        stopwatch.switch(BACKWARD)
        if (
            not (node is not None and roots[0].is_cpu and self.loop.monitor.sender.world_size > 1)
            or private.is_autograd_compiled()
        ):
            return lambda: None
        mark = self._patches.hook(functools.partial(stopwatch.enter, WAIT))
        queue = self._patches.hook(lambda _: torch.autograd.Variable._execution_engine.queue_callback(mark))
        return node.register_prehook(queue).remove

    def agree(self, proposal: str) -> str:
        return collectives.agree(proposal) if collectives.is_distributed() else ""

    def count_calls(self) -> int:
        return self.loop.count_calls()

    def has_device_collectives(self) -> bool:
        return collectives.has_device_collectives()

    def find_wait(self, calls: Sequence[stacks.Call], is_blocked: bool, is_in_wait: bool) -> Wait | None:
        return self._collectives.find_wait(calls, is_blocked, is_in_wait)
