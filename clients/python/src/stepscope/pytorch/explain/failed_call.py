"""Watches torch functions during a replay, since one with unfit arguments raises before any operator runs."""

from __future__ import annotations

from typing import Any

from torch import Tensor
from torch.overrides import TorchFunctionMode

from ...graph.nodes import Call
from ...guard import Guard
from .. import private, source
from ..observe.traits import traits_of
from ..tensors import find_tensors, type_name
from .failures import index_out_of_range
from .tracer import Tracer


class FailedCall(TorchFunctionMode):
    def __init__(self, tracer: Tracer) -> None:
        super().__init__()
        self._tracer = tracer
        self.call: Call | None = None

    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        try:
            return func(*args, **(kwargs or {}))
        except Exception:
            name, stack = traits_of(func).name.strip("_"), source.stack() + self._tracer.site
            operands = find_tensors((args, kwargs), [])
            node = self._tracer.add_failed_call(name, operands, stack)
            with private.without_dispatch_modes():
                cause = Guard().run(index_out_of_range, name, operands, kwargs or {})
            self.call = Call(name, stack, [*map(signature, operands)], node, cause)
            raise


def signature(tensor: Tensor) -> str:
    device = "" if tensor.device.type == "cpu" else f" on {tensor.device}"
    return f"{type_name(tensor)} {list(tensor.shape)}{device}"
