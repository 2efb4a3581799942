"""The job's modules and parameters, and their names. Nothing here keeps them alive."""

from __future__ import annotations

import functools
import inspect
import sys
import weakref
from collections.abc import Iterable, Iterator, Sequence
from types import FrameType
from typing import TYPE_CHECKING, Any

from torch import Tensor
from torch.nn import Module
from torch.optim import Optimizer

from ..graph import clean_name

if TYPE_CHECKING:
    from .sentinel import Probe

_WRAPPERS = ("_orig_mod", "_fsdp_wrapped_module", "_checkpoint_wrapped_module")
_NAMELESS = ("self", "module", "m", "_")
_MAX_SEARCHED = 256  # items of a list or dictionary


class Weight:
    """A parameter, known by where it is kept, since PyTorch may swap the tensor."""

    __slots__ = ("__weakref__", "holder", "key", "name", "probe", "scope", "series")

    def __init__(self, name: str, scope: str, holder: Module | Tensor, key: str = "") -> None:
        self.name, self.scope = name, scope
        self.series = f"grad_norm/{name}"
        self.holder: weakref.ref[Any] = weakref.ref(holder, functools.partial(_drop_probe, weakref.ref(self)))
        self.key = key  # empty where the holder is the tensor itself
        self.probe: Probe | None = None  # it shows the tensor's memory, so it must go when the holder does

    def tensor(self) -> Tensor | None:
        holder = self.holder()
        try:
            tensor: Tensor | None = (
                holder._parameters[self.key] if self.key and holder is not None else holder
            )
        except (KeyError, RuntimeError):
            return None
        return tensor


def _drop_probe(reference: weakref.ref[Weight], _: object) -> None:
    if (weight := reference()) is not None:
        weight.probe = None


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


def _variables() -> list[tuple[str, Any]]:
    """The modules and tensors that the running functions can name, outermost function first."""
    found: list[tuple[str, Any]] = []
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if not str(frame.f_globals.get("__name__")).startswith(("torch.", "stepscope.")):
            local = frame.f_locals
            named = [*frame.f_globals.items(), *local.items()]
            if "self" in local and not _is_module(local["self"]):
                named += getattr(local["self"], "__dict__", {}).items()
            named += [(f"{name}.{key}", item) for name, value in named for key, item in _items(value)]
            found[:0] = [
                (str(name), item) for name, item in named if issubclass(type(item), (Module, Tensor))
            ]
            if type(local) is dict and frame.f_code.co_flags & inspect.CO_OPTIMIZED and not frame.f_trace:
                local.clear()  # this copy would keep the function's tensors alive
        frame = frame.f_back
    return found


def _parameters(modules: Iterable[Module]) -> set[int]:
    return {id(tensor) for module in modules for tensor in module._parameters.values() if tensor is not None}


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
        self._insides: weakref.WeakKeyDictionary[Module, tuple[list[weakref.ref[Module]], dict[int, int]]]
        self._insides = weakref.WeakKeyDictionary()
        self._inside_another: weakref.WeakSet[Module] = weakref.WeakSet()
        self._optimized: weakref.WeakKeyDictionary[Optimizer, tuple[int, list[Weight], set[Family]]]
        self._optimized = weakref.WeakKeyDictionary()
        self._bare: dict[int, Weight] = {}
        self._latest: list[Family] = []

    @property
    def roots(self) -> list[Module | None]:
        """The outermost modules of the last answer from `weights`."""
        return [family.root() for family in self._latest]

    def note_change(self, module: Module) -> None:
        """It has gained or replaced a child or a parameter."""
        if module in self._inside_another:
            self._insides.clear()
        if module in self._places:
            self._places[module][0].is_stale = True
            self._optimized.clear()

    def note_move(self, module: Module) -> None:
        """To another device or type."""
        for weight in self.weights_of(module):
            weight.probe = None

    def inside(self, root: Module) -> tuple[list[Module], dict[int, int]]:
        """The module and its descendants, and a dictionary that lasts from call to call."""
        known = self._insides.get(root)
        if known is None:
            modules = descendants(root)
            self._inside_another.update(modules)
            known = self._insides[root] = ([weakref.ref(module) for module in modules], {})
        return [module for module in [each() for each in known[0]] if module is not None], known[1]

    def scope_of(self, module: Module) -> str | None:
        """As in "layer1/0/conv1"."""
        place = self._places.get(module)
        return None if place is None else place[1]

    def weights_of(self, module: Module) -> Iterable[Weight]:
        return self._weights.get(module, {}).values()

    def listed_by(self, optimizer: Optimizer) -> list[Weight]:
        return self._optimized[optimizer][1] if optimizer in self._optimized else []

    def weights(
        self, called: Iterable[Module], leaves: Sequence[Tensor], optimizers: Sequence[Optimizer]
    ) -> list[Weight]:
        """Of the families that ran, since a forgotten weight is in no optimizer; then of the optimizers."""
        called = list(dict.fromkeys(called))
        unlisted = [o for o in optimizers if self._optimized.get(o, (-1,))[0] != _count(o)]
        strangers = [m for m in called if m not in self._places and _parameters(self.inside(m)[0])]
        loose = [tensor for o in unlisted for group in o.param_groups for tensor in group["params"]]
        if strangers or loose or any(self._bare_weight(leaf) is None for leaf in leaves):
            self._meet(strangers, [*loose, *leaves], unlisted)
        families = dict.fromkeys(self._places[module][0] for module in called if module in self._places)
        weights: list[Weight] = []
        for optimizer in optimizers:
            families.update(dict.fromkeys(self._optimized[optimizer][2]))
        self._latest = list(families)
        for family in families:
            weights += self._refresh(family).weights
        for optimizer in optimizers:
            weights += self._optimized[optimizer][1]
        return list(dict.fromkeys([*weights, *filter(None, map(self._bare_weight, leaves))]))

    def _bare_weight(self, tensor: Tensor) -> Weight | None:
        weight = self._bare.get(id(tensor))
        return weight if weight is not None and weight.tensor() is tensor else None

    def _families(self) -> list[Family]:
        families = dict.fromkeys(family for family, _ in self._places.values())
        return [self._refresh(family) for family in families if family.root() is not None]

    def _meet(
        self, strangers: Sequence[Module], tensors: Sequence[Tensor], optimizers: Sequence[Optimizer]
    ) -> None:
        """Finds the outermost modules that hold these, among the program's variables."""
        variables = _variables()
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

    def _refresh(self, family: Family) -> Family:
        root = family.root()
        if family.is_stale and root is not None:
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


def _count(optimizer: Optimizer) -> int:
    return sum(len(group["params"]) for group in optimizer.param_groups)


def _unused(name: str, taken: set[str]) -> str:
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    taken.add(candidate)
    return candidate
