"""What an error's text says of the device. Few of these errors have a type of their own."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator

_FULL = re.compile(
    r"MemoryError|(CUDA|HIP|XPU|MPS backend|CUDA error:|HIP error:) out of memory|_ALLOC_FAILED"
    r"|DefaultCPUAllocator: (can't allocate|not enough) memory|std::bad_alloc"
)
_BROKEN = re.compile(
    r"^AcceleratorError|\b(CUDA|HIP|CUDA driver|cuDNN) error:|Triton Error \[(CUDA|HIP)\]|device-side assert"
)
# The call that was refused raises these itself, and the device works on.
_REFUSED = re.compile(r"_NOT_SUPPORTED|_BAD_PARAM|_INVALID_VALUE|invalid (configuration|argument)")


def text_of(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def is_full(text: str) -> bool:
    return bool(_FULL.search(text))


def is_broken(text: str) -> bool:
    """A kernel has failed. Some later call raises the error, and then so does every other."""
    return bool(_BROKEN.search(text)) and not is_full(text) and not _REFUSED.search(text)


@contextlib.contextmanager
def unless_full() -> Iterator[None]:
    """For what can be left out if there is no room for it."""
    try:
        yield
    except Exception as error:
        if not is_full(text_of(error)):
            raise
