"""The training-side library of stepscope: `attach` for PyTorch, and `Job` for NumPy, JAX and the rest."""

from .attachment import Attachment, attach
from .findings import Finding, Level
from .job import Job
from .monitor import Terminated
from .runs import read_runs

__all__ = ["Attachment", "Finding", "Job", "Level", "Terminated", "attach", "read_runs"]
