"""What a large job costs the server: 16,384 ranks on loopback, each with a connection of its own.

Each has 300 parameters and makes a step a second. Then one calls a collective that the others do not.
The arguments are the number of ranks and the seconds of training.
"""

import heapq
import json
import random
import resource
import select
import socket
import struct
import sys
import tempfile
import threading
import time
from array import array

import hpack

from harness import graphs, peers
from harness.server import Server
from harness.simulated import headers_of, sample, waiting
from stepscope.detectors.hang import StuckJob
from stepscope.finding_log import FindingLog, Policy
from stepscope.readings import Hang
from stepscope.transport.outbox import Outbox
from stepscope.transport.schema import Decoded, encode
from stepscope.transport.sender import metadata

PARAMETERS, EARLIER_STEPS, FRAME_BYTES = 300, 100, 16384
DATA, HEADERS, SETTINGS, WINDOW_UPDATE, END_STREAM, ACK, END_HEADERS = 0, 1, 4, 8, 1, 1, 4
RESET, GOAWAY = 3, 7
REPORT, HELLO, GRAPH = (
    "/stepscope.Job/SendReport",
    *(f"/debugger.EventListener/Send{it}" for it in ("Metadata", "Graph")),
)


def frame(kind, flags, stream, content=b""):
    return struct.pack("!IBI", len(content) << 8 | kind, flags, stream) + content


class Rank:
    """Just enough HTTP/2 to be cheaper than the server."""

    def __init__(self, server, rank, size):
        self.rank, self.step, self.size, self.stream = rank, 0, size, -1
        self.socket = socket.socket()
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket.connect(("127.0.0.1", server.debugger_port))
        window = frame(WINDOW_UPDATE, 0, 0, struct.pack("!I", 1 << 30))
        self.socket.sendall(
            b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(SETTINGS, 0, 0) + frame(SETTINGS, ACK, 0) + window
        )
        self._encoder, self._report_headers, self._reports, self._input, self._body = (
            hpack.Encoder(),
            b"",
            0,
            b"",
            b"",
        )

    def begin(self, path):
        self._reports += path == REPORT
        self.stream += 2
        if path != REPORT or self._reports <= 2:  # from then on, each header is in the table
            request = {":method": "POST", ":scheme": "http", ":authority": "stepscope", ":path": path}
            headers = [*request.items(), ("content-type", "application/grpc"), ("te", "trailers")]
            self._report_headers = self._encoder.encode(
                [*headers, *headers_of(self.rank, self.size)], huffman=False
            )
        return frame(HEADERS, END_HEADERS, self.stream, self._report_headers)

    def frames(self, message):
        data = struct.pack("!BI", 0, len(message)) + message
        starts = range(0, len(data), FRAME_BYTES)
        return [
            frame(DATA, END_STREAM * (at == starts[-1]), self.stream, data[at : at + FRAME_BYTES])
            for at in starts
        ]

    def send(self, path, message):
        self.socket.sendall(b"".join([self.begin(path), *self.frames(message)]))

    def receive(self):
        """The reply, if it is whole."""
        received = self.socket.recv(1 << 16)
        assert received, "the server has closed a connection"
        self._input += received
        while len(self._input) >= 9 and len(self._input) >= 9 + (
            size := int.from_bytes(self._input[:3], "big")
        ):
            kind, flags, content, self._input = (
                *self._input[3:5],
                self._input[9 : 9 + size],
                self._input[9 + size :],
            )
            assert kind not in (RESET, GOAWAY), "the server has broken off a call"
            self._body += content if kind == DATA else b""
            if kind == HEADERS and flags & END_STREAM:
                reply, self._body = self._body[5:], b""
                assert reply[:2] != b"\x08\x01", "the server has refused a call"
                return reply
        return None

    def answer(self):
        while (reply := self.receive()) is None:
            pass
        return reply

    def call(self, path, message):
        self.send(path, message)
        return self.answer()


