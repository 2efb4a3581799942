"""Looks at the numbers that the job itself takes out of tensors, at no further wait for the device."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor

from ...graph.losses import FAMILIES, MOVES
from ...graph.nodes import Trace
from ...places import Stack
from ...readings import Dropped, Metric, Probe, Sighting
from .. import source
from ..tensors import is_plain
from .call_log import CallLog, Entry, LoggedCalls
from .clock import Clock
from .sightings import first_sighting
from .traits import name_of

_CHECKS = {"isfinite", "isnan", "isinf", "ne", "eq", "gt", "ge", "lt", "le"}
_LOGIC = {"any", "all", "invert", "or", "and", "logical_not", "logical_or", "logical_and"}
_PASSING = {*MOVES, "detach", "data", "mean", "sum", "mul", "rmul", "truediv", "div", "add", "radd", "iadd"}
_MAX_SITES = 64


@dataclasses.dataclass
class _Site:
    nans: int = 0
    reads: int = 0
    is_loss: bool = False
    made_at: Stack = ()
    sighting: Sighting | None = None


def _checked_number(log: CallLog, verdict: Tensor) -> Tensor | None:
    """The scalar of which this truth value was asked."""
    entry = log.maker_of(log.slot(verdict))
    while entry is not None and entry.slots and name_of(entry.function) in _LOGIC:
        entry = log.maker_of(entry.slots[0])
    if entry is None or not entry.slots or name_of(entry.function) not in _CHECKS:
        return None
    tensor = log.tensor_of(entry.slots[0])
    return tensor if tensor is not None and tensor.numel() == 1 and tensor.is_floating_point() else None


def _computation(entries: Sequence[Entry]) -> Entry:
    """The last call that did more than pass a number on."""
    return next((each for each in reversed(entries) if name_of(each.function) not in _PASSING), entries[-1])


class Numbers:
    def __init__(self, tell: Callable[[object], None]) -> None:
        self._tell = tell
        self._sites: dict[Stack, _Site] = {}  # that have ever read a NaN
        self._dropped: dict[int, Dropped] = {}  # by the serial of the model's call

    def note_read(
        self,
        log: CallLog,
        tensor: Tensor,
        read: Any,
        clock: Clock,
        trace_to: Callable[[Tensor], Trace | None],
    ) -> None:
        """`read` is a number, a truth value or a text."""
        if isinstance(read, bool):
            checked = _checked_number(log, tensor)
            if checked is None or not is_plain(checked):
                return
            tensor, read = checked, checked.item()
        value = read if isinstance(read, float) else math.nan if "nan" in str(read) else 0.0
        if math.isfinite(value):
            if self._sites and (site := self._sites.get(source.stack())) is not None:
                site.reads += 1
            return
        maker = log.maker_of(log.slot(tensor))
        logged = log.leading_to(maker) if maker else LoggedCalls(())
        models = [
            entry for module, entry in logged.module_calls if next(module.parameters(), None) is not None
        ]
        if not models:
            return
        made_by, sighting = _computation(logged.entries), first_sighting(logged.entries)
        if models[-1].is_tracked and getattr(models[-1].function, "training", False):
            if models[-1].serial not in self._dropped and len(self._dropped) < 16 * _MAX_SITES:
                trace = trace_to(tensor)
                dropped = Dropped(
                    clock.upcoming, value, made_by.site, source.stack(), sighting, trace, Probe()
                )
                self._dropped[models[-1].serial] = dropped
        elif math.isnan(value) and len(self._sites) < _MAX_SITES:
            site, name = self._sites.setdefault(source.stack(), _Site()), name_of(made_by.function)
            site.nans, site.reads = site.nans + 1, site.reads + 1
            site.is_loss |= name in FAMILIES or name.lower().endswith("loss") or made_by in models
            site.made_at, site.sighting = made_by.site, site.sighting or sighting

    def flush(self, step: int, logged: LoggedCalls, probe: Probe) -> None:
        """At a backward pass, or at the end. A batch that has a part in this pass was not dropped."""
        if not self._dropped and not self._sites:
            return
        dropped, self._dropped = self._dropped, {}
        for entry in logged.entries if dropped else ():
            dropped.pop(entry.serial, None)
        for each in dropped.values():
            self._tell(each._replace(probe=probe))
        for stack, site in self._sites.items():
            if site.reads:
                self._sites[stack] = _Site(made_at=site.made_at)
                self._tell(
                    Metric(step, site.nans, site.reads, site.is_loss, site.made_at, site.sighting, probe)
                )
