"""One process's files in its job's folder. Trouble with them costs the history, and never the job."""

from __future__ import annotations

import contextlib
import fcntl
import itertools
import math
import os
import re
import shutil
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

from ..private_files import make_folder, open_private, replace
from .curves import CurveFile
from .traces import TraceFile, Traces

_UNITS = {"B": 1, "K": 1 << 10, "M": 1 << 20, "": 1 << 20, "G": 1 << 30, "T": 1 << 40}
_CURVES_SHARE, _NORMS_SHARE, _STEP_SHARE = 1 / 8, 1 / 32, 1 / 5  # of the history's size, for one attempt
MOST_SAVING_RANKS = 8
_NORMS_PER_STEP = 16  # that are formatted, on average
_MIRRORED_BYTES = 1 << 20  # of each file, in one report
_MOST_PARTS = 3  # of files, in one report


def parse_size(text: str) -> int:
    """As history_parse_size in streams/jobs/history.c."""
    found = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([KMGT])(?:i?B)?|(B))?", text, re.IGNORECASE | re.ASCII)
    if not found:
        raise ValueError(f"the history's size must be like 500M or 2G, not {text!r}")
    return int(float(found[1]) * _UNITS[(found[2] or found[3] or "").upper()])


@dataclass(frozen=True)
class Place:
    """Where a job is remembered."""

    root: str  # of all jobs; empty if they are not kept on this machine
    size: int
    job: str = ""  # its id, if `stepscope run` has made its folder
    is_offered: bool = True  # the server may not see the folder, and then wants a copy


def make_id() -> str:
    """As history_make_job in streams/jobs/history.c."""
    return datetime.now(timezone.utc).strftime("%Y%m%d-%H%M%S-%f")[:-3] + os.urandom(2).hex()[:3]


class Folder:
    def __init__(self, place: Place, process: int, world_size: int, launch_job: str = "") -> None:
        """`launch_job` is the id on which the ranks of a launch have agreed."""
        self.job, self.trouble = launch_job or place.job or make_id(), ""
        self._place, self._stem, self._world_size = place, f"{process:x}", world_size
        self._path: Path | None = None
        self._undo = contextlib.ExitStack()
        self._files: dict[str, CurveFile] = {}
        self.traces: Traces | None = None
        self._status = b""
        self._mirrored: dict[str, int] = {}
        self._mirrored_status = b""
        if place.root:
            with self._keeping():
                self._open(bool(launch_job))

    def _open(self, is_shared: bool) -> None:
        root = Path(self._place.root)
        if is_shared:
            make_folder(root / self.job)
        elif not self._place.job:
            make_folder(root)
            while (root / self.job).exists():
                self.job = make_id()
            (root / self.job).mkdir(0o700)
        self._path = root / self.job
        self.traces = Traces(self._path, self._stem, self._place.size)
        lock = self._undo.enter_context(open(self._path / "lock", "a+b", opener=open_private))  # noqa: SIM115
        with contextlib.suppress(OSError):  # where there are no locks, recent writes show that we live
            fcntl.lockf(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        with contextlib.suppress(OSError):
            if b'"ended"' in (self._path / "job.jsonl").read_bytes():  # the command has left us behind
                (root / "index").unlink()  # which has the job as it was then

    @contextlib.contextmanager
    def _keeping(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.note_trouble(error)

    def note_trouble(self, error: OSError) -> None:
        reason = error.strerror or error
        self.trouble = (
            self.trouble or f"cannot keep all of this job's history in {self._place.root}: {reason}"
        )

    def write_status(self, content: bytes) -> None:
        """Even after trouble, since a disk that was full may have room again."""
        self._status = content
        if self._path is not None:
            with self._keeping():
                replace(self._path / f"{self._stem}.jsonl", content)

    def add_row(self, step: int, curves: Mapping[str, float], norms: Mapping[str, float]) -> None:
        if self._path is None or self.trouble:
            return
        now, loss, norm = time.time(), curves.get("loss", 0.0), curves.get("grad_norm", 0.0)
        try:
            self._file("curves", _CURVES_SHARE, 1).add(step, now, curves, (loss, -loss, norm))
            if norms:
                window = math.ceil(2 * len(norms) / _NORMS_PER_STEP)
                self._file("norms.curves", _NORMS_SHARE, window).add(step, now, norms, (norm,))
        except OSError as error:
            self.note_trouble(error)

    def _file(self, suffix: str, share: float, window: int) -> CurveFile:
        if suffix not in self._files:
            assert self._path is not None
            budget = int(self._place.size * share / self._world_size)
            self._files[suffix] = CurveFile(self._path / f"{self._stem}.{suffix}", budget, window)
            self._undo.callback(self._files[suffix].close)
        return self._files[suffix]

    def flush(self) -> None:
        with self._keeping():
            for file in () if self.trouble else self._files.values():
                file.flush()

    def close(self) -> None:
        with self._keeping():
            self._undo.close()

    # The saved step

    @property
    def step_budget(self) -> int:
        return int(self._place.size * _STEP_SHARE / min(self._world_size, MOST_SAVING_RANKS))

    def claim_step(self, attempt: str, rank: int) -> Path | None:
        """The folder for the dump of the job's first error, unless that was another attempt's."""
        if self._path is None:
            return None
        with self._keeping():
            step = self._path / "step"
            make_folder(step)
            with contextlib.suppress(FileExistsError):
                (step / ".attempt").symlink_to(attempt)  # it appears whole, on NFS too
            is_free = not (step / f"rank_{rank}").exists() and len([*step.glob("rank_*")]) < MOST_SAVING_RANKS
            return step if is_free and os.readlink(step / ".attempt") == attempt else None
        return None

    def drop_old_steps(self) -> None:
        """For a job that no server or `stepscope run` has seen, since it is they who trim the history."""
        with self._keeping():
            steps = sorted(Path(self._place.root).glob("*/step"), key=os.path.getmtime, reverse=True)
            sizes = (sum(file.lstat().st_size for file in step.rglob("*")) for step in steps)
            for step, total in zip(steps, itertools.accumulate(sizes)):
                if total > self._place.size * (1 - _STEP_SHARE):
                    shutil.rmtree(step, ignore_errors=True)

    # For the sending thread, if the server cannot see this folder

    def start_mirror(self) -> None:
        self._mirrored, self._mirrored_status = {}, b""

    def take_parts(self) -> list[dict[str, object]]:
        """What is new since the last call. The status comes last, so that an ended job is whole."""
        parts: list[dict[str, object]] = []
        status, is_behind = self._status, False
        files: list[CurveFile | TraceFile] = [
            *self._files.values(),
            *(self.traces.files if self.traces else ()),
        ]
        for file in files:
            if len(parts) == _MOST_PARTS:
                return parts
            offset, size = self._mirrored.get(file.path.name, 0), file.size
            if offset < size:
                count = min(size - offset, _MIRRORED_BYTES)
                self._mirrored[file.path.name], is_behind = offset + count, is_behind or offset + count < size
                with contextlib.suppress(OSError), file.path.open("rb") as opened:
                    content = os.pread(opened.fileno(), count, offset)
                    parts.append({"name": file.path.name, "offset": offset, "content": content})
        if status is not self._mirrored_status and status and not is_behind:
            self._mirrored_status = status
            parts.append({"name": f"{self._stem}.jsonl", "content": status})
        return parts
