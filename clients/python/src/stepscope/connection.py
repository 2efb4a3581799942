"""Keeps a job in touch with the server: heartbeats, the flight recorder's samples, and finding it again."""

from __future__ import annotations

import socket
import threading
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress

from . import messages
from .link import Link, LinkError
from .settings import Settings, warn

HELLO_SECONDS = 10
REPLY_SECONDS = 30  # a server that is silent for this long is given up
_HEARTBEAT_SECONDS = 5
# The server forgets a job after three periods of silence, and native code can hold the interpreter for long.
_DECLARED_PERIOD = 120
_TICK_SECONDS = 0.25
_LONGEST_RETRY_SECONDS = 5
_MAX_UNSENT_SAMPLES = 2000


class Connection:
    """The training thread never waits for an absent server: a thread of ours looks for it, and says when."""

    def __init__(self, settings: Settings) -> None:
        self.link: Link | None = None
        self._settings = settings
        self._worth_trying = True
        self._retry_seconds = _TICK_SECONDS
        self._warned = self._was_open = False
        self._closing = threading.Event()
        self._keeper: threading.Thread | None = None
        self._latest: dict[str, float] = {}  # every series, in the order that the server knows them
        self._series_sent = 0
        self._samples: deque[tuple[int, list[float]]] = deque(maxlen=_MAX_UNSENT_SAMPLES)
        self._flushing = threading.Lock()

    @property
    def is_closed(self) -> bool:
        return self._closing.is_set()

    def open(self, step: int) -> Link | None:
        """Says hello on a new link, if the server may be there."""
        if not self._worth_trying:
            return None
        if self._keeper is None:
            self._keeper = threading.Thread(target=self._keep, name="stepscope", daemon=True)
            self._keeper.start()
        link = Link(self._settings, start_running=self._was_open or step > 0 or not self._settings.wait)
        try:
            hello = messages.metadata(self._settings.rank, step)
            if not link.call("SendMetadata", hello, HELLO_SECONDS).integer(6):
                raise LinkError("it speaks another version of the protocol")
        except LinkError as error:
            self.drop(link, error)
            return None
        with self._flushing:
            self.link, self._series_sent, self._was_open = link, 0, True
        return link

    def drop(self, link: Link, error: Exception) -> None:
        link.close()
        if self.link in (link, None):
            self.link, self._worth_trying = None, False
        if not self._warned and not self._closing.is_set():
            self._warned = True
            verb = "lost" if self._was_open else "cannot reach"
            trouble = f"{verb} the server at {self._settings.address} ({error})"
            warn(f"{trouble}. Training goes on, and will connect when it can.")

    def close(self, goodbye: bytes | None) -> None:
        self._closing.set()
        self._worth_trying = False
        link, self.link = self.link, None
        if link is not None:
            if goodbye is not None:
                with suppress(LinkError):
                    self.flush(link)
                    link.call("SendMetadata", goodbye, HELLO_SECONDS)
            link.close()

    def record(self, step: int, values: Mapping[str, float]) -> None:
        """A series that is not given keeps its last value."""
        self._latest.update(values)
        self._samples.append((step, list(self._latest.values())))

    def flush(self, link: Link) -> None:
        with self._flushing:
            samples = [self._samples.popleft() for _ in range(len(self._samples))]
            if samples:
                series = list(self._latest)
                link.report(messages.samples_report(series[self._series_sent :], samples), REPLY_SECONDS)
                self._series_sent = len(series)

    def _keep(self) -> None:
        next_beat = 0.0
        while not self._closing.wait(_TICK_SECONDS if self._worth_trying else self._retry_seconds):
            link = self.link
            if link is None:
                if not self._worth_trying:
                    self._retry_seconds = min(self._retry_seconds * 1.5, _LONGEST_RETRY_SECONDS)
                    self._worth_trying = self._is_listening() and not self._closing.is_set()
                continue
            try:
                self.flush(link)
                if time.monotonic() >= next_beat:
                    next_beat = time.monotonic() + _HEARTBEAT_SECONDS
                    link.call("SendHeartbeat", messages.heartbeat(_DECLARED_PERIOD), REPLY_SECONDS)
            except LinkError as error:
                # The training thread speaks of it: this may be only the end of a job that was terminated.
                link.close(error)

    def _is_listening(self) -> bool:
        """Whether the server answers HTTP/2's greeting. A stopped one still accepts connections."""
        host, _, port = self._settings.address.rpartition(":")
        try:
            with socket.create_connection((host.strip("[]"), int(port)), HELLO_SECONDS) as probe:
                probe.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0")
                return probe.recv(9)[3:4] == b"\4"
        except (OSError, UnicodeError):
            return False