class Job:
    def __init__(self, server, size):
        self.server, self._samples, self.ranks = server, {}, []
        names = ["loss", *(f"grad_norm/model.layers.{at}.weight" for at in range(PARAMETERS))]
        first, graph = (
            encode("Report", new_series=names),
            encode("Chunk", buffer=graphs.graph(graphs.chain(PARAMETERS))),
        )
        for number in range(size):
            self.ranks.append(rank := Rank(server, number, size))
            rank.call(HELLO, metadata(number, 0))
            rank.call(GRAPH, graph)
            self.interval = max(1, Decoded("Reply", rank.call(REPORT, first))["report_seconds"])
        for rank in self.ranks:  # enough to fill each rank's own recorder
            rank.call(REPORT, self.steps_up_to(rank, EARLIER_STEPS))
        self.log = FindingLog(Policy(), ["hang"])

    def steps_up_to(self, rank, last):
        """The norms are the same on every rank, as under DDP, and the loss is not."""
        parts = []
        for step in range(rank.step + 1, last + 1):
            if step not in self._samples:
                values = [-1, *(random.random() for _ in range(PARAMETERS))]
                whole = encode(
                    "Report", samples=[sample(step, values, [0.1, 0.2, 0.4, 0.1, 0, 0.2, 0, 900, 0])]
                )
                self._samples[step] = whole.partition(array("f", [-1]).tobytes())
            before, _, after = self._samples[step]
            parts += [before, struct.pack("<f", rank.rank + 1 / step), after]
        rank.step = last
        return b"".join(parts) + encode("Report", passed_step=last)

    def run(self, seconds, report_of, is_over=lambda: False):
        began, by_descriptor = time.monotonic(), {rank.socket.fileno(): rank for rank in self.ranks}
        due = [(began + self.interval * at / len(self.ranks), at) for at in range(len(self.ranks))]
        with select.epoll() as ready:
            for descriptor in by_descriptor:
                ready.register(descriptor, select.EPOLLIN)
            unanswered = 0
            while (is_on := time.monotonic() < began + seconds and not is_over()) or unanswered:
                now = time.monotonic()
                while is_on and due[0][0] <= now:
                    rank = self.ranks[heapq.heapreplace(due, (due[0][0] + self.interval, due[0][1]))[1]]
                    rank.send(REPORT, report_of(rank, now - began))
                    unanswered += 1
                for descriptor, _ in ready.poll(0.001):
                    if (reply := by_descriptor[descriptor].receive()) is not None:
                        unanswered -= 1
                        if b"hang" in reply:
                            self._word_verdict(by_descriptor[descriptor], reply)
        return time.monotonic() - began

    def _word_verdict(self, rank, reply):
        """As the library does."""
        verdict, outbox = json.loads(Decoded("Reply", reply)["instructions"][0]["json"]), Outbox()
        groups = [{**group, "seen_as": None} for group in verdict["groups"]]
        StuckJob(self.log).on_hang(
            Hang(1, verdict["cause"], verdict["seconds"], groups, len(groups), len(self.ranks))
        )
        outbox.put_finding(self.log.findings[0].fields())
        rank.call(REPORT, outbox.take_report())


def poll_as_a_page_does(server, is_over):
    while not is_over.wait(0.15):
        server.get("/api/v1/sessions", ranks=64)


def train_and_hang(server, size, seconds):
    job, processes, is_over = Job(server, size), peers.tree_of(server), threading.Event()
    threading.Thread(target=poll_as_a_page_does, args=(server, is_over), daemon=True).start()

    def measured(*arguments):
        before = peers.cpu_seconds(processes)
        took = job.run(*arguments)
        return took, (peers.cpu_seconds(processes) - before) / took

    _, training = measured(seconds, lambda rank, now: job.steps_up_to(rank, EARLIER_STEPS + int(now)))
    server.get("/api/v1/sessions/1/timings")
    last, odd, reports = EARLIER_STEPS + seconds, size // 3, {}

    def stuck(rank, now):
        """The library knows that it waits after its second look, two seconds in."""
        key = (rank.rank == odd, int(now * 4) / 4)
        if key not in reports:
            wait = (
                (28, "all_reduce", 2, 1, {1: last})
                if key[0]
                else (24, "the gradients' all-reduce", 1, last + 1, {2: 0})
            )
            reports[key] = encode("Report", progress=waiting(*wait, key[1]) if now > 2.3 else None)
        return job.steps_up_to(rank, last) + reports[key]

    named_after, hanging = measured(60, stuck, lambda: job.log.findings)
    is_over.set()
    (found,) = server.get("/api/v1/sessions/1/findings")["findings"]
    assert (found["ranks"], found["line"]) == ([odd], 28), found
    print(f"{size:,} ranks, each reporting every {job.interval:g} s")
    print(f"  peak memory            {peers.peak_mib(processes):6.0f} MiB")
    print(f"  share of a core        {training:6.2f} while it trains, {hanging:.2f} while it hangs")
    print(
        f"  longest callback       {1000 * server.metric('stepscope_loop_longest_callback_seconds'):6.1f} ms"
    )
    print(f"  hang named after       {named_after:6.1f} s")
    print(*(line for line in server.log.splitlines() if "slow callback" in line), sep="\n")


def send_one_graph(server, size=1024, nodes=10_000):
    """All at once, a frame of each rank in turn."""
    ranks, graph = (
        [Rank(server, rank, size) for rank in range(size)],
        encode("Chunk", buffer=graphs.graph(graphs.chain(nodes))),
    )
    for rank in ranks:
        rank.call(HELLO, metadata(rank.rank, 0))
        rank.socket.sendall(rank.begin(GRAPH))
    for piece in ranks[0].frames(graph):
        for rank in ranks:
            rank.socket.sendall(piece)
    for rank in ranks:
        rank.answer()
    assert server.get("/api/v1/sessions/1/ranks", offset=size - 1)["ranks"][0]["graph_names"]
    peak = peers.peak_mib(peers.tree_of(server))
    print(f"{size:,} ranks that send one graph of {nodes:,} nodes: {peak:.0f} MiB")


def main(size=16384, seconds=30):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    for measure in (lambda server: train_and_hang(server, size, seconds), send_one_graph):
        with tempfile.TemporaryDirectory() as folder, Server(folder, f"{folder}/state") as server:
            measure(server)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
