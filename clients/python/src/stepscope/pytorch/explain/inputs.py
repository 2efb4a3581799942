"""What the program calls the tensors that come into a step, and where it got them."""

from __future__ import annotations

import inspect
import json
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from torch import Tensor

from ...graph.nodes import Provenance
from ..model import unwrapped, variables
from ..observe import samples
from ..observe.call_log import Entry, Slot
from ..observe.pipelines import was_received
from ..observe.traits import traits_of
from ..tensors import Field, Path, address_of, extent_of, is_plain, substitute, tensors_in

_KEYWORD, _VARIABLE, _ARGUMENT = range(3)  # the kinds of name, from the best
_NAMELESS = {"args", "kwargs", "self", "input", "_"}
_MOST_LETTERS = 40  # of a key


class _Name(NamedTuple):
    kind: int
    path: Path
    extent: range


def _extent(tensor: Tensor) -> range:
    return extent_of(tensor.shape, tensor.stride(), tensor.storage_offset())


def _is_key(step: object) -> bool:
    return type(step) is int or (isinstance(step, str) and len(step) <= _MOST_LETTERS)


def _spell(path: Path) -> str:
    """As in batch["pixels"]."""
    steps = (f".{step}" if type(step) is Field else f"[{json.dumps(step)}]" for step in path[1:])
    return "".join([path[0], *steps])


@lru_cache(maxsize=256)
def _parameters(kind: Any) -> Sequence[str]:
    """The positional ones of a module's `forward`."""
    code = getattr(inspect.unwrap(kind.forward), "__code__", None)
    return code.co_varnames[1 : code.co_argcount] if code else ()


def _arguments(entry: Entry) -> Iterator[tuple[int, str, Any]]:
    module: Any = unwrapped(entry.function)
    if entry.modules and module is not None:
        args, kwargs = substitute(entry.arguments, Slot, Slot.tensor, 8)
        kind: Any = type(module)
        yield from ((_KEYWORD, name, value) for name, value in kwargs.items())
        yield from ((_ARGUMENT, name, value) for name, value in zip(_parameters(kind), args))


class InputNames:
    """It holds no tensor."""

    def __init__(self, entries: Sequence[Entry] = ()) -> None:
        self._names: dict[int, list[_Name]] = {}  # by address
        named = [(_VARIABLE, *each) for each in variables()]
        for kind, name, value in (*named, *(each for entry in entries for each in _arguments(entry))):
            if name not in _NAMELESS and not name.startswith("__"):
                for path, tensor in tensors_in(value, (name,)):
                    self._add(kind, path, tensor)
        # After `x = x.to(device)`, only the copy has a name.
        for entry in reversed(entries):
            if not entry.modules and traits_of(entry.function).moves and entry.slots and entry.results:
                source, moved = entry.slots[0].tensor(), entry.results[0]()
                if source is not None and moved is not None and (best := self._best(moved)):
                    self._add(best.kind, best.path, source)

    def _add(self, kind: int, path: Path, tensor: Tensor) -> None:
        if is_plain(tensor) and all(map(_is_key, path)):
            self._names.setdefault(address_of(tensor), []).append(_Name(kind, path, _extent(tensor)))

    def _best(self, tensor: Tensor) -> _Name | None:
        """Of the least tensor that it is a view of."""
        if not is_plain(tensor):
            return None
        own, known = _extent(tensor), self._names.get(address_of(tensor), ())
        wholes = [each for each in known if each.extent.start <= own.start and own.stop <= each.extent.stop]
        return min(wholes, key=lambda each: (len(each.extent), each.kind, len(each.path)), default=None)

    def _path(self, tensor: Tensor) -> Path:
        if best := self._best(tensor):
            return best.path
        mark = samples.mark_of(tensor)
        return ("batch", *mark.path) if mark and all(map(_is_key, mark.path)) else ()

    def label(self, tensor: Tensor) -> str:
        """For a node's name, which cannot hold quotes, and in which brackets would be taken for a slice."""
        return ".".join(map(str, self._path(tensor))).replace("[", "(").replace("]", ")")

    def provenance(self, tensor: Tensor) -> Provenance:
        """Of one that is not finite."""
        path, best = self._path(tensor), self._best(tensor)
        name = _spell(path) if path else ""
        if best and len(best.extent) > len(_extent(tensor)):
            name = f"a part of {name}"
        return Provenance(name, samples.find_nonfinite(tensor), was_received(tensor))
