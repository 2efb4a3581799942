"""The traces that one process has recorded on request, in its job's folder."""

from __future__ import annotations

import gzip
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ..private_files import open_private

_SHARE = 1 / 4  # of the history's size, for all the ranks that record


class TraceFile(NamedTuple):
    path: Path
    size: int


class Traces:
    def __init__(self, folder: Path, stem: str, history_size: int) -> None:
        self.files: list[TraceFile] = []  # the oldest first. The sending thread reads it
        self._folder, self._stem, self._room = folder, stem, history_size * _SHARE

    def add(self, export: Callable[[str], None], first_step: int, rank_count: int) -> str:
        """Gives the file's name. The process's oldest traces make room for it."""
        path = self._folder / f"{self._stem}.{first_step}.pt.trace.json.gz"
        room = self._room / rank_count
        with tempfile.TemporaryDirectory(prefix=".trace", dir=self._folder) as drafts:
            plain, packed = Path(drafts, "trace.json"), Path(drafts, "trace.json.gz")
            export(str(plain))
            with (
                plain.open("rb") as source,
                open(packed, "wb", opener=open_private) as target,
                gzip.open(target, "wb", compresslevel=1) as packer,
            ):
                shutil.copyfileobj(source, packer)
            size = packed.stat().st_size
            if size > room:
                raise OSError(
                    f"the trace takes {size / 2**20:.2f} MiB, and there is room for {room / 2**20:.2f}; "
                    "record fewer steps, or raise --history-size"
                )
            while size + sum(each.size for each in self.files) > room:
                self.files.pop(0).path.unlink(missing_ok=True)
            packed.replace(path)
        self.files.append(TraceFile(path, size))
        return path.name
