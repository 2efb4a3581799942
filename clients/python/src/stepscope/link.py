"""One gRPC connection to the server."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import quote

from .messages import FAILED
from .protobuf import Message
from .settings import Settings

_OPTIONS = (
    ("grpc.max_receive_message_length", -1),  # a watchpoint on a large graph is one long message
    ("grpc.enable_http_proxy", 0),  # a cluster's http_proxy does not lead to the debugger
    ("grpc.use_local_subchannel_pool", 1),  # a socket of its own, which closes with the link
    ("grpc.enable_retries", 0),
)
_FORK_SUPPORT = "GRPC_ENABLE_FORK_SUPPORT"
_TRANSFER_SECONDS = 600


class LinkError(Exception):
    """The server is out of reach, or refused a call."""


def _open_channel(address: str) -> tuple[Any, Any]:
    # gRPC's fork handlers print, and can hang, when a data loader forks its workers. No child uses our
    # channel, so they are left off. gRPC reads the variable once, as it starts.
    chosen = _FORK_SUPPORT in os.environ
    os.environ.setdefault(_FORK_SUPPORT, "0")
    try:
        import grpc

        return grpc, grpc.insecure_channel(address, _OPTIONS)
    finally:
        if not chosen:
            del os.environ[_FORK_SUPPORT]


class Link:
    """Any thread may call it. Closing it fails the calls in progress."""

    def __init__(self, settings: Settings, start_running: bool) -> None:
        self._grpc, self._channel = _open_channel(settings.address)
        self._cause: LinkError | None = None  # why it was closed
        self._wait = self._channel.unary_unary("/debugger.EventListener/WaitCMD")
        self._headers = [
            ("stepscope-job", quote(settings.name, safe="")),
            ("stepscope-rank", str(settings.rank)),
            ("stepscope-world-size", str(settings.world_size)),
        ]
        if start_running:
            self._headers.append(("stepscope-start", "run"))
        if settings.token:
            self._headers.append(("authorization", f"Bearer {settings.token}"))

    def close(self, cause: LinkError | None = None) -> None:
        self._cause = self._cause or cause
        self._channel.close()

    def call(self, method: str, message: bytes, timeout: float) -> Message:
        path = f"/debugger.EventListener/{method}"
        return self._send(method, lambda: self._channel.unary_unary(path)(message, timeout, self._headers))

    def stream(self, method: str, messages: Iterable[bytes]) -> None:
        path, items = f"/debugger.EventListener/{method}", iter(messages)
        self._send(method, lambda: self._channel.stream_unary(path)(items, _TRANSFER_SECONDS, self._headers))

    def wait(self, metadata: bytes, draft: bool) -> Message:
        """Asks for a command, which may take hours. With `draft`, a stop is first announced as PENDING."""
        headers = [*self._headers, ("stepscope-draft", "1")] if draft else self._headers
        return self._send("WaitCMD", lambda: self._wait(metadata, None, headers))

    def report(self, message: bytes, timeout: float) -> None:
        path = "/stepscope.Job/SendReport"
        self._send("SendReport", lambda: self._channel.unary_unary(path)(message, timeout, self._headers))

    def _send(self, method: str, call: Callable[[], bytes]) -> Message:
        try:
            reply = Message(call())
        except self._grpc.RpcError as error:
            code = error.code().name
            if code == "UNIMPLEMENTED" and method == "SendReport":
                return Message(b"")  # MindInsight, which does all the rest
            reasons = {
                "UNAVAILABLE": "no connection",
                "CANCELLED": "no answer",
                "DEADLINE_EXCEEDED": "no answer",
            }
            raise self._cause or LinkError(reasons.get(code) or error.details() or code) from None
        except ValueError as error:  # the channel is closed, or the reply is no message
            raise self._cause or LinkError(str(error)) from None
        if reply.integer(1) == FAILED:
            raise LinkError(f"it refused {method}")
        return reply
