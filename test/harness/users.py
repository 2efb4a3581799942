"""Standing in for another user of this machine, and for a kernel that does not say who a user is."""

import contextlib
import ctypes
import errno
import os
import platform
import socket
import struct

import pytest

NOBODY = 65534
_libc = ctypes.CDLL(None, use_errno=True)


@contextlib.contextmanager
def another_user():
    """The sockets that this thread makes meanwhile belong to someone else."""
    if os.geteuid():
        pytest.skip("only root can act as another user")
    _libc.setfsuid(NOBODY)
    try:
        yield
    finally:
        _libc.setfsuid(0)


def foreign_socket(family=socket.AF_INET):
    with another_user():
        return socket.socket(family)


def forbid_netlink():
    """For Popen's preexec_fn: socket(AF_NETLINK, ...) fails from here on, as in some sandboxes."""
    load, jump_if_equal, answer, refuse, allow = 0x20, 0x15, 0x06, 0x50000, 0x7FFF0000
    program = [
        (load, 0, 0, 0),  # the number of the call
        (jump_if_equal, 0, 3, {"x86_64": 41, "aarch64": 198}[platform.machine()]),
        (load, 0, 0, 16),  # its first argument
        (jump_if_equal, 0, 1, socket.AF_NETLINK),
        (answer, 0, 0, refuse | errno.EAFNOSUPPORT),
        (answer, 0, 0, allow),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in program))
    no_new_privileges, seccomp, by_filter = 38, 22, 2
    assert _libc.prctl(no_new_privileges, 1, 0, 0, 0) == 0
    assert _libc.prctl(seccomp, by_filter, struct.pack("HP", len(program), ctypes.addressof(code)), 0, 0) == 0
