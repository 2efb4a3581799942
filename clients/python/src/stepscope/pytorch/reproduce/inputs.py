"""Gives today's tensors the saved inputs' values.

An input is known by how it was prepared. If an edit has changed that, the saved tensor from before the edit
is taken, and today's calls are made again on it.
"""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor

from ..observe.call_log import CallLog, Entry, Slot, results_of
from ..observe.state import autocast_as
from ..tensors import is_finite, local, substitute, type_name
from . import calls
from .record import Input, Reader, is_storable

_MAX_DEPTH = 32
_Key = tuple[int, int]


class Inputs:
    def __init__(
        self,
        reader: Reader,
        log: CallLog,
        load_network: Callable[[object], None],
        note: Callable[[str, bool], None],
    ) -> None:
        self._reader, self._log, self._load_network, self._note = reader, log, load_network, note
        self._saved = reader.record.inputs
        self._unclaimed = {index for index, it in enumerate(self._saved) if it.value}
        self._values: dict[_Key, Tensor | None] = {}  # None for one that stays as it is
        self._alive: list[Tensor | None] = []  # so that their ids stay theirs
        self._likeness: dict[tuple[int, _Key], bool] = {}
        self._fed: set[str] = set()

    @property
    def unused(self) -> list[Input]:
        """Of those that the saved step's calls took directly."""
        direct = (self._saved[index] for index in sorted(self._unclaimed))
        return [
            it for it in direct if it.use == it.feeds and it.feeds not in self._fed and not it.is_constant
        ]

    @property
    def is_any_given(self) -> bool:
        return bool(self._fed)

    def give(self, slot: Slot, use: str) -> None:
        if self._key(slot) in self._values:
            return
        if self._resolve(slot, use, use, _MAX_DEPTH) is None:
            maker = self._maker_of(slot)
            # As for a hidden state, which begins as zeros. A call whose numbers were edited is left alone.
            others = [
                index
                for index in sorted(self._unclaimed)
                if (it := self._saved[index]).use == it.feeds == use and not it.is_constant
                if self._fits(it, slot) and (maker is None or it.maker != self._name(maker, slot))
            ]
            if others:
                self._take(others[0], slot)

    def _key(self, slot: Slot) -> _Key:
        return (slot.serial, slot.index) if self._log.maker_of(slot) else (-1, id(slot.tensor()))

    def _maker_of(self, slot: Slot) -> Entry | None:
        maker = self._log.maker_of(slot)
        return None if maker is None or calls.picks_rows(maker, slot.tensor()) else maker

    @staticmethod
    def _name(maker: Entry, slot: Slot) -> str:
        return f"{calls.call_name(maker.function)}/{slot.index}"

    def _resolve(self, slot: Slot, use: str, feeds: str, depth: int) -> Tensor | None:
        key = self._key(slot)
        if key not in self._values:
            self._values[key] = None
            self._alive.append(slot.tensor())
            index, maker = self._find(slot, use, feeds), self._maker_of(slot)
            if index is not None:
                self._take(index, slot)
            elif maker is not None and depth:
                self._prepare_again(maker, slot, feeds, depth)
        return self._values[key]

    # Finding

    def _find(self, slot: Slot, use: str, feeds: str) -> int | None:
        tensor = slot.tensor()
        if tensor is None or not is_storable(tensor):
            return None
        shape, scores = [*local(tensor).shape], {}
        for index in self._unclaimed:
            it = self._saved[index]
            if it.is_constant:  # such as a whole data set; a lone number is more likely a setting
                is_near = it.use == use == feeds and it.shape == shape and tensor.numel() > 1
            else:
                is_near = (
                    it.use == use or it.shape == shape or (it.feeds == feeds and it.shape[:1] == shape[:1])
                )
            if is_near and self._fits(it, slot) and self._is_alike(index, slot):
                scores[index] = (it.feeds == feeds, it.shape == shape, -index)
        return max(scores, key=scores.__getitem__, default=None)

    @staticmethod
    def _fits(it: Input, slot: Slot) -> bool:
        tensor = slot.tensor()
        if (
            tensor is None
            or not is_storable(tensor)
            or it.is_parameter != isinstance(tensor, torch.nn.Parameter)
        ):
            return False
        if it.is_parameter:
            return it.shape == [*local(tensor).shape]
        return it.dtype == type_name(tensor) and len(it.shape) == tensor.dim()

    def _usual(self, index: int) -> Input | None:
        """Past the calls that only some steps make. None if nothing is left of the preparation."""
        it = self._saved[index]
        while it.is_occasional and it.operands:
            it = self._saved[it.operands[0]]
        return it if it.maker and not it.is_occasional else None

    def _is_alike(self, index: int, slot: Slot) -> bool:
        key = index, self._key(slot)
        if key not in self._likeness:
            it, maker = self._usual(index), self._maker_of(slot)
            if self._saved[index].is_constant or it is None or maker is None:
                self._likeness[key] = self._saved[index].is_constant or (it is None and maker is None)
            else:
                self._likeness[key] = (
                    it.maker == self._name(maker, slot)
                    and not calls.is_network(maker.function)
                    and it.numbers in (None, calls.numbers_in(maker.arguments))
                    and all(map(self._is_alike, it.operands, maker.slots))
                )
        return self._likeness[key]

    # Giving

    def _take(self, index: int, slot: Slot) -> None:
        """What it was prepared from comes first, since the job may use that too, or have written to it."""
        it, tensor = self._saved[index], slot.tensor()
        usual, maker = self._usual(index), self._maker_of(slot)
        if usual is not None and maker is not None and self._is_alike(index, slot):
            for operand, inner in zip(usual.operands, maker.slots):
                if self._key(inner) not in self._values:
                    self._values[self._key(inner)] = None
                    self._alive.append(inner.tensor())
                    self._take(operand, inner)
        if index in self._unclaimed and it.value and tensor is not None and self._fits(it, slot):
            self._unclaimed.remove(index)
            self._fed.add(it.feeds)
            value = self._reader.load(it.value)
            if not is_finite(value) and not it.is_constant and (it.is_occasional or not it.maker):
                self._note(
                    "The saved inputs hold NaN or Inf. A fix in how they are loaded does not show here.",
                    False,
                )
            self._set(slot, value.to(tensor.device))
            if it.is_occasional or not it.maker:  # or a replay would make it again by today's calls
                self._values[-1, id(tensor)] = self._values[self._key(slot)]
                self._log.forget_maker(tensor)

    def _set(self, slot: Slot, value: Tensor) -> None:
        """In the job's own tensor, so that whatever else refers to it sees the value too."""
        self._values[self._key(slot)], tensor = value, slot.tensor()
        if isinstance(tensor, torch.nn.Parameter):
            local(tensor).data.copy_(value)
        elif tensor is not None and (tensor.is_inference() or tensor._version == slot.version):
            tensor.data = value.clone()

    def _prepare_again(self, maker: Entry, slot: Slot, feeds: str, depth: int) -> None:
        name = calls.call_name(maker.function)
        given = {
            inner: self._resolve(inner, f"{name}/{place}", feeds, depth - 1)
            for place, inner in enumerate(maker.slots)
        }
        self._load_network(maker.function)
        if all(value is None for value in given.values()) and not calls.is_network(maker.function):
            return

        def operand(inner: Slot) -> Tensor | None:
            value = inner.tensor() if given[inner] is None else given[inner]
            return None if value is None else value.clone()  # the call may write to it

        args, kwargs = substitute(maker.arguments, Slot, operand, 8)
        try:
            with torch.no_grad(), autocast_as(maker.autocast):
                returned = maker.function(*args, **kwargs)
            self._set(slot, results_of(returned, args[0] if maker.writes else None)[slot.index])
        except Exception as error:
            self._note(f"Today's {name} fails on the saved inputs: {str(error).partition(chr(10))[0]}", True)
