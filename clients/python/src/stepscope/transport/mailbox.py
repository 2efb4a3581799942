"""A process leaves its status in a folder of `stepscope run`, which so hears of it with no server between."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any


def _write(path: Path, content: Any) -> None:
    draft = path.with_name(f"{path.name}.{os.getpid()}.draft")
    text = json.dumps(content, ensure_ascii=False, allow_nan=False)
    draft.write_bytes(text.encode(errors="replace"))
    draft.replace(path)


def post(folder: str, process: int, status: Mapping[str, Any]) -> bool:
    """It replaces that process's last one. False if it will not be read."""
    try:
        _write(Path(folder, f"{process}.status"), status)
    except OSError:
        return False
    return is_attended(folder)


def is_attended(folder: str) -> bool:
    """`stepscope run` holds the lock for as long as it lives."""
    try:
        with Path(folder, "lock").open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except OSError:
        return True
    return False


def shared(folder: str, name: str, make: Callable[[], Any]) -> Any:
    """What the job's first process made, so that an edit during a long job changes nothing in later ones."""
    path = Path(folder, f"{name}.json")
    if folder and path.exists():
        return json.loads(path.read_bytes())
    content = make()
    if folder:
        with contextlib.suppress(OSError):
            _write(path, content)
    return content
