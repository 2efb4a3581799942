"""The training-side library of stepscope: `attach` for PyTorch, and `Job` for NumPy, JAX and the rest."""

from .findings import Finding
from .job import Job
from .session import Terminated

__all__ = ["Finding", "Job", "Terminated"]
