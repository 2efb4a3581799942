"""Loads the saved weights into today's modules, and says where the two differ."""

from __future__ import annotations

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import Module

from ...findings import listing
from ..tensors import local
from . import calls
from .record import Network, Reader


class Networks:
    def __init__(self, reader: Reader, note: Callable[[str, bool], None]) -> None:
        """`note` takes a remark, and whether that puts the verdict in doubt."""
        self.owned: set[int] = set()  # the parameters of those that have been met
        self._reader, self._note = reader, note
        self._unclaimed = list(reader.record.networks)
        self._met: set[Module] = set()

    @property
    def is_any_loaded(self) -> bool:
        return len(self._unclaimed) < len(self._reader.record.networks)

    def load(self, root: Module) -> None:
        if root in self._met:
            return
        self._met.add(root)
        parameters = {
            name: it for name, it in calls.parameters_of(root).items() if not torch.nn.parameter.is_lazy(it)
        }
        self.owned.update(map(id, parameters.values()))
        shapes = {name: [*local(it).shape] for name, it in parameters.items()}

        def likeness(saved: Network) -> int:
            return sum(saved.shapes.get(name) == shape for name, shape in shapes.items()) + (
                saved.shapes == shapes
            )

        saved = max(self._unclaimed, key=likeness, default=None)
        if saved is not None and likeness(saved):
            self._unclaimed.remove(saved)
            self._compare(saved, shapes)
            self._fill(root, saved, parameters)
        elif shapes and self._reader.record.networks:
            self._note(f"The model has changed: no saved weights fit {calls.call_name(root)}.", False)

    def _compare(self, saved: Network, shapes: dict[str, list[int]]) -> None:
        differences = {
            "new": [name for name in shapes if name not in saved.shapes],
            "gone": [name for name in saved.shapes if name not in shapes],
            "of another shape": [
                name for name in shapes if saved.shapes.get(name, shapes[name]) != shapes[name]
            ],
        }
        parts = [
            f"{listing(names)} {'are' if len(names) > 1 else 'is'} {how}"
            for how, names in differences.items()
            if names
        ]
        if parts:
            self._note(f"The model has changed: {'; '.join(parts)}. The other weights were loaded.", False)

    def _fill(self, root: Module, saved: Network, parameters: dict[str, Tensor]) -> None:
        tensors = {**calls.buffers_of(root), **parameters}
        for name, stored in saved.tensors.items():
            # Through `data`, so that a graph which has saved the tensor stays usable.
            if name in tensors and [*local(tensors[name]).shape] == stored[1]:
                local(tensors[name]).data.copy_(self._reader.load(stored))
        others = [
            name
            for name, total in saved.sums.items()
            if name in parameters
            if not math.isclose(calls.checksum(parameters[name]).item(), float(total), rel_tol=1e-7)
        ]
        if others:
            self._note(
                f"The frozen weights did not fit the history, and today's differ: {listing(others)}.", True
            )
        for name, (module, key) in calls.attributes_of(root).items():
            if name in saved.attributes:
                vars(module)[key] = calls.read_number(saved.attributes[name])
                self._note(f"{name} was set to {saved.attributes[name]}, as in the saved step.", False)
