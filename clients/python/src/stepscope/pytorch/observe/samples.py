"""Which samples of the data set a tensor holds. A batch's memory is marked for as long as that lives."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils.data import Subset, default_collate

from ...graph import describe
from ...graph.nodes import Samples
from ..tensors import Path, extent_of, is_plain, storage_of, tensors_in

_MOST_KEPT = 1024


class Batch:
    def __init__(self, indices: Any, dataset: Any, is_collated: bool, collate: Any) -> None:
        """`indices` is what the sampler gave. A loader that does not collate hands that to the data set."""
        self._indices, self._is_collated = indices, is_collated
        self._dataset = weakref.ref(dataset) if isinstance(dataset, Subset) else lambda: None
        self._collate = getattr(collate, "data_collator", collate)  # Trainer wraps the program's own

    @property
    def indices(self) -> list[Any]:
        given = _plain(self._indices)
        return [*map(_plain, given)] if self._is_collated or type(given) is list else [given]

    def has_rows(self, count: int) -> bool:
        """Whether each of so many rows is known to be one sample. A program's collate_fn may sort or drop."""
        is_stock = self._collate is default_collate or str(
            getattr(self._collate, "__module__", "")
        ).startswith("transformers.")
        return self._is_collated and is_stock and count == len(self.indices)

    def name(self, indices: list[Any]) -> str:
        """As in "samples 4 and 17 of the data set"."""
        dataset: Any = self._dataset()
        inner = indices
        while type(dataset) is Subset and all(type(each) is int for each in inner):
            dataset, inner = dataset.dataset, [_plain(dataset.indices[each]) for each in inner]
        if inner is indices:
            return f"{_samples(indices)} of the data set"
        return f"{_samples(inner)} of the whole data set ({_samples(indices)} of its Subset)"

    def name_rows(self, rows: list[int]) -> Samples:
        known = self.indices
        indices, where = [known[row] for row in rows], f"{describe.numbered('Row', rows)} of the batch"
        return Samples(f"{where} {'are' if rows[1:] else 'is'} {self.name(indices)}.", _for_json(indices))

    def name_all(self) -> Samples:
        indices = self.indices
        return Samples(f"The batch was made of {self.name(indices)}.", _for_json(indices))


class Mark(NamedTuple):
    """One tensor of a batch."""

    batch: Batch
    path: Path  # within the batch
    dtype: torch.dtype
    shape: torch.Size
    stride: tuple[int, ...]
    offset: Any


_marks: weakref.WeakKeyDictionary[Any, Mark] = weakref.WeakKeyDictionary()  # by storage


def _plain(index: Any) -> Any:
    return index.tolist() if hasattr(index, "tolist") else index


def _samples(indices: list[Any]) -> str:
    return describe.numbered("sample", indices)


def _for_json(indices: list[Any]) -> list[Any]:
    return [each if type(each) is int else str(each)[:80] for each in indices[:_MOST_KEPT]]


def _mark(tensor: Tensor, batch: Batch, path: Path) -> None:
    if is_plain(tensor):
        mark = Mark(batch, path, tensor.dtype, tensor.shape, tensor.stride(), tensor.storage_offset())
        _marks[tensor.untyped_storage()] = mark


def note_batch(content: Any, batch: Batch) -> None:
    for path, tensor in tensors_in(content):
        _mark(tensor, batch, path)


def note_move(source: Tensor, moved: Tensor) -> None:
    if _marks and moved is not source and is_plain(source) and (mark := _marks.get(storage_of(source))):
        if (source.shape, source.stride(), source.storage_offset()) == (mark.shape, mark.stride, mark.offset):
            _mark(moved, mark.batch, mark.path)


def _whole(tensor: Tensor, mark: Mark) -> Tensor:
    return tensor.detach().as_strided(mark.shape, mark.stride, mark.offset)


def mark_of(tensor: Tensor) -> Mark | None:
    """If it is a batch's tensor, or a view of one."""
    mark = _marks.get(storage_of(tensor)) if _marks and is_plain(tensor) else None
    if mark is None or mark.dtype is not tensor.dtype:
        return None
    own = extent_of(tensor.shape, tensor.stride(), tensor.storage_offset())
    whole = extent_of(mark.shape, mark.stride, mark.offset)
    return mark if whole.start <= own.start and own.stop <= whole.stop else None


def find(tensor: Tensor, is_bad: Callable[[Tensor], Tensor]) -> Samples | None:
    """The samples that have a bad element or, where rows cannot be told apart, all of the batch."""
    mark = mark_of(tensor)
    if mark is None:
        return None
    if not mark.shape or not mark.batch.has_rows(mark.shape[0]):
        return mark.batch.name_all()
    rows = is_bad(_whole(tensor, mark)).reshape(mark.shape[0], -1).any(1).nonzero().flatten().tolist()
    return mark.batch.name_rows(rows) if rows else None


def find_nonfinite(tensor: Tensor) -> Samples | None:
    return find(tensor, lambda whole: ~whole.isfinite())
