"""Attaching to PyTorch, by hand or for `stepscope run`."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from .debugger.dump import Dump
from .findings import Finding
from .guard import Guard
from .settings import Settings, setting
from .stderr import warn
from .transport import mailbox

if TYPE_CHECKING:
    from .pytorch.watcher import Watcher

OLDEST_PYTORCH = (2, 6)
USAGE_STATUS = 2


class Attachment:
    """What `attach` returns. It lasts until `detach`, or until its `with` block or the process ends."""

    current: Attachment | None = None

    def __init__(self, settings: Settings, dump: Dump | None, is_late: bool) -> None:
        """`is_late` says that models and optimizers may exist already."""
        self._mailbox = settings.mailbox
        self._watcher: Watcher | None = None
        Guard(self._refuse).run(self._start, settings, dump, is_late)
        Attachment.current = self

    def __enter__(self) -> Attachment:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if self._watcher is not None and error is not None:
            self._watcher.patches.run(self._watcher.note_ending, error)
        self.detach()

    @property
    def findings(self) -> Sequence[Finding]:
        return self._watcher.findings if self._watcher else ()

    def end_job(self, error: BaseException | None) -> None:
        """Whatever trains next is another job. `error` is what ended this one."""
        if self._watcher is not None:
            self._watcher.patches.run(self._watcher.end_job, error)

    def detach(self) -> None:
        """Judges what is still in doubt, says goodbye to the server, and leaves PyTorch as it was."""
        if Attachment.current is self:
            Attachment.current = None
            if self._watcher is not None:
                self._watcher.patches.run(self._watcher.close)
                Guard().run(self._watcher.remove_hooks)

    def _start(self, settings: Settings, dump: Dump | None, is_late: bool) -> None:
        import torch

        if tuple(map(int, re.findall(r"\d+", torch.__version__)[:2])) < OLDEST_PYTORCH:
            oldest = ".".join(map(str, OLDEST_PYTORCH))
            return self._refuse(f"PyTorch {oldest} or later is needed, and this is {torch.__version__}")
        from .pytorch.watcher import Watcher

        self._watcher = Watcher(settings, dump)
        self._watcher.guard.run(self._watcher.start, is_late)

    def _refuse(self, reason: str) -> None:
        warn(f"{reason}, so this job is not watched.")
        if self._mailbox:
            mailbox.post(self._mailbox, os.getpid(), json.dumps({"gap": reason}).encode())


def resolve_dump(folder: str | None, steps: str | None) -> Dump | None:
    folder = setting(folder and os.fspath(folder), "DUMP")
    return Dump.parse(folder, setting(steps, "DUMP_STEPS"), setting(None, "DUMP_BYTES"))


def attach(
    name: str | None = None,
    *,
    address: str | None = None,
    on_hit: str | None = None,
    fail_on: str | None = None,
    token: str | None = None,
    wait: bool = False,
    dump: str | None = None,
    dump_steps: str | None = None,
) -> Attachment:
    """Watches all PyTorch training in this process from now on. Call it before the first step.

    An argument that is left out comes from the environment, as STEPSCOPE_ON_HIT for `on_hit`, or else from
    the settings file. In a process that is attached already, as under `stepscope run`, it changes nothing.
    If no server is named, and none of yours is at the default address, the first step starts a private one.
    """
    settings = Settings.resolve(name, address, token, on_hit, fail_on, wait)
    saving = resolve_dump(dump, dump_steps)
    return Attachment.current or Attachment(settings.ask_server(), saving, is_late=True)


def attach_for_run() -> None:
    """Called by the sitecustomize of `stepscope run`, in every process that imports torch."""
    if Attachment.current is not None:  # the path has two copies of the hook
        return
    try:
        settings, dump = Settings.resolve(), resolve_dump(None, None)
    except ValueError as error:  # like a wrong option, it is refused before the job has begun
        warn(str(error))
        raise SystemExit(USAGE_STATUS) from None
    Attachment(settings, dump, is_late=False)
