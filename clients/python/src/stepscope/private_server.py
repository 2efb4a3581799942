"""Servers that the library starts for itself: one for a job that has none, and one to read a folder.

Each has a temporary folder, with a pipe in it. It ends, and the folder goes, when the last process that
holds the pipe has ended, however that happened.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import secrets
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path

from .history.folder import Place
from .private_files import replace
from .transport import owner

# The shell leaves the server behind, so it is no child of the job's, which may wait for all of those.
_LAUNCH = 'exec 3<&0; { "$@" <&3; exec <&- 3<&-; command -p rm -rf -- "$0"; } &'
_PASSED_ON = ("STEPSCOPE_ALLOW_HOST", "STEPSCOPE_HISTORY_SIZE")  # of the options in the environment
_OWN_GROUP = secrets.token_hex()  # which forked children inherit

allowed_hosts: list[str] = []  # by which a proxy is known, for the servers that start from now on
_lifelines: dict[Path, int] = {}


class StartError(RuntimeError):
    """There is no command to start, or it has failed."""


@dataclass(frozen=True)
class PrivateServer:
    url: str  # of the page, with a slash at its end
    address: str  # of the debugger port, if it has one
    token_file: Path | None  # with none, it admits our own user
    token: str = field(repr=False)


def find_command() -> str:
    """That of `stepscope run`, else the one that was installed with this library, else the PATH's."""
    places = [os.environ.get("STEPSCOPE_PROGRAM", "")]
    site = Path(__file__).parent.parent
    for package in metadata.distributions(name="stepscope", path=[str(site)]):
        places += [str(file.locate()) for file in package.files or () if file.name == "stepscope"]
        places.append(str(site / "bin/stepscope"))  # `pip install --target` records the wrong place
    for place in (*places, "stepscope"):
        if command := shutil.which(place):
            return command
    raise StartError("the `stepscope` command is neither installed with this library nor on the PATH")


def _start(program: str, folder: Path, token: str, *options: str) -> None:
    command = [program, "serve", "--workspace", str(folder), "--port", "0", "--debugger-port", "0"]
    command += ["--log-level", "warning", "--exit-with-stdin", *options]
    if token or not owner.can_be_known():
        replace(folder / "token", (token or secrets.token_hex(16)).encode())
        command += ["--token-file", str(folder / "token")]
    if hosts := ",".join(filter(None, [os.environ.get("STEPSCOPE_ALLOW_HOST"), *allowed_hosts])):
        command += ["--allow-host", hosts]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("STEPSCOPE_")}
    os.mkfifo(folder / "lifeline", 0o600)
    with open(os.open(folder / "lifeline", os.O_RDONLY | os.O_NONBLOCK), "rb") as far_end:
        _hold(folder)
        shell = subprocess.Popen(
            ["/bin/sh", "-c", _LAUNCH, folder, *command],
            stdin=far_end,
            stdout=subprocess.PIPE,
            env=environment,
            start_new_session=True,  # so that Ctrl-C spares it
        )
    with shell:
        banner = shell.stdout.readline() if shell.stdout else b""
    if not banner.startswith(b"Serving "):
        raise StartError(f"`{program} serve` did not start")
    replace(folder / "banner", banner)


def _hold(folder: Path) -> None:
    """Keeps that folder's server alive. Raises OSError if it has none."""
    lifeline = os.open(folder / "lifeline", os.O_WRONLY | os.O_NONBLOCK)
    _let_go(folder)
    _lifelines[folder] = lifeline


def _let_go(folder: Path) -> None:
    if folder in _lifelines:
        os.close(_lifelines.pop(folder))


def _describe(folder: Path) -> PrivateServer:
    words = (folder / "banner").read_text().split()
    token_file = folder / "token" if (folder / "token").exists() else None
    address = words[-1] if "debugger" in words else ""
    return PrivateServer(words[1], address, token_file, token_file.read_text() if token_file else "")


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Its name can be guessed, so another user may have made it first."""
    folder.mkdir(0o700, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        status = os.fstat(descriptor)
        if status.st_uid != os.geteuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
            raise StartError(f"{folder} is not yours alone")
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def for_job(history: Place, token: str = "", group: str = "") -> PrivateServer:
    """This process's server, or that of a `group` of processes on this machine. The first to ask starts it.

    It shows the jobs of `history`, and keeps nothing else. Raises StartError.
    """
    command = find_command()
    key = f"{os.uname().nodename} {os.geteuid()} {history.root} {group or _OWN_GROUP}"
    try:
        folder = Path(tempfile.gettempdir(), f"stepscope-{hashlib.sha256(os.fsencode(key)).hexdigest()[:16]}")
        with _locked(folder):
            with contextlib.suppress(OSError):
                _hold(folder)
                return _describe(folder)
            for leftover in ("lifeline", "banner", "token", "history"):  # of a server that was killed
                (folder / leftover).unlink(missing_ok=True)
            (folder / "history").symlink_to(history.root)
            _start(command, folder, token, "--logdir", str(folder), "--reload-interval", "0")
            return _describe(folder)
    except OSError as error:
        raise StartError(str(error)) from error


@contextlib.contextmanager
def for_logs(logdir: Path) -> Iterator[PrivateServer]:
    """A server for that folder, until the block ends. Raises StartError."""
    command, folder = find_command(), Path(tempfile.mkdtemp(prefix="stepscope-"))
    try:
        _start(command, folder, "", "--logdir", str(logdir), "--enable-debugger", "false")
        yield _describe(folder)
    finally:
        _let_go(folder)
