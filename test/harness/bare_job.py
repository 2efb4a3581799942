"""A job that writes its own HTTP/2 frames. It is several times quicker than grpcio, and survives a fork."""

import socket
import struct

from stepscope.transport.protobuf import Message, integer, integers, nested, text

DATA, HEADERS, RST_STREAM, SETTINGS, WINDOW_UPDATE = 0, 1, 3, 4, 8
END_STREAM, END_HEADERS, ACK = 1, 4, 1
FRAME_BYTES, LARGEST_WINDOW = 1 << 20, (1 << 31) - 1


def frame(kind, flags, stream, payload=b""):
    return struct.pack(">I", len(payload))[1:] + struct.pack(">BBI", kind, flags, stream) + payload


def literal(name, value):
    return b"\0" + bytes([len(name)]) + name.encode() + bytes([len(value)]) + value.encode()


def chunks(content, size=3 << 20):
    view = memoryview(content)
    return [(bytes(view[at : at + size]), at + size >= len(view)) for at in range(0, len(view), size)]


class BareJob:
    def __init__(self, port, metadata=()):
        self.socket = socket.create_connection(("127.0.0.1", port), 120)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._frames = self.socket.makefile("rb")
        self._headers = (
            literal(":method", "POST") + literal(":scheme", "http") + literal(":authority", "localhost")
        )
        self._metadata = b"".join(literal(name, value) for name, value in dict(metadata).items())
        self._metadata += literal("content-type", "application/grpc") + literal("te", "trailers")
        self._stream, self._windows, self._first_window, self.step = -1, [65535, 0], None, 0
        hello = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(
            SETTINGS, 0, 0, struct.pack(">HI", 4, LARGEST_WINDOW)
        )
        self.socket.sendall(hello + frame(WINDOW_UPDATE, 0, 0, struct.pack(">I", LARGEST_WINDOW - 65535)))
        while self._first_window is None:
            self._read_frame()

    def close(self):
        self._frames.close()
        self.socket.close()

    def _read_frame(self):
        head = self._frames.read(9)
        if len(head) < 9:
            raise ConnectionError("the server closed the connection")
        kind, flags, stream = struct.unpack(">BBI", head[3:])
        payload = self._frames.read(int.from_bytes(head[:3], "big"))
        if kind == SETTINGS and not flags & ACK:
            self._first_window = dict(struct.iter_unpack(">HI", payload)).get(4, 65535)
            self.socket.sendall(frame(SETTINGS, ACK, 0))
        elif kind == WINDOW_UPDATE and stream in (0, self._stream):
            self._windows[stream > 0] += int.from_bytes(payload, "big")
        return kind, flags, payload

    def _data(self, piece, flags, before):
        while len(piece) > min(self._windows):
            self._read_frame()
        self._windows = [window - len(piece) for window in self._windows]
        self.socket.sendall(before + frame(DATA, flags, self._stream, piece))

    def send(self, method, messages):
        self._stream += 2
        self._windows[1] = self._first_window
        headers = self._headers + literal(":path", f"/debugger.EventListener/{method}") + self._metadata
        before, pending = frame(HEADERS, END_HEADERS, self._stream, headers), bytearray()
        for message in messages:
            pending += struct.pack(">BI", 0, len(message)) + message
            while len(pending) > FRAME_BYTES:
                self._data(pending[:FRAME_BYTES], 0, before)
                before = b""
                del pending[:FRAME_BYTES]
        self._data(pending, END_STREAM, before)

    def reply(self):
        body = bytearray()
        while True:
            kind, flags, payload = self._read_frame()
            assert kind != RST_STREAM, payload
            if kind == DATA:
                body += payload
            if kind in (DATA, HEADERS) and flags & END_STREAM:
                return bytes(body[5:])

    def call(self, method, *messages):
        self.send(method, messages)
        return self.reply()

    def metadata(self):
        return integer(2, self.step) + text(3, "GPU") + text(7, "2.3.0")

    def attach(self, graph):
        self.call("SendMetadata", self.metadata())
        assert not self.call("SendGraph", *(nested(1, piece) for piece, _ in chunks(graph))), (
            "the graph was refused"
        )
        return self

    def ask(self):
        """Stops. The command is the next reply."""
        self.send("WaitCMD", [self.metadata()])

    def run_steps(self, count):
        for _ in range(count):
            assert Message(self.reply()).has(3), "the job was not told to run"
            self.step += 1
            self.ask()

    def send_floats(self, name, content):
        described = text(1, name) + text(2, "0") + integers(4, [len(content) // 4]) + integer(5, 11)
        return self.call(
            "SendTensors",
            *(nested(3, piece) + described + integer(6, last) for piece, last in chunks(content)),
        )

    def send_hits(self, watchpoint, names):
        hits = (nested(1, text(1, name) + text(2, "0")) + integer(3, watchpoint) for name in names)
        return self.call("SendWatchpointHits", *hits)
