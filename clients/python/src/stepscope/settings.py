"""Where a job connects and how it behaves: from arguments, else the environment, else the file."""

from __future__ import annotations

import dataclasses
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from . import detectors, settings_file
from .finding_log import Policy
from .findings import Level
from .history.folder import Place, parse_size
from .transport import mailbox
from .transport.sender import Server, has_watchpoints

_MAX_NAME_BYTES = 255


def setting(given: str | None, name: str, default: str = "") -> str:
    return given or os.environ.get(f"STEPSCOPE_{name}") or default


def _is_set(name: str) -> bool:
    return setting(None, name) == "1"


def _resolve_server(address: str | None, token: str | None) -> Server:
    is_named = bool(address or (setting(None, "ADDRESS") and not _is_set("OWN_SERVER")))
    address = setting(address, "ADDRESS", "127.0.0.1:50051")
    if not re.fullmatch(r"[^/\s]+:\d{1,5}", address, re.ASCII) or int(address.rpartition(":")[2]) > 65535:
        raise ValueError(f"the address must be HOST:PORT of the debugger port, not {address!r}")
    token = setting(token, "TOKEN").strip()
    if not (token.isascii() and token.isprintable()):
        raise ValueError("the token must be printable ASCII")
    return Server(address, token, must_be_own=not is_named)


def _resolve_policy(on_hit: str | None, fail_on: str | None, folder: str) -> Policy:
    kinds = detectors.kinds()
    policy = settings_file.parse(mailbox.shared(folder, "settings", lambda: settings_file.find(kinds)), kinds)
    on_hit, fail_on = setting(on_hit, "ON_HIT", policy.on_hit), setting(fail_on, "FAIL_ON", policy.fail_on)
    return dataclasses.replace(
        policy,
        on_hit=on_hit and settings_file.choice("on_hit", on_hit, settings_file.ON_HIT),
        fail_on=Level(settings_file.choice("fail_on", str(fail_on), settings_file.FAIL_ON)),
    )


def _resolve_history() -> Place:
    size = parse_size(setting(None, "HISTORY_SIZE", "1G"))
    if _is_set("SUPERVISED"):
        job = setting(None, "JOB_ID")
        return Place(setting(None, "HISTORY"), size if job else 0, job, _is_set("OFFER_HISTORY"))
    state = os.environ.get("XDG_STATE_HOME", "")
    state = state if os.path.isabs(state) else os.path.expanduser("~/.local/state")
    return Place(os.path.abspath(setting(None, "WORKSPACE", f"{state}/stepscope") + "/history"), size)


@dataclass(frozen=True)
class Settings:
    name: str
    server: Server
    policy: Policy
    wait: bool  # stop before the first step
    has_watchpoints: bool  # an earlier job of this name left some, so ask before the first step
    mailbox: str  # the folder of `stepscope run`, if that started us on this machine
    history: Place
    needs_server: bool = False  # none was named, and none of our user's is at the default address

    @classmethod
    def resolve(
        cls,
        name: str | None = None,
        address: str | None = None,
        token: str | None = None,
        on_hit: str | None = None,
        fail_on: str | None = None,
        wait: bool = False,
    ) -> Settings:
        """Raises ValueError for a wrong one."""
        if _is_set("SUPERVISED"):  # `stepscope run` looks for the job under the name that it gave
            name = None
        script = Path(sys.argv[0] if sys.argv else "").stem.lstrip("-") or "python"
        name = setting(name, "JOB", script).encode(errors="replace")[:_MAX_NAME_BYTES].decode(errors="ignore")
        folder = setting(None, "MAILBOX") if os.path.isdir(setting(None, "MAILBOX")) else ""
        server, policy = _resolve_server(address, token), _resolve_policy(on_hit, fail_on, folder)
        wait = wait or _is_set("WAIT")
        return cls(name, server, policy, wait, _is_set("HAS_WATCHPOINTS"), folder, _resolve_history())

    def ask_server(self) -> Settings:
        """Whether it is there, and has saved watchpoints, so that no step has to ask. `run` has asked."""
        if _is_set("SUPERVISED"):
            return self
        answer = has_watchpoints(self.server, self.name)
        needs_server = answer is None and self.server.must_be_own
        return dataclasses.replace(self, has_watchpoints=bool(answer), needs_server=needs_server)


def is_in_notebook() -> bool:
    """With a person at it: the tools that run a notebook unattended allow it no input."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return bool(getattr(getattr(shell, "kernel", None), "_allow_stdin", False))


def is_at_terminal() -> bool:
    if _is_set("SUPERVISED"):
        return _is_set("AT_TERMINAL")
    try:
        return os.isatty(2) and os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return False
