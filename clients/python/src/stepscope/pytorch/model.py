"""The job's modules and parameters, and their names. Nothing here keeps them alive."""

from __future__ import annotations

import functools
import itertools
import sys
import weakref
from collections.abc import Iterable, Iterator, Sequence
from types import FrameType
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module, Parameter
from torch.optim import Optimizer

from .. import readings
from ..debugger.frames import named_in
from ..graph.nodes import clean_name
from ..places import Stack
from .observe.state import Parts
from .tensors import elements, is_readable, local, shape_of, type_name

_WRAPPERS = ("_orig_mod", "_fsdp_wrapped_module", "_checkpoint_wrapped_module")
_NAMELESS = ("self", "module", "m", "_")
_MAX_SEARCHED = 256  # items of a list or dictionary
_SAMPLE = 16  # elements of each weight


class Sampler:
    """A view of a few of a weight's elements."""

    __slots__ = ("address", "sample")

    def __init__(self, tensor: Tensor) -> None:
        values = (
            elements(tensor.detach())
            if tensor.is_complex() or is_readable(tensor)
            else torch.zeros(0, device="cpu")
        )
        is_dense = values.is_contiguous() or values.is_contiguous(memory_format=torch.channels_last)
        # It serves for as long as the weight stays at this address; 0 is for once only.
        is_view = is_dense and local(tensor) is tensor and tensor.layout is torch.strided and values.numel()
        self.address = tensor.data_ptr() if is_view else 0
        stride = max((values.numel() - 1) // _SAMPLE - 1, 0) | 1  # odd, so that the sample is not one column
        dense = values if is_dense else values.contiguous()
        self.sample = dense.as_strided((min(values.numel(), _SAMPLE),), (stride,))


class Weight(readings.Weight):
    """A parameter, known by where it is kept, since PyTorch may swap the tensor."""

    __slots__ = (
        *("earlier_sample", "first_sample", "holder", "is_sample_fresh", "is_sentinel", "key"),
        *("sample", "sampler", "scope", "series", "updated_at"),
    )

    def __init__(self, name: str, scope: str, holder: Module | Tensor, key: str = "") -> None:
        super().__init__(name)
        self.scope, self.series = scope, f"grad_norm/{name}"
        self.holder: weakref.ref[Any] = weakref.ref(
            holder, functools.partial(_drop_sampler, weakref.ref(self))
        )
        self.key = key  # empty where the holder is the tensor itself
        self.sampler: Sampler | None = (
            None  # it shows the tensor's memory, so it must go when the holder does
        )
        self.sample = self.earlier_sample = self.first_sample = b""  # now; before the last update; at first
        self.updated_at = 0  # the step of an update since the sample was taken
        self.is_sample_fresh = False  # the latest backward pass took it
        self.is_sentinel = False

    def measure(self, tensor: Tensor) -> None:
        self.dtype, self.size = type_name(tensor), local(tensor).numel()
        self.is_matrix = len(shape_of(tensor)) > 1

    def tensor(self) -> Tensor | None:
        holder = self.holder()
        try:
            tensor: Tensor | None = (
                holder._parameters[self.key] if self.key and holder is not None else holder
            )
        except (KeyError, RuntimeError):
            return None
        return tensor


def _drop_sampler(reference: weakref.ref[Weight], _: object) -> None:
    if (weight := reference()) is not None:
        weight.sampler = None


def _items(value: Any) -> Iterable[tuple[Any, Any]]:
    if type(value) in (list, tuple, dict) and len(value) <= _MAX_SEARCHED:
        return list(value.items() if type(value) is dict else enumerate(value))
    return ()


def _is_module(value: object) -> bool:
    return issubclass(type(value), Module)  # isinstance would wake lazy objects


def _children(module: Module) -> Iterator[tuple[str, Module]]:
    """With those kept in a plain list or dictionary, which PyTorch does not know of."""
    for name, child in module._modules.items():
        if child is not None:
            is_wrapper = name in _WRAPPERS or (name == "module" and "device_ids" in vars(module))
            yield "" if is_wrapper else name, child
    for name, value in vars(module).items():
        if name != "_modules":
            yield from ((f"{name}.{key}", item) for key, item in _items(value) if _is_module(item))


def unwrapped(function: Any) -> Any:
    """What DistributedDataParallel or torch.compile was given."""
    while isinstance(function, Module):
        if isinstance(function, torch.nn.parallel.DistributedDataParallel):
            function = function.module
        elif "_orig_mod" in function._modules:
            function = function._modules["_orig_mod"]
        else:
            break
    return function


def _join(*parts: str) -> str:
    return ".".join(filter(None, parts))


def descendants(root: Module) -> dict[Module, str]:
    """Each with its dotted path, the root first."""
    paths: dict[Module, str] = {}
    pending = [("", root)]
    while pending:
        path, module = pending.pop()
        if module not in paths:
            paths[module] = path
            pending += reversed([(_join(path, name), child) for name, child in _children(module)])
    return paths


def variables() -> list[tuple[str, Any]]:
    """What the running functions can name, outermost function first."""
    found: list[tuple[str, Any]] = []
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if not str(frame.f_globals.get("__name__")).startswith(("torch.", "stepscope.")):
            named = [*frame.f_globals.items(), *named_in(frame)]
            owner = dict(named).get("self")
            if owner is not None and not _is_module(owner):
                named += getattr(owner, "__dict__", {}).items()
            found[:0] = [(str(name), value) for name, value in named]
        frame = frame.f_back
    return found


def _modules_and_tensors() -> list[tuple[str, Any]]:
    named = [
        pair
        for name, value in variables()
        for pair in ((name, value), *((f"{name}.{key}", item) for key, item in _items(value)))
    ]
    return [(name, item) for name, item in named if issubclass(type(item), (Module, Tensor))]


def _parameters(modules: Iterable[Module | None]) -> set[int]:
    held = (module._parameters.values() for module in modules if module is not None)
    return {id(tensor) for tensors in held for tensor in tensors if tensor is not None}


def count_tensors(optimizer: Optimizer) -> int:
    count = 0
    for group in optimizer.param_groups:
        count += len(group["params"])
    return count


class Family:
    """A module that is inside no other, with all that is inside it."""

    def __init__(self, root: Module, prefix: str) -> None:
        self.root, self.prefix = weakref.ref(root), prefix
        self.weights: list[Weight] = []
        self.is_stale = True


class Model:
    def __init__(self) -> None:
        self._places: weakref.WeakKeyDictionary[Module, tuple[Family, str]] = weakref.WeakKeyDictionary()
        self._weights: weakref.WeakKeyDictionary[Module, dict[str, Weight]] = weakref.WeakKeyDictionary()
        self._insides: weakref.WeakKeyDictionary[Module, Parts] = weakref.WeakKeyDictionary()
        self._inside_another: weakref.WeakSet[Module] = weakref.WeakSet()
        self._optimized: weakref.WeakKeyDictionary[Optimizer, tuple[int, list[Weight], set[Family]]]
        self._optimized = weakref.WeakKeyDictionary()
        self._births: weakref.WeakKeyDictionary[Module, tuple[Stack, int]] = weakref.WeakKeyDictionary()
        self._optimizers_made = 0
        self.revision = 0  # it grows when `weights` may no longer give what it gave
        self._bare: dict[int, Weight] = {}
        self._untrained: weakref.WeakSet[Module] = weakref.WeakSet()  # their parameters are as they were made
        self.optimizers: weakref.WeakKeyDictionary[Optimizer, readings.Optimizer] = (
            weakref.WeakKeyDictionary()
        )

    def note_optimizer(self, optimizer: Optimizer, stack: Stack) -> readings.Optimizer:
        if optimizer not in self.optimizers:
            self._optimizers_made += 1
            self.optimizers[optimizer] = readings.Optimizer(
                type(optimizer).__name__, stack, self._optimizers_made
            )
        return self.optimizers[optimizer]

    def note_parameter(self, module: Module, name: str, parameter: Tensor | None, stack: Stack) -> None:
        """It is about to be set."""
        self._births[module] = (stack, self._optimizers_made)
        if module._parameters.get(name) is not None or (parameter is not None and parameter.is_meta):
            self._untrained.discard(module)
        elif parameter is not None:
            self._untrained.add(module)

    def note_load(self, module: Module) -> None:
        self._untrained.discard(module)

    def note_change(self, module: Module) -> None:
        """It has gained or replaced a child or a parameter."""
        if module in self._inside_another:
            self._insides.clear()
            self.revision += 1
        if module in self._places:
            self._places[module][0].is_stale = True
            self._optimized.clear()
            self.revision += 1

    def note_move(self, module: Module) -> None:
        """To another device or type."""
        self.revision += 1
        for weight in self.weights_of(module):
            weight.sampler = None

    def inside(self, root: Module) -> Parts:
        known = self._insides.get(root)
        if known is None:
            modules = descendants(root)
            self._inside_another.update(modules)
            known = self._insides[root] = Parts(list(modules))
        return known

    def is_untrained(self, weight: Weight) -> bool:
        holder = weight.holder()
        if not isinstance(holder, Module):
            return isinstance(holder, Parameter)
        return holder in self._untrained and holder.training

    def birth_of(self, weight: Weight) -> tuple[Stack, int]:
        """Where its layer last got a parameter, and how many optimizers had been made by then."""
        holder = weight.holder()
        return self._births.get(holder, ((), 0)) if isinstance(holder, Module) else ((), 0)

    def container_of(self, weight: Weight) -> str:
        """ "list" or "dict", if only a plain one links the weight's layer to its model."""
        holder = weight.holder()
        root = self._places[holder][0].root() if isinstance(holder, Module) else None
        if root is None or holder in set(root.modules()):
            return ""
        values = (value for module in descendants(root) for value in vars(module).values())
        holders = (
            v for v in values for _, item in _items(v) if _is_module(item) and holder in set(item.modules())
        )
        return "dict" if type(next(holders, None)) is dict else "list"

    @property
    def has_copies(self) -> bool:
        """Some optimizer updates tensors that belong to no layer, as float32 master weights do."""
        loose = [each for _, listed, _ in self._optimized.values() for each in listed if not each.key]
        shapes = {each.size for each in loose if each.has_moved}
        return any(about.holds_copies for about in self.optimizers.values()) or any(
            each.size in shapes and each.optimizer is None
            for family in self._families()
            for each in family.weights
        )

    def known_tensors(self) -> list[Tensor | None]:
        weights = [
            *self._bare.values(),
            *(weight for family in self._families() for weight in family.weights),
        ]
        return [weight.tensor() for weight in weights]

    def statistics(self) -> Iterator[tuple[str, Stack, Tensor]]:
        """Each running mean and variance, with its name and where its layer was made."""
        for module, (_, scope) in list(self._places.items()):
            for key in ("running_mean", "running_var"):
                if (buffer := module._buffers.get(key)) is not None:
                    yield _join(*scope.split("/"), key), self._births.get(module, ((), 0))[0], buffer

    def scope_of(self, module: Module) -> str | None:
        """As in "layer1/0/conv1"."""
        place = self._places.get(module)
        return None if place is None else place[1]

    def root_of(self, module: Module) -> Module:
        """The outermost module that holds it, as far as that is known."""
        root = self._places[module][0].root() if module in self._places else None
        return module if root is None else root

    def epsilon_of(self, tensor: Tensor | None) -> tuple[str, float] | None:
        """The name of the optimizer that updates it, and what that adds to its divisor."""
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                if isinstance(group.get("eps"), float) and any(each is tensor for each in group["params"]):
                    return type(optimizer).__name__, group["eps"]
        return None

    def path_of(self, module: Module, outer: str) -> str:
        """The scope of its operators, when it is called from the scope `outer`."""
        scope = self.scope_of(module)
        if scope is None:
            return f"{outer}/{clean_name(type(module).__name__)}"
        return f"Default/{scope}" if scope else "Default"

    def weights_of(self, module: Module) -> Iterable[Weight]:
        return self._weights.get(module, {}).values()

    def listed_by(self, optimizer: Optimizer) -> list[Weight]:
        known = self._optimized.get(optimizer)
        return known[1] if known else []

    def weights(
        self, called: Iterable[Module], leaves: Sequence[Tensor], optimizers: Sequence[Optimizer]
    ) -> dict[Weight, Tensor]:
        """Of the families that ran, since a forgotten weight is in no optimizer; then of the optimizers."""
        called = list(dict.fromkeys(called))
        unlisted = list(itertools.filterfalse(self._is_listed, optimizers))
        strangers = list(itertools.filterfalse(self._is_met, called))
        if unlisted or strangers or not all(map(self.bare_weight, leaves)):
            loose = [tensor for each in unlisted for group in each.param_groups for tensor in group["params"]]
            self._meet(strangers, [*loose, *leaves], unlisted)
        families = [place[0] for module in called if (place := self._places.get(module))]
        listed: list[Weight] = []
        for optimizer in optimizers:
            _, own, held_by = self._optimized[optimizer]
            listed += own
            families += held_by
        weights: list[Weight] = []
        for family in dict.fromkeys(families):
            weights += self._refresh(family).weights
        present = {}
        for weight in dict.fromkeys((*weights, *listed, *filter(None, map(self.bare_weight, leaves)))):
            tensor = weight.tensor()
            if type(tensor) is Parameter or (tensor is not None and not torch.nn.parameter.is_lazy(tensor)):
                present[weight] = tensor
                if weight.sampler is None and tensor.requires_grad:
                    weight.measure(tensor)
            else:
                self.revision += 1  # nothing will tell us when it comes
        return present

    def _is_listed(self, optimizer: Optimizer) -> bool:
        known = self._optimized.get(optimizer)
        return known is not None and known[0] == count_tensors(optimizer)

    def _is_met(self, module: Module) -> bool:
        return module in self._places or not _parameters(each() for each in self.inside(module).modules)

    def bare_weight(self, tensor: Tensor) -> Weight | None:
        weight = self._bare.get(id(tensor))
        return weight if weight is not None and weight.tensor() is tensor else None

    def _families(self) -> list[Family]:
        families = dict.fromkeys(family for family, _ in self._places.values())
        return [self._refresh(family) for family in families if family.root() is not None]

    def _meet(
        self, strangers: Sequence[Module], tensors: Sequence[Tensor], optimizers: Sequence[Optimizer]
    ) -> None:
        """Finds the outermost modules that hold these, among the program's variables."""
        self.revision += 1
        variables = _modules_and_tensors()
        known = {id(weight.tensor()) for family in self._families() for weight in family.weights}
        wanted = {id(tensor) for tensor in tensors} - known
        names: dict[Module, str] = {}
        for name, item in [*variables, *(("self", module) for module in strangers)]:
            if _is_module(item) and item not in self._places and names.get(item, "self") in _NAMELESS:
                names[item] = name
        trees = {module: descendants(module) for module in names}
        roots: list[Module] = []
        for module in sorted(trees, key=lambda module: -len(trees[module])):
            holds = any(stranger in trees[module] for stranger in strangers) or wanted & _parameters(
                trees[module]
            )
            if holds and not any(module in trees[root] for root in roots):
                roots.append(module)
        taken = {family.prefix for family in self._families()}
        for root in roots:
            inner = next(
                (self._places[m][0] for m, path in trees[root].items() if not path and m in self._places),
                None,
            )
            prefix = inner.prefix if inner else ""
            if not inner and (taken or len(roots) > 1):
                prefix = _unused(type(root).__name__ if names[root] in _NAMELESS else names[root], taken)
            self._refresh(Family(root, prefix))
        self._list(tensors, optimizers, {id(item): name for name, item in reversed(variables)})

    def _list(
        self, tensors: Sequence[Tensor], optimizers: Sequence[Optimizer], names: dict[int, str]
    ) -> None:
        owners = {
            id(weight.tensor()): (weight, family) for family in self._families() for weight in family.weights
        }
        self._bare = {key: weight for key, weight in self._bare.items() if id(weight.tensor()) == key}
        taken = {weight.name for weight in [*self._bare.values(), *(weight for weight, _ in owners.values())]}
        for tensor in tensors:
            if id(tensor) in owners:
                self._bare[id(tensor)] = owners[id(tensor)][0]
            elif id(tensor) not in self._bare:
                name = _unused(clean_name(names.get(id(tensor), "parameter")), taken)
                self._bare[id(tensor)] = Weight(name, "", tensor)
        for optimizer in optimizers:
            listed = [id(tensor) for group in optimizer.param_groups for tensor in group["params"]]
            families = {owners[key][1] for key in listed if key in owners}
            self._optimized[optimizer] = (len(listed), [self._bare[key] for key in listed], families)
            for key in listed:
                self._bare[key].optimizer = self.optimizers[optimizer]

    def _refresh(self, family: Family) -> Family:
        if family.is_stale and (root := family.root()) is not None:
            family.is_stale, family.weights = False, []
            seen: set[int] = set()
            for module, path in descendants(root).items():
                segments = [clean_name(part) for part in _join(family.prefix, path).split(".") if part]
                self._places[module] = (family, "/".join(segments))
                held = self._weights.setdefault(module, {})
                for key, tensor in module._parameters.items():
                    if tensor is not None and id(tensor) not in seen:
                        seen.add(id(tensor))
                        if key not in held:
                            held[key] = Weight(
                                _join(*segments, clean_name(key)), "/".join(segments), module, key
                            )
                        family.weights.append(held[key])
        return family


def _unused(name: str, taken: set[str]) -> str:
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    taken.add(candidate)
    return candidate
