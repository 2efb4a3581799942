"""The C extension of clients/python/speedups, where it was built and can be loaded.

Each of its functions does the commonest case of one in Python, which does all the others.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any


def _load() -> ModuleType | None:
    has_stable_abi = sys.implementation.name == "cpython" and sys.version_info >= (3, 10)
    is_free_threaded = "t" in getattr(sys, "abiflags", "")  # its objects have another layout
    if has_stable_abi and not is_free_threaded and os.environ.get("STEPSCOPE_PURE_PYTHON") != "1":
        with contextlib.suppress(ImportError):
            return importlib.import_module("stepscope._speedups")
    return None


_extension = _load()


def bind(name: str, *first: object) -> Callable[..., Any] | None:
    """That function, with its first arguments."""
    return functools.partial(getattr(_extension, name), *first) if _extension else None
