"""A process leaves its status in a folder of `stepscope run`, which so hears of it with no server between."""

from __future__ import annotations

import contextlib
import fcntl
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..private_files import replace


def post(folder: str, process: int, status: bytes) -> bool:
    """It replaces that process's last one. False if it will not be read."""
    try:
        replace(Path(folder, f"{process:x}.jsonl"), status)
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
            replace(path, json.dumps(content).encode())
    return content
