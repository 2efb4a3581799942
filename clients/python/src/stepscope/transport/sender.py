"""Keeps a job in touch with the server, on a thread of its own: it sends, and hears whether to stop."""

from __future__ import annotations

import contextlib
import itertools
import json
import math
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from ..guard import Guard, start_thread
from ..history.folder import Folder
from ..readings import Comparison, Departure
from .channel import Channel, Headers, Refusal, ServerError
from .outbox import Outbox
from .schema import Decoded, encode

PROTOCOL_VERSION = "2.3.0"  # of MindSpore, whose protocol this is
CHUNK_BYTES = 3 << 20
FAILED, PENDING = 1, 2  # the status of a reply
PATIENCE_SECONDS = 30  # a server that is silent for this long is given up
BRIEF_PATIENCE_SECONDS = 1.2  # the same, when the job is only starting or ending
_LONGEST_GOODBYE_SECONDS = 10  # for one that keeps answering
_HEARTBEAT_SECONDS = 60
# The server forgets a job after three periods of silence, and native code can hold the interpreter for long.
_DECLARED_PERIOD = 120
_TICK_SECONDS, _IDLE_SECONDS, _LONGEST_RETRY_SECONDS = 0.1, 1, 5
_REPORT_SECONDS = 0.25  # between routine ones, each of which takes the interpreter for about a millisecond
_MIRRORS_PER_SECOND = 64  # of all ranks together
_ABSENCE_SECONDS = 5  # after which a rank that has not said hello is not merely late
_MAX_NAME_BYTES, _MOST_NAMESAKES = 255, 256


@dataclass(frozen=True)
class Server:
    address: str
    token: str = field(repr=False)
    must_be_own: bool  # nobody named it, so it gets nothing unless our own user runs it

    def connect(self, patience: float) -> Channel:
        host, _, port = self.address.rpartition(":")
        return Channel(host.strip("[]").encode(), int(port), self.must_be_own, patience)

    def url_of(self, page: str) -> str:
        """The server gives a page from its port on, since it does not know by what name we reach it."""
        return f"http://{self.address.rpartition(':')[0]}{page}"

    def headers(self, name: str) -> list[tuple[str, str]]:
        token = [("authorization", f"Bearer {self.token}")] if self.token else []
        return [("stepscope-job", quote(name, safe="")), *token]


def has_watchpoints(server: Server, name: str) -> bool | None:
    """Whether an earlier job of this name left some. None if no server says so at once."""
    reply = _ask_briefly(server, name)
    return None if reply is None else bool(reply["is_stop_wanted"])


def find_page(server: Server) -> str:
    """The URL of its page, with a slash at the end. Empty if it does not say at once."""
    reply = _ask_briefly(server, "stepscope")
    return "" if reply is None else server.url_of(reply["page"])


def _ask_briefly(server: Server, name: str) -> Decoded | None:
    answers: list[Decoded] = []

    def ask() -> None:
        with (
            contextlib.suppress(ServerError),
            contextlib.closing(server.connect(BRIEF_PATIENCE_SECONDS)) as channel,
        ):
            path = "/stepscope.Job/AskForWatchpoints"
            reply, _ = channel.call(path, server.headers(name), [b""], BRIEF_PATIENCE_SECONDS)
            answers.append(Decoded("Reply", reply))

    start_thread(Guard(), ask).wait(BRIEF_PATIENCE_SECONDS)
    return answers[0] if answers else None


def metadata(rank: int, step: int, node: str = "", done: bool = False) -> bytes:
    # The GPU is the backend on which the protocol can step by node.
    place = {"device_name": f"{rank}:0", "cur_step": step, "backend": "GPU", "cur_node": node}
    return encode("Metadata", **place, training_done=done, graph_num=1, ms_version=PROTOCOL_VERSION)


