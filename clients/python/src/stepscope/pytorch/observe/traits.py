"""What the call logger needs to know of each torch function, which it tells by its name."""

from __future__ import annotations

import re
import types
from typing import Any, NamedTuple

import torch
from torch.nn import Module

from ...graph.losses import FAMILIES
from .scaling import WORDS

_RANDOM = re.compile(
    r"rand|drop|bernoulli|nomial|normal_?$|gumbel|poisson|rrelu|uniform|exponential|attention|gamma|dirichlet|cauchy|geometric|fractional"
)
_IN_PLACE = re.compile(
    r"__(setitem|i(add|sub|mul|matmul|truediv|floordiv|div|mod|pow|and|or|xor))__|[a-z].*[^_]_"
)
_UNRECORDED = {
    *("backward", "register_hook", "retain_grad", "size", "dim"),
    *("__len__", "__deepcopy__", "_set_grad_enabled", "numel", "_is_all_true"),
}
_READS = {"item", "__float__", "__bool__", "__repr__", "__format__"}
_RECORDED_PROPERTIES = {"T", "mT", "H", "mH", "data", "real", "imag"}
_SCORES = {*FAMILIES, "mean", "sum", "norm", "nanmean", "nansum"}
_MOVES = {
    *("to", "cuda", "xpu", "cpu", "pin_memory", "contiguous", "clone"),
    *("type", "type_as", "float", "double", "half", "bfloat16", "long"),
}
_FUNCTION_TYPES = (
    *(types.BuiltinFunctionType, types.FunctionType, types.MethodDescriptorType),
    *(types.MethodWrapperType, types.WrapperDescriptorType),
)
_MAX_KNOWN = 4096


class Traits(NamedTuple):
    name: str
    is_seen: bool  # it can bear on a gradient or a weight
    is_recorded: bool = False
    is_random: bool = False
    writes: bool = False  # to its first argument
    reads: bool = False  # it brings a tensor's value into Python
    is_pure: bool = False  # it changes nothing, so it can be logged once it has returned
    may_score: bool = False  # as an evaluation does, if its result is one number
    moves: bool = False  # it gives the same rows on another device, or in another type
    may_scale: bool = False  # as a loss scaler does
    is_followed: bool = False  # one of the last three holds


known: dict[Any, Traits] = {}


def _find(function: Any) -> Traits:
    name = getattr(function, "__name__", "")
    if name == "__get__":
        name = getattr(function.__self__, "__name__", "")
        return Traits(name, name in _RECORDED_PROPERTIES, True, is_pure=True)
    if name == "__set__":
        return Traits(name, getattr(function.__self__, "__name__", "") == "data", writes=True)
    if name in _READS:
        return Traits(name, True, reads=True)
    if name.startswith("_foreach_") and name.endswith("_"):
        return Traits(name, True, writes=True)
    is_distributed = str(getattr(function, "__module__", "")).startswith("torch.distributed")
    is_random, writes = bool(_RANDOM.search(name)), bool(_IN_PLACE.fullmatch(name))
    is_pure = type(function) in _FUNCTION_TYPES and not (
        is_random or writes or function is torch.autograd.grad
    )
    is_seen = name not in _UNRECORDED and not is_distributed and not name.startswith("_record_function")
    return Traits(
        name,
        is_seen,
        True,
        is_random,
        writes,
        is_pure=is_pure,
        may_score=name in _SCORES,
        moves=name in _MOVES,
        may_scale=name in WORDS,
        is_followed=name in _SCORES | _MOVES | WORDS,
    )


def traits_of(function: Any) -> Traits:
    traits = known.get(function)
    if traits is None:
        if len(known) == _MAX_KNOWN:
            known.clear()
        traits = known[function] = _find(function)
    return traits


def name_of(function: Any) -> str:
    return type(function).__name__ if isinstance(function, Module) else traits_of(function).name.strip("_")
