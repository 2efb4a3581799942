"""Whether our own user runs the server, by the kernel's word (sock_diag), as in reactor/peer.c."""

from __future__ import annotations

import os
import socket
import struct
from typing import Any

_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _REQUEST = 4, 20, 1
_ANSWER = struct.Struct("=4xH10x64xII")  # nlmsghdr's type, and inet_diag_msg's uid and inode


def _find_owner(family: int, at: Any, to: Any) -> int | None:
    """Of the TCP socket at `at` that is connected to `to`. None if no process holds one."""
    ends = struct.pack("!HH16s16s", at[1], to[1], *(socket.inet_pton(family, end[0]) for end in (at, to)))
    body = struct.pack("=BBxxI", family, socket.IPPROTO_TCP, 0) + ends + bytes(4) + b"\xff" * 8
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.send(struct.pack("=IHH8x", 16 + len(body), _SOCK_DIAG_BY_FAMILY, _REQUEST) + body)
        kind, uid, inode = _ANSWER.unpack_from(kernel.recv(4096).ljust(_ANSWER.size))
    return int(uid) if kind == _SOCK_DIAG_BY_FAMILY and inode else None


def is_own_user(connection: socket.socket) -> bool:
    here, there = connection.getsockname(), connection.getpeername()
    owner = _find_owner(connection.family, there, here)
    if owner is None:  # it is yet to be accepted, so the listener is asked
        owner = _find_owner(connection.family, there, (there[0], 0))
    return owner == os.geteuid()


def can_be_known() -> bool:
    """Some sandboxes have no sock_diag."""
    try:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            return _find_owner(listener.family, listener.getsockname(), ("127.0.0.1", 0)) == os.geteuid()
    except OSError:
        return False
