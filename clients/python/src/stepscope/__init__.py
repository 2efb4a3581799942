"""The training-side library of stepscope: `attach` for PyTorch, and `Job` for NumPy, JAX and the rest."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .findings import Finding
from .job import Job
from .session import Terminated

if TYPE_CHECKING:
    from .pytorch import Attachment

__all__ = ["Finding", "Job", "Terminated", "attach"]


def attach(
    name: str | None = None,
    *,
    address: str | None = None,
    on_hit: str | None = None,
    token: str | None = None,
    wait: bool = False,
    dump: str | None = None,
    dump_steps: str | None = None,
) -> Attachment:
    """Watches all PyTorch training in this process from now on. Call it before the first step.

    An argument that is left out comes from the environment, as STEPSCOPE_ON_HIT for `on_hit`.
    In a process that is attached already, as under `stepscope run`, it changes nothing.
    """
    from .dump import Dump
    from .pytorch import Attachment
    from .settings import Settings

    settings = Settings.resolve(name, address, on_hit, token)
    settings.wait = settings.wait or wait
    return Attachment.current or Attachment(settings, Dump.resolve(dump, dump_steps), is_late=True)
