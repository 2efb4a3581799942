"""Files that hold weights, batches or source are for their owner alone."""

from __future__ import annotations

import os
from pathlib import Path


def make_folder(path: Path) -> None:
    if not path.parent.is_dir():
        make_folder(path.parent)
    path.mkdir(0o700, exist_ok=True)


def open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def replace(path: Path, content: bytes, is_durable: bool = False) -> None:
    """However we are killed, the file is the old one or the new one, whole."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with open(draft, "wb", opener=open_private) as file:
            file.write(content)
            if is_durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    except OSError:
        draft.unlink(missing_ok=True)
        raise
