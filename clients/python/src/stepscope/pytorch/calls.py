"""Watches torch functions during a replay, for faults that show in no operator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from ..graph import Frame, Value
from . import private, source
from .tensors import find_tensors, type_name
from .tracer import Tracer

_CUTTERS = {"detach", "detach_", "data", "item", "numpy", "tolist", "tensor", "Tensor", "as_tensor"}


class Call(NamedTuple):
    """A torch function as the program wrote it."""

    name: str
    stack: tuple[Frame, ...]
    operands: Sequence[str] = ()  # as in "float32 [8, 16]"
    cut: Sequence[Value] = ()  # inputs that carried a gradient, where the result does not
    under_no_grad: bool = False


class Calls(TorchFunctionMode):
    """Sees what never reaches an operator: a cut in the gradient's path, or a call with unfit arguments."""

    def __init__(self, tracer: Tracer) -> None:
        super().__init__()
        self._tracer = tracer
        self.cuts: list[Call] = []
        self.failed: Call | None = None

    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        name = getattr(func, "__name__", "")
        name = func.__self__.__name__ if name == "__get__" else name
        operands = find_tensors((args, kwargs), [])
        tracked = [tensor for tensor in operands if tensor.requires_grad]
        try:
            returned = func(*args, **(kwargs or {}))
        except Exception:
            self.failed = Call(name.strip("_"), self._stack(), [*map(_signature, operands)])
            raise
        results = find_tensors(returned, [])
        is_cut = name in _CUTTERS or (results and not name.endswith("_like") and not name.startswith("new_"))
        if tracked and is_cut and not any(tensor.requires_grad for tensor in results):
            with private.without_dispatch_modes():
                cut = [self._tracer.value_of(tensor) for tensor in tracked]
            self.cuts.append(Call(name.strip("_"), self._stack(), (), cut, not torch.is_grad_enabled()))
        return returned

    def _stack(self) -> tuple[Frame, ...]:
        return source.stack() + self._tracer.site


def _signature(tensor: Tensor) -> str:
    device = "" if tensor.device.type == "cpu" else f" on {tensor.device}"
    return f"{type_name(tensor)} {list(tensor.shape)}{device}"
