"""How the calls and modules of a step are told apart, alike when it is saved and when it is reproduced."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module

from ...places import Stack, source_line
from ..model import Model, descendants, unwrapped
from ..observe.call_log import Entry, Slot
from ..observe.traits import name_of
from ..tensors import local, substitute

_NUMBERS = (int, float, bool)
_NOT_FINITE = {"nan", "inf", "-inf"}
_MOST_SUMMED = 1 << 18
_PICKING = {"getitem", "index_select", "narrow"}


def call_name(function: Any) -> str:
    return name_of(unwrapped(function)) if function is not None else ""


def code_at(site: Stack) -> str:
    return source_line(site[0]) if site else ""


def is_network(function: Any) -> bool:
    return isinstance(function, Module) and next(function.parameters(), None) is not None


def is_compiled(function: Any) -> bool:
    return hasattr(function, "_torchdynamo_orig_callable") and not isinstance(function, Module)


def roots_used_by(function: Any, model: Model) -> list[Module]:
    """The modules that a compiled function calls are not seen, so it stands for all that are trained."""
    optimizers = list(model.optimizers) if is_compiled(function) else []
    holders = [function, *(weight.holder() for each in optimizers for weight in model.listed_by(each))]
    return list(dict.fromkeys(model.root_of(each) for each in holders if isinstance(each, Module)))


def trains(function: Any, slots: Sequence[Slot], has_grad: bool, earlier: Collection[int]) -> bool:
    """Whether a call is of the step itself, and not of its inputs' preparation. `earlier` ones were."""
    if any(slot.serial in earlier for slot in slots):
        return True
    if isinstance(function, Module) and has_grad and any(it.requires_grad for it in function.parameters()):
        return True
    takes_weight = any(slot.is_tracked or getattr(slot.held, "requires_grad", False) for slot in slots)
    return has_grad and (is_compiled(function) or takes_weight)


def picks_rows(maker: Entry, result: Tensor | None) -> bool:
    """As from a data set that is one tensor. The step's inputs then begin with its result."""
    whole = maker.slots[0].tensor() if call_name(maker.function) in _PICKING and maker.slots else None
    return whole is not None and result is not None and whole.shape[:1] != result.shape[:1]


def numbers_in(arguments: Any) -> list[str]:
    found: list[str] = []
    substitute(arguments, _NUMBERS, lambda number: found.append(spell(number)), 3)  # type: ignore[arg-type]
    return found


def with_numbers(arguments: Any, numbers: Sequence[str]) -> Any:
    remaining = iter(numbers)
    return substitute(arguments, _NUMBERS, lambda _: read_number(next(remaining)), 3)  # type: ignore[arg-type]


def spell(number: float) -> str:
    """As text, since JSON has no NaN and does not tell 1 from 1.0."""
    return repr(
        float(number) if isinstance(number, float) else number if type(number) is bool else int(number)
    )


def read_number(text: str) -> Any:
    return float(text) if text in _NOT_FINITE else ast.literal_eval(text)


def _members(root: Module, kind: str) -> Iterator[tuple[str, Module, str, Any]]:
    for module, path in descendants(root).items():
        for key, value in (getattr(module, kind) if kind else vars(module)).items():
            yield f"{path}.{key}".lstrip("."), module, key, value


def parameters_of(root: Module) -> dict[str, Tensor]:
    return {name: value for name, _, _, value in _members(root, "_parameters") if value is not None}


def buffers_of(root: Module) -> dict[str, Tensor]:
    return {name: value for name, _, _, value in _members(root, "_buffers") if value is not None}


def attributes_of(root: Module) -> dict[str, tuple[Module, str]]:
    """Where it and its descendants keep plain numbers."""
    return {
        name: (module, key) for name, module, key, value in _members(root, "") if type(value) in (int, float)
    }


def checksum(tensor: Tensor) -> Tensor:
    """Of a large tensor, only some elements count. It stays on the device, so nothing waits for it."""
    flat = local(tensor).detach().flatten()
    return flat[:: flat.numel() // _MOST_SUMMED | 1].to(torch.float32 if flat.is_mps else torch.float64).sum()