class Sender:
    """The training thread sets and reads the attributes, and makes calls of its own only at a stop."""

    def __init__(self, server: Server, name: str, waits: bool) -> None:
        self.outbox = Outbox()
        self.process = int.from_bytes(os.urandom(7), "little") + 1
        self.rank, self.world_size, self.launch = 0, 1, 0
        self.name = name
        self.passed_step = 0
        self.is_free = not waits  # the training thread does not ask before each step
        self.is_stop_wanted = self.is_paused = False
        self.is_ending = False  # for a hit
        self.is_urgent = False  # the next report is not to wait
        self.has_left = False  # the server has told it to exit
        self.session = ""  # the name that the server took
        self.page = self.job = ""  # the second is its id in the history
        self.mirror: Folder | None = None  # for a server that cannot see it
        self._is_mirrored: bool | None = None  # until the server has said
        self._has_mirrored = False
        self.hellos = 0
        self.troubles: deque[str] = deque()  # for the training thread to tell: this one must not print
        self.comparisons: dict[str, Comparison] = {}  # the latest of each name, for it to take
        self.instructions: deque[tuple[str, Any]] = deque()  # the server's, with their JSON
        self.describe_progress: Callable[[], dict[str, Any]] = dict
        self.absent_ranks = 0  # from this server
        self._departure: Departure | None = None
        self._compared_step, self._report_seconds, self._greeted_at = 0, 0.0, 0.0
        self.server, self._waits = server, waits
        self._channel: Channel | None = None
        self._headers: Headers = ()
        self._lock = threading.RLock()  # of the channel
        self._has_tried, self.is_closing = threading.Event(), threading.Event()
        self._has_ended: threading.Event | None = None
        self._has_complained, self._reported_step = False, 0
        self._last_report = self._last_heartbeat = self._last_mirrored = self._unheard_since = 0.0

    def start(self, guard: Guard, on_tick: Callable[[], None]) -> None:
        self._unheard_since = time.monotonic()
        self._has_ended = start_thread(guard, lambda: self._run(on_tick))

    def await_comparisons(self) -> None:
        """As the job ends, so that a short one hears how its last digests compare."""
        deadline = time.monotonic() + BRIEF_PATIENCE_SECONDS
        while self._compared_step < self.outbox.digested_step and time.monotonic() < deadline:
            self.is_urgent = True
            if (self._has_tried.is_set() and not self._channel) or self.is_closing.wait(0.01):
                break

    def await_departure(self) -> Departure | None:
        """A rank closes its connections to the others a moment before it tells the server."""
        deadline = time.monotonic() + BRIEF_PATIENCE_SECONDS
        while self._departure is None and self._channel and time.monotonic() < deadline:
            self.is_urgent = True
            time.sleep(0.01)
        return self._departure

    def close(self) -> None:
        """Waits for the last report only for as long as the server keeps answering."""
        self.is_closing.set()
        began = time.monotonic()
        while self._has_ended is not None and not self._has_ended.wait(0.02):
            now, channel = time.monotonic(), self._channel
            asked = max(self._unheard_since or began, channel.last_heard if channel else 0)
            if now - asked > BRIEF_PATIENCE_SECONDS or now - began > _LONGEST_GOODBYE_SECONDS:
                self._complain(ServerError("no answer"))
                break
        if (channel := self._channel) is not None:
            channel.close()

    def leave_at_once(self) -> None:
        """On the sending thread, as the process is about to exit."""
        with contextlib.suppress(ServerError):
            self.flush(BRIEF_PATIENCE_SECONDS)
            self._mirror(is_last=True)

    def leave_to_parent(self) -> None:
        if self._channel is not None:
            self._channel.leave_to_parent()

    # Calls, from either thread

    @contextlib.contextmanager
    def connection(self, patience: float) -> Iterator[Channel]:
        """Raises ServerError if there is none. Whatever is raised inside costs the connection."""
        deadline = time.monotonic() + patience
        if not self._has_tried.wait(patience) or not self._lock.acquire(
            timeout=max(deadline - time.monotonic(), 0)
        ):
            raise ServerError("no answer")
        try:
            if self._channel is None:
                raise ServerError("no connection")
            self._unheard_since = time.monotonic()
            yield self._channel
        except BaseException as error:
            self._drop(error)
            raise
        finally:
            self._unheard_since = 0.0
            self._lock.release()

    def call(
        self,
        method: str,
        messages: Iterable[bytes],
        patience: float = PATIENCE_SECONDS,
        headers: Headers = (),
        while_waiting: Callable[[], None] | None = None,
    ) -> Decoded:
        is_ours = method in ("SendReport", "SendHistory")
        path = f"/stepscope.Job/{method}" if is_ours else f"/debugger.EventListener/{method}"
        with self.connection(patience) as channel:
            was_paused, self.is_paused = self.is_paused, self.is_paused or while_waiting is not None
            try:
                content, reason = channel.call(
                    path, [*self._headers, *headers], messages, patience, while_waiting
                )
            finally:
                self.is_paused = was_paused
            try:
                reply = Decoded("Reply" if is_ours else "EventReply", content)
            except ValueError as error:
                raise ServerError(f"its reply is damaged: {error}") from None
            if reply["status"] == FAILED:
                raise Refusal(reason or f"{method} failed")
            return reply

    def flush_graph(self, patience: float) -> None:
        with self.connection(patience):
            if graph := self.outbox.take_graph():
                pieces = (graph[at : at + CHUNK_BYTES] for at in range(0, len(graph), CHUNK_BYTES))
                self.call("SendGraph", (encode("Chunk", buffer=piece) for piece in pieces), patience)

    def flush(self, patience: float = PATIENCE_SECONDS, **requests: object) -> None:
        """Sends what is in the outbox. `requests` are further fields of the Report."""
        with self.connection(patience):
            self.flush_graph(patience)
            now, passed = time.monotonic(), self.passed_step if self.is_free else 0
            has_changed = requests or self.outbox.has_report or passed != self._reported_step
            if (
                has_changed
                or self.is_urgent
                or now - self._last_report >= max(_IDLE_SECONDS, self._report_seconds)
            ):
                self.is_urgent = False
                about = encode(
                    "Report", passed_step=passed, progress=self.describe_progress() or None, **requests
                )
                self._take_reply(self.call("SendReport", [self.outbox.take_report() + about], patience))
                self._last_report, self._reported_step = now, passed
            if now - self._last_heartbeat >= _HEARTBEAT_SECONDS:
                self._last_heartbeat = now
                self.call("SendHeartbeat", [encode("Heartbeat", period=_DECLARED_PERIOD)], patience)

    def _take_reply(self, reply: Decoded) -> None:
        self.is_stop_wanted, self.page = bool(reply["is_stop_wanted"]), reply["page"]
        self._report_seconds = min(reply["report_seconds"], PATIENCE_SECONDS)
        self.absent_ranks = reply["absent_ranks"] * (time.monotonic() - self._greeted_at > _ABSENCE_SECONDS)
        if "departure" in reply:
            self._departure = Departure(*(reply["departure"][key] for key in Departure._fields))
        for each in reply["comparisons"]:
            self.comparisons[each["name"]] = Comparison(*(each[key] for key in Comparison._fields))
            self._compared_step = max(self._compared_step, each["last_step"])
        self.instructions += ((each["name"], json.loads(each["json"])) for each in reply["instructions"])

    def _drop(self, error: BaseException) -> None:
        channel, self._channel = self._channel, None
        self.is_free, self.is_stop_wanted = True, False
        if channel is not None:
            channel.close()
            self._complain(error)

    def _complain(self, error: BaseException) -> None:
        if isinstance(error, ServerError) and not self.has_left and not self._has_complained:
            self._has_complained = True
            server = f"the server at {self.server.address}"
            if isinstance(error, Refusal):
                trouble = f"{server} refused the job: {error}"
            else:
                trouble = f"{'lost' if self.hellos else 'cannot reach'} {server} ({error})"
            self.troubles.append(f"{trouble}. Watching goes on without it.")

    # The thread

    def _run(self, on_tick: Callable[[], None]) -> None:
        delay, is_last = _TICK_SECONDS, False
        try:
            while not is_last:
                is_last = self.is_closing.is_set()
                try:
                    self._turn(is_last, on_tick)
                    delay = _TICK_SECONDS
                except ServerError as error:
                    self._complain(error)
                    delay = min(1.5 * delay, _LONGEST_RETRY_SECONDS)
                self._has_tried.set()
                on_tick()
                self.is_closing.wait(delay)
        finally:
            self._drop(SystemExit())
            self._has_tried.set()

    def _turn(self, is_last: bool, on_tick: Callable[[], None]) -> None:
        if self.has_left and is_last and self._channel is not None:
            self._mirror(is_last)
        if self.has_left or not self._lock.acquire(blocking=is_last):
            return  # at a stop, the training thread keeps in touch itself
        try:
            if self._channel is None:
                self._say_hello()
                on_tick()
            is_due = time.monotonic() - self._last_report >= max(self._report_seconds, _REPORT_SECONDS)
            if is_due or is_last or self.is_urgent or self.outbox.has_new_findings:
                self.flush(**({"terminate": True} if self.is_ending and self.is_urgent else {}))
            self._mirror(is_last)
            if is_last:
                self.flush(terminate=self.is_ending)
                self.call("SendMetadata", [metadata(self.rank, self.passed_step, done=True)])
        finally:
            self._lock.release()

    def _mirror(self, is_last: bool) -> None:
        """An offer with no parts also tells the server that it is time to trim its history."""
        pace = max(_IDLE_SECONDS, self.world_size / _MIRRORS_PER_SECOND)
        if self.mirror is None or not (is_last or time.monotonic() - self._last_mirrored >= pace):
            return
        self._last_mirrored = time.monotonic()
        if self._is_mirrored is None:
            self.mirror.start_mirror()
            self._offer([])
        while self._is_mirrored and (parts := self.mirror.take_parts()):
            self._offer(parts)
            if not is_last:
                break
        if is_last:
            self._offer([])

    def _offer(self, parts: list[dict[str, object]]) -> None:
        offer = encode(
            "History", job=self.job, parts=parts, process=self.process, has_sent=self._has_mirrored
        )
        self._is_mirrored = bool(self.call("SendHistory", [offer])["wants_history"])
        self._has_mirrored |= self._is_mirrored

    def _names(self) -> Iterator[str]:
        """Processes that train side by side under one name get a session each."""
        stem = self.name.encode()[: _MAX_NAME_BYTES - len(f" ({_MOST_NAMESAKES})")].decode(errors="ignore")
        namesakes = (f"{stem} ({number})" for number in range(2, _MOST_NAMESAKES + 1))
        return itertools.chain([self.session or self.name], namesakes)

    def _say_hello(self) -> None:
        self._channel = self.server.connect(PATIENCE_SECONDS)
        self._has_tried.set()
        identity = {"rank": self.rank, "world-size": self.world_size, "process": self.process}
        identity.update({"launch": self.launch} if self.launch else {})
        own = [(f"stepscope-{key}", str(value)) for key, value in {**identity, "id": self.job}.items()]
        waits, self._waits = self._waits and not self.is_free, False
        start = [] if waits else [("stepscope-start", "run")]
        with self.connection(PATIENCE_SECONDS):
            for name in self._names():
                self._headers = [*self.server.headers(name), *own]
                reply = self.call("SendMetadata", [metadata(self.rank, self.passed_step)], headers=start)
                if reply["status"] != PENDING:
                    break
            if not reply["version_matched"]:
                raise Refusal("it has no room for this job")
        self.session, self.hellos, self._last_report = name, self.hellos + 1, 0.0
        self._greeted_at = time.monotonic()
        self._is_mirrored, self._last_mirrored, self._last_heartbeat = None, -math.inf, -math.inf
        self.outbox.start_over()
