"""The training-side library of stepscope: `attach` for PyTorch, and `Job` for NumPy, JAX and the rest."""

from typing import Any

from .attachment import Attachment, attach
from .findings import Finding, Level
from .job import Job
from .monitor import Terminated
from .runs import read_runs

__all__ = ["Attachment", "Finding", "Job", "Level", "Terminated", "attach", "read_runs"]


def load_ipython_extension(shell: Any) -> None:
    from .notebook.extension import Extension

    Extension.current = Extension(shell)


def unload_ipython_extension(_: Any) -> None:
    from .notebook.extension import Extension

    if Extension.current is not None:
        Extension.current.unload()
        Extension.current = None
