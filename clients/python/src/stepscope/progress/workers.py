"""A loader's worker tells its parent its own stack. A signal would disturb the call that it is stuck in."""

from __future__ import annotations

import contextlib
import json
import os
import socket
import struct
import threading

from . import stacks
from .stacks import Call

_PATIENCE_SECONDS = 0.3
_CREDENTIALS = struct.Struct("3i")


def _address(pid: int) -> str:
    """Abstract, so that it leaves no file however the worker ends."""
    return f"\0stepscope-worker-{pid}"


def _peer(connection: socket.socket) -> tuple[int, ...]:
    """Its process, user and group."""
    return _CREDENTIALS.unpack(
        connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
    )


def answer_for_ever() -> None:
    """On a thread of the worker."""
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as listener:
        listener.settimeout(None)
        listener.bind(_address(os.getpid()))
        listener.listen()
        while True:
            with listener.accept()[0] as connection, contextlib.suppress(OSError):
                if _peer(connection)[1] == os.geteuid():
                    calls = stacks.of_threads().get(threading.main_thread().ident or 0, [])
                    connection.sendall(json.dumps(calls).encode(), socket.MSG_NOSIGNAL)


def ask(pid: int) -> list[Call] | None:
    """None if it does not answer, as when native code holds its interpreter."""
    with contextlib.suppress(OSError, ValueError), socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_PATIENCE_SECONDS)
        connection.connect(_address(pid))
        if _peer(connection)[0] == pid:
            with connection.makefile("rb") as answer:
                return [Call(*call) for call in json.load(answer)]
    return None
