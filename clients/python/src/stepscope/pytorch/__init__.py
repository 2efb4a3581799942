"""The PyTorch client: it watches each step cheaply, and replays a bad one to explain it."""

from __future__ import annotations

import atexit
import contextlib
import gc
import multiprocessing.util
import os
import sys
import traceback
from collections.abc import Sequence
from types import TracebackType

from torch.optim import Optimizer

from ..dump import Dump
from ..findings import Finding
from ..session import Terminated
from ..settings import Settings, setting, warn
from .hooks import Hooks
from .recorder import failure_of
from .watcher import Watcher


class Attachment:
    """What `stepscope.attach` returns. It lasts until `detach`, or its `with` block or the process ends."""

    current: Attachment | None = None

    def __init__(self, settings: Settings, dump: Dump | None, is_late: bool) -> None:
        """`is_late` says that optimizers may exist already."""
        Attachment.current = self
        self._watcher = Watcher(settings, dump)
        self.hooks = Hooks(self._watcher, self._give_up)
        for item in gc.get_objects() if is_late else ():
            if issubclass(type(item), Optimizer) and "param_groups" in vars(item):
                self._watcher.clock.add(item)
        self.hooks.install()
        self._excepthook, sys.excepthook = sys.excepthook, self._on_uncaught
        atexit.register(self.detach)
        multiprocessing.util.register_after_fork(self, Attachment._adopt_child)

    def __enter__(self) -> Attachment:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if error is not None:
            self._report(error)
        self.detach()

    @property
    def findings(self) -> Sequence[Finding]:
        return tuple(self._watcher.session.findings)

    def detach(self) -> None:
        """Judges what is still in doubt, says goodbye to the server, and leaves PyTorch as it was."""
        if Attachment.current is self:
            if self.hooks.recorder.failed is not None:  # a launcher caught the exception, and is now ending
                self._report(None)
            self.hooks.event(self._watcher.close)
            self._let_go()
        self.hooks.recorder.stop()  # PyTorch puts our mode back if we gave up from inside it

    def _let_go(self) -> None:
        Attachment.current = None
        self.hooks.remove()
        atexit.unregister(self.detach)
        if sys.excepthook == self._on_uncaught:
            sys.excepthook = self._excepthook

    def _give_up(self, error: Exception) -> None:
        if Attachment.current is self:
            if setting(None, "TRACEBACK"):
                traceback.print_exception(type(error), error, error.__traceback__)
            warn(f"cannot follow this job ({type(error).__name__}: {error}). It trains on, unwatched.")
            self._let_go()
            self._watcher.session.close()

    def _on_uncaught(
        self, kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        self._report(error)
        self._excepthook(kind, error, trace)

    def _report(self, error: BaseException | None) -> None:
        """Only an exception that ends the job is a fault: one that it catches may be its way of probing."""
        recorder = self.hooks.recorder
        failed, recorder.failed = recorder.failed, None
        if error is not None:
            if not isinstance(error, Exception):
                return
            causes = [failure_of(each)[:2] for each in (error, error.__cause__, error.__context__) if each]
            failed = failed if failed and failed[0][:2] in causes else None
        if failed is not None and (self._watcher.has_begun or failed[1].modules or failed[1].roots):
            arguments = (*failed, True)
        elif error is not None and (self._watcher.has_begun or recorder.tape.latest().modules):
            arguments = (failure_of(error), recorder.tape.latest(), False)
        else:
            return
        with contextlib.suppress(Terminated):
            self.hooks.event(self._watcher.after_exception, *arguments)

    def _leave_to_parent(self) -> None:
        if self._watcher.has_begun:
            self._let_go()

    def _adopt_child(self) -> None:
        if Attachment.current is self:  # multiprocessing ends a child without running atexit
            multiprocessing.util.Finalize(None, self.detach, exitpriority=0)


def _after_fork() -> None:
    if Attachment.current is not None:
        Attachment.current._leave_to_parent()


os.register_at_fork(after_in_child=_after_fork)


def attach_for_run() -> None:
    """Called by the sitecustomize of `stepscope run`, in every process that imports torch."""
    if Attachment.current is not None:  # the path has two copies of the hook
        return
    try:
        Attachment(Settings.resolve(None, None, None, None), Dump.resolve(None, None), is_late=False)
    except Exception as error:
        warn(f"cannot attach ({error}), so this job is not watched.")
