"""Where a job connects and how it behaves: from arguments, else the environment, else defaults."""

from __future__ import annotations

import os
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

ON_HIT = ("pause", "exit", "continue")
_MAX_NAME_BYTES = 255


def warn(text: str) -> None:
    """Not the warnings module, whose filters could make this an error in the job."""
    try:
        print(f"stepscope: {text}", file=sys.stderr, flush=True)
    except (OSError, ValueError):
        return


def setting(given: str | None, name: str, default: str = "") -> str:
    return given or os.environ.get(f"STEPSCOPE_{name}") or default


@dataclass
class Settings:
    name: str
    address: str
    on_hit: str
    token: str = field(default="", repr=False)
    wait: bool = False  # stop before the first step
    rank: int = 0
    world_size: int = 1
    supervised: bool = False  # `stepscope run` prints the findings and ends the job

    @classmethod
    def resolve(
        cls, name: str | None, address: str | None, on_hit: str | None, token: str | None
    ) -> Settings:
        supervised = setting(None, "SUPERVISED") == "1"
        if supervised:  # `stepscope run` looks for the job under the name that it gave
            name = None
        script = Path(sys.argv[0] if sys.argv else "").stem.lstrip("-") or "python"
        name = setting(name, "JOB", script).encode(errors="replace")[:_MAX_NAME_BYTES].decode(errors="ignore")
        address = setting(address, "ADDRESS", "127.0.0.1:50051")
        if not re.fullmatch(r"[^/\s]+:\d{1,5}", address) or int(address.rpartition(":")[2]) > 65535:
            raise ValueError(f"the address must be HOST:PORT of the debugger port, not {address!r}")
        on_hit = setting(on_hit, "ON_HIT", "pause")
        if on_hit not in ON_HIT:
            raise ValueError(f"on_hit must be pause, exit or continue, not {on_hit!r}")
        token = setting(token, "TOKEN").strip()
        if not (token.isascii() and token.isprintable()):
            raise ValueError("the token must be printable ASCII")
        return cls(name, address, on_hit, token, wait=setting(None, "WAIT") == "1", supervised=supervised)
