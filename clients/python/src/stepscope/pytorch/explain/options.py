"""What detectors need to know of a traced call, besides the shapes and extremes of its tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module

from ...graph.losses import FAMILIES, RECURRENT
from ...graph.nodes import Node
from ..model import unwrapped
from ..tensors import extremes, is_plain

_MAX_ELEMENTS = 1 << 18
_READ_INDICES = {"embedding", "one_hot", "gather", "take_along_dim", "getitem"}


def _mentions_sigmoid(function: Any) -> bool:
    """Of compiled code, whose operators cannot be seen."""
    function = unwrapped(function)
    if isinstance(function, torch.nn.Sequential):
        return len(function) > 0 and _mentions_sigmoid(function[-1])
    code = getattr(
        getattr(function, "forward", None) or getattr(function, "__wrapped__", None), "__code__", None
    )
    children = list(function.children())[-1:] if isinstance(function, Module) else []
    return "sigmoid" in getattr(code, "co_names", ()) or any(map(_mentions_sigmoid, children))


@torch.no_grad()
def _hidden_activation(function: Any, result: Tensor) -> str:
    """The last operator of a call that was not looked into, if its result is made of probabilities."""
    if not is_plain(result) or not result.is_floating_point() or result.numel() < 8:
        return ""
    low, high = extremes(result)
    if not 0 <= low < high <= 1:
        return ""
    axes = [axis for axis in {1, result.ndim - 1} if 0 < axis < result.ndim and result.shape[axis] > 1]
    if any((result.float().sum(axis) - 1).abs().max() < 0.02 for axis in axes):
        return "softmax"
    return "sigmoid" if _mentions_sigmoid(function) else ""


def describe_opaque(function: Any, operands: Sequence[Tensor], results: Sequence[Tensor]) -> dict[str, Any]:
    """Of a module or a compiled function that was not looked into."""
    is_compiled = any(type(each.grad_fn).__name__ == "CompiledFunctionBackward" for each in results)
    is_compiled |= unwrapped(function) is not function
    has_tokens = any(each.dtype is torch.int64 and each.ndim == 2 for each in operands)
    return {
        "activation": _hidden_activation(function, results[0]),
        "is_compiled": is_compiled,
        "reads_tokens": is_compiled and has_tokens,
        "has_loss": any(not each.ndim for each in results),
    }


def _options(word: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    if word in FAMILIES:
        options: dict[str, Any] = {key: kwargs[key] for key in ("reduction", "ignore_index") if key in kwargs}
        weighs = any(kwargs.get(key) is not None for key in ("weight", "pos_weight"))
        return {**options, "is_weighted": weighs or bool(kwargs.get("label_smoothing"))}
    if word in ("softmax", "log_softmax", "normalize", "sum", "mean", "min", "max"):
        return {"dim": next((each for each in (kwargs.get("dim"), *args[1:2]) if type(each) is int), None)}
    if word in RECURRENT and len(args) > 8 and args[0].ndim == 3:
        return {"batch_size": args[0].shape[0 if args[8] else 1]}
    if word == "multi_head_attention_forward" and args[0].ndim == 3:
        return {"batch_size": args[0].shape[1]}
    return {}


def describe_call(
    node: Node, args: tuple[Any, ...], kwargs: dict[str, Any], operands: Sequence[Tensor], is_opaque: bool
) -> None:
    node.options = _options(node.word, args, kwargs)
    if node.word in FAMILIES or node.word in _READ_INDICES or is_opaque:
        for value, tensor in zip(node.inputs, operands):
            is_wanted = tensor.dtype in (torch.int64, torch.int32) or node.word in FAMILIES
            if is_wanted and value.elements is None and not tensor.requires_grad and is_plain(tensor):
                if tensor.numel() <= _MAX_ELEMENTS:
                    wide = torch.float64 if tensor.is_floating_point() else torch.int64
                    value.elements = tensor.to("cpu", wide, copy=True).numpy()
