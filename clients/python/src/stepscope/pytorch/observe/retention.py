"""Follows whether each line's results outlive their step, by weak references."""

from __future__ import annotations

import collections
import linecache
import re
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor

from ...places import Stack, blamed_frame
from ...readings import Retention
from ..model import variables
from ..tensors import find_tensors
from .call_log import Entry

Results = Sequence["weakref.ref[Tensor]"]

_MAX_SITES, _MAX_RESULTS = 128, 4
_TOLD_EVERY = 50  # steps
_LOOK_EVERY, _LOOK_STEPS = 32, 5  # while nothing is seen to be kept
_SETTLED, _SETTLED_LOOK_EVERY = 256, 128  # steps


class _Site:
    __slots__ = ("first", "is_chained", "results", "steps")

    def __init__(self) -> None:
        self.results: list[Results] = [(), (), ()]  # of this step, the last, and the one before
        self.is_chained = False  # this step's was made from the last one's
        self.first: Results = ()  # of the steps in a row whose results were kept
        self.steps = 0


def _alive(results: Results) -> list[Tensor]:
    return [tensor for each in results if (tensor := each()) is not None and tensor.requires_grad]


def _holds(container: Any, tensor: Tensor, depth: int = 3) -> bool:
    if not depth or not issubclass(type(container), (list, tuple, dict, collections.deque)):
        return container is tensor
    items = list(container.values() if isinstance(container, dict) else container)
    return any(_holds(item, tensor, depth - 1) for item in items[-64:])


def _find_holder(tensor: Tensor, site: Stack) -> tuple[str, Stack]:
    """The variable, and the line of the same file that adds to it."""
    name = next((name for name, value in variables() if value is not tensor and _holds(value, tensor)), "")
    file, line = blamed_frame(site) or ("", 0)
    adding = re.compile(
        rf"\b{re.escape(name)}(\[.*\])*(\.(append|extend|appendleft)\(|\s*\+=|(?<=\])\s*=[^=])"
    )
    lines = [at for at, text in enumerate(linecache.getlines(file), 1) if name and adding.search(text)]
    return name, ((file, min(lines, key=lambda at: (at < line, abs(at - line)))),) if lines else ()


class Retentions:
    def __init__(self, tell: Callable[[object], None]) -> None:
        self._tell = tell
        self._sites: dict[Stack, _Site] = {}
        self._step = 0
        self.is_looking = True

    def note_call(self, entry: Entry, args: tuple[Any, ...]) -> None:
        """Of one whose result carries a gradient."""
        site = self._sites.get(entry.site)
        if site is None:
            if len(self._sites) >= _MAX_SITES:
                return
            site = self._sites[entry.site] = _Site()
        if not site.is_chained and (earlier := _alive(site.results[1])):
            site.is_chained = not set(map(id, earlier)).isdisjoint(map(id, find_tensors(args, [])))
        site.results[0] = entry.results[:_MAX_RESULTS]

    def note_pass(self, step: int) -> None:
        if step == self._step:
            return
        self._step, is_kept = step, False
        for stack, site in list(self._sites.items()):
            kept = _alive(site.results[2])
            if site.is_chained or (kept and (not site.steps or _alive(site.first))):
                site.first = site.first if site.steps else site.results[2]
                site.steps, is_kept = site.steps + 1, True
                if site.steps % _TOLD_EVERY == 0:
                    is_named = not site.is_chained and site.steps == _TOLD_EVERY
                    self._tell(
                        Retention(
                            step, site.steps, stack, *(_find_holder(kept[0], stack) if is_named else ())
                        )
                    )
            else:
                site.steps = 0
            site.results, site.is_chained = [(), *site.results[:2]], False
            if not any(site.results):
                del self._sites[stack]
        every = _LOOK_EVERY if step < _SETTLED else _SETTLED_LOOK_EVERY
        self.is_looking = is_kept or step < every or step % every < _LOOK_STEPS
        if not self.is_looking:
            self._sites.clear()
