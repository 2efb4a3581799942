"""Runs what a person types at the prompt of `stepscope run`: Python, pdb and `save`.

It comes through a socket in that command's private folder, which is there only while the job is paused. No
server has a part in it. Each connection brings one request, and each message is a line of JSON.
"""

from __future__ import annotations

import contextlib
import io
import json
import os
import pprint
import socket
import sys
import traceback
from collections import ChainMap
from collections.abc import Callable, Sequence
from types import TracebackType
from typing import Any

from ..transport.channel import ServerError
from .frames import Frame
from .program import Program

_WAITING_SECONDS = 0.5
_MOST_SHOWN = 1 << 20  # characters in one message


def _plain(text: str) -> str:
    return text[:_MOST_SHOWN].expandtabs().encode(errors="replace").decode().replace("\0", " ")


class _Connection(io.TextIOBase):
    """What is written to it goes to the prompt. If that has gone, it is at its end."""

    def __init__(self, peer: socket.socket, keep_in_touch: Callable[[], None]) -> None:
        self._peer, self._keep_in_touch = peer, keep_in_touch
        self._received = b""
        peer.settimeout(_WAITING_SECONDS)

    def send(self, **message: object) -> None:
        with contextlib.suppress(OSError):
            self._peer.settimeout(None)
            self._peer.sendall(json.dumps(message).encode() + b"\n", socket.MSG_NOSIGNAL)

    def receive(self) -> dict[str, Any]:
        while b"\n" not in self._received:
            try:
                self._peer.settimeout(_WAITING_SECONDS)
                more = self._peer.recv(1 << 16)
            except socket.timeout:
                with contextlib.suppress(ServerError):  # the session meets it too, once we are done
                    self._keep_in_touch()
                continue
            except OSError:
                return {}
            if not more:
                return {}
            self._received += more
        line, _, self._received = self._received.partition(b"\n")
        return dict(json.loads(line))

    def write(self, text: str) -> int:
        self.send(text=_plain(text))
        return len(text)

    def readline(self, _: int = -1, /) -> str:  # type: ignore[override]
        self.send(reads=True)
        answer = self.receive()
        return f"{answer['line']}\n" if "line" in answer else ""


def _as_traceback(frames: Sequence[Frame]) -> TracebackType | None:
    """Some of the frames have returned, so each gets a stand-in, at its line and with its variables."""
    trace = None
    for frame in frames:
        code = compile("\n" * (frame.line - 1) + "1 / 0", frame.file, "eval").replace(co_name=frame.function)
        try:
            eval(code, frame.globals, frame.locals)
        except ZeroDivisionError as error:
            made = error.__traceback__ and error.__traceback__.tb_next
            assert made is not None
            trace = TracebackType(trace, made.tb_frame, made.tb_lasti, frame.line)
    return trace


def _debug(frames: Sequence[Frame], connection: Any) -> None:
    import pdb

    class Inspector(pdb.Pdb):
        """The job is held inside our code, so there is no line of its own to step to."""

        def get_stack(self, _: object, trace: Any) -> tuple[list[Any], int]:
            stack = list(traceback.walk_tb(trace))
            return stack, len(stack) - 1

        def do_continue(self, _: str) -> bool:
            return True

        def do_step(self, _: str) -> None:
            self.error("The job cannot move from here. `continue` goes back to stepscope's prompt.")

        do_c = do_cont = do_quit = do_q = do_exit = do_EOF = do_continue  # type: ignore[assignment]
        do_s = do_next = do_n = do_until = do_unt = do_return = do_r = do_jump = do_j = do_step  # type: ignore[assignment]
        do_break = do_b = do_tbreak = do_run = do_restart = do_debug = do_step  # type: ignore[assignment]

    inspector = Inspector(stdin=connection, stdout=connection, nosigint=True, readrc=False)
    inspector.reset()
    inspector.interaction(None, _as_traceback(frames))


class Console:
    def __init__(self, program: Program, step: object, keep_in_touch: Callable[[], None]) -> None:
        self._program, self._step, self._keep_in_touch = program, step, keep_in_touch
        self._listener: socket.socket | None = None
        self._frames: list[Frame] | None = None
        self._undo = contextlib.ExitStack()

    def listen(self, folder: str, process: int) -> None:
        """If that fails, the prompt says that this rank cannot be reached."""
        with contextlib.suppress(OSError):
            self._undo.callback(os.close, descriptor := os.open(folder, os.O_RDONLY | os.O_DIRECTORY))
            path = f"/proc/self/fd/{descriptor}/{process:x}.socket"  # a socket's own path must be short
            listener = self._undo.enter_context(socket.socket(socket.AF_UNIX))
            listener.bind(path)
            self._undo.callback(os.unlink, path)
            listener.listen()
            listener.setblocking(False)
            self._listener = listener

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._undo.close()

    def attend(self) -> None:
        """While the job waits for the server's next command."""
        self._keep_in_touch()
        if self._listener is None:
            return
        try:
            peer, _ = self._listener.accept()
        except OSError:
            return
        with peer:
            self._serve(_Connection(peer, self._keep_in_touch))

    def _serve(self, connection: Any) -> None:
        request = connection.receive()
        handlers = {"p": self._print, "pdb": self._pdb, "save": self._save}
        streams = sys.stdin, sys.stdout, sys.stderr
        try:
            sys.stdin = sys.stdout = sys.stderr = connection
            handlers[request["command"]](request["text"], connection)
            connection.send(done=True)
        except BaseException as error:  # not even exit() is to end the job
            plain = request.get("command") == "save" and isinstance(error, (ValueError, OSError))
            said = str(error) if plain else traceback.format_exception_only(type(error), error)[-1]
            connection.send(error=_plain(said.strip()))
        finally:
            sys.stdin, sys.stdout, sys.stderr = streams

    def _get_frames(self) -> list[Frame]:
        if self._frames is None:
            self._frames = self._program.frames(self._step)
        if not self._frames:
            main = vars(sys.modules["__main__"])
            self._frames = [Frame(main.get("__file__", "<string>"), 1, "<module>", main, main)]
        return self._frames

    def _print(self, expression: str, connection: _Connection) -> None:
        """A name is that of the innermost frame that has it."""
        frames = self._get_frames()
        scopes = [each.locals for each in frames if each.locals is not each.globals]
        names = dict(ChainMap(*scopes, *(each.globals for each in frames)))
        connection.write(pprint.pformat(eval(expression, names), sort_dicts=False) + "\n")

    def _pdb(self, _: str, connection: _Connection) -> None:
        _debug(self._get_frames(), connection)

    def _save(self, path: str, connection: _Connection) -> None:
        connection.write(self._program.save(self._step, path) + "\n")
        connection.send(sharded=self._program.is_sharded(self._step))
