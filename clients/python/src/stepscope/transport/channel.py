"""gRPC on one blocking socket. grpcio would bring threads and fork handlers of its own into the job."""

from __future__ import annotations

import contextlib
import logging
import socket
import struct
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from urllib.parse import unquote

import h2.config
import h2.connection
import h2.events
import h2.exceptions
import h2.settings
import hpack.hpack
import hpack.table

from . import owner

Headers = Sequence[tuple[str, str]]

_WINDOW_BYTES = 8 << 20
_PREFIX = struct.Struct("!BI")
_WAITING_SECONDS = 0.5

_coding = threading.local()


def _mute(logger: logging.Logger) -> None:
    """hpack logs every header, the token too, and the job may be collecting debug messages."""
    is_enabled = logger.isEnabledFor
    vars(logger)["isEnabledFor"] = lambda level: not getattr(_coding, "is_ours", False) and is_enabled(level)


_mute(hpack.hpack.log)
_mute(hpack.table.log)


class ServerError(Exception):
    """The server is out of reach, or refused a call."""


class Refusal(ServerError):
    """The server has answered, and said why it will not do that."""


@dataclass
class _Answer:
    headers: dict[str, str] = field(default_factory=dict)
    body: bytearray = field(default_factory=bytearray)
    is_complete: bool = False


class Channel:
    """For one thread at a time. After any error it is of no more use."""

    def __init__(self, host: bytes, port: int, must_be_own: bool, patience: float) -> None:
        self.last_heard = time.monotonic()
        self._answers: dict[int, _Answer] = {}
        try:
            self._socket = socket.create_connection((host, port), patience)  # type: ignore[arg-type]
        except OSError as error:
            raise ServerError("no connection") from error
        self._h2 = h2.connection.H2Connection(h2.config.H2Configuration(header_encoding="latin-1"))
        self._h2.initiate_connection()
        self._h2.update_settings({h2.settings.SettingCodes.INITIAL_WINDOW_SIZE: _WINDOW_BYTES})
        self._h2.increment_flow_control_window(_WINDOW_BYTES)
        with contextlib.suppress(OSError):
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if not must_be_own or owner.is_own_user(self._socket):
                return
        self.close()
        raise ServerError("it is not yours; to use another user's server, name it in STEPSCOPE_ADDRESS")

    def close(self) -> None:
        """Any thread may. A call in progress fails."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()

    def leave_to_parent(self) -> None:
        """In a forked child, whose copy would keep the connection open after the parent's death."""
        self._socket.close()

    def call(
        self,
        path: str,
        headers: Headers,
        messages: Iterable[bytes],
        patience: float,
        while_waiting: Callable[[], None] | None = None,
    ) -> tuple[bytes, str]:
        """The reply, and the server's reason if it refused. `patience` is for each silence.

        With `while_waiting` the reply may take for ever. It is run twice a second, and may make calls.
        """
        was_ours, _coding.is_ours = getattr(_coding, "is_ours", False), True
        try:
            answer = self._exchange(path, headers, messages, patience, while_waiting)
        except socket.timeout:
            raise ServerError("no answer") from None
        except OSError:
            raise ServerError("no connection") from None
        except h2.exceptions.H2Error:
            raise ServerError("it does not speak gRPC") from None
        finally:
            _coding.is_ours = was_ours
        if "grpc-status" not in answer.headers:
            raise ServerError("it broke off a call")
        if answer.headers["grpc-status"] != "0":
            raise Refusal(unquote(answer.headers.get("grpc-message", "it gave no reason")))
        return bytes(answer.body[_PREFIX.size :]), unquote(answer.headers.get("stepscope-error", ""))

    def _exchange(
        self,
        path: str,
        headers: Headers,
        messages: Iterable[bytes],
        patience: float,
        while_waiting: Callable[[], None] | None,
    ) -> _Answer:
        stream = self._h2.get_next_available_stream_id()
        answer = self._answers[stream] = _Answer()
        request = [(":method", "POST"), (":scheme", "http"), (":authority", "stepscope"), (":path", path)]
        self._h2.send_headers(
            stream, [*request, ("content-type", "application/grpc"), ("te", "trailers"), *headers]
        )
        for message in messages:
            self._send_data(stream, memoryview(_PREFIX.pack(0, len(message)) + message), patience)
        if not answer.is_complete:
            self._h2.end_stream(stream)
        while not answer.is_complete:
            self._flush(patience)
            try:
                self._receive(_WAITING_SECONDS if while_waiting else patience)
            except socket.timeout:
                if while_waiting is None:
                    raise
                while_waiting()
        return self._answers.pop(stream)

    def _send_data(self, stream: int, rest: memoryview, patience: float) -> None:
        while rest and not self._answers[stream].is_complete:
            room = min(self._h2.local_flow_control_window(stream), self._h2.max_outbound_frame_size)
            if room:
                self._h2.send_data(stream, bytes(rest[:room]))
                rest = rest[room:]
            if rest:
                self._flush(patience)
            if not room:
                self._receive(patience)

    def _flush(self, patience: float) -> None:
        self._socket.settimeout(patience)
        self._socket.sendall(self._h2.data_to_send(), socket.MSG_NOSIGNAL)

    def _receive(self, patience: float) -> None:
        self._socket.settimeout(patience)
        received = self._socket.recv(1 << 16)
        if not received:
            raise ConnectionResetError
        self.last_heard = time.monotonic()
        for event in self._h2.receive_data(received):
            answer = self._answers.get(getattr(event, "stream_id", 0)) or _Answer()
            if isinstance(event, (h2.events.ResponseReceived, h2.events.TrailersReceived)):
                answer.headers.update((str(name), str(value)) for name, value in event.headers)
            elif isinstance(event, h2.events.DataReceived):
                answer.body += event.data
                self._h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
            elif isinstance(event, (h2.events.StreamEnded, h2.events.StreamReset)):
                answer.is_complete = True
