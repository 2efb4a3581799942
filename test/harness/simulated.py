"""Ranks that speak the protocol and train nothing, so that a test can say how long they have waited."""

import json
from array import array

from harness.server import PATIENCE, until
from stepscope.transport.channel import Channel
from stepscope.transport.schema import Decoded, encode
from stepscope.transport.sender import metadata


def stack_at(line, doing=None, file="train.py"):
    frames = [{"file": file, "line": line, "function": "main", "code": f"line_{line}()", "own": True}]
    return json.dumps({"phase": "other", "doing": doing, "frames": frames, "workers": [], "threads": []})


def waiting(line, doing, group, number, begun, seconds=10):
    """`begun` has the rank's latest collective in each other group."""
    return {
        "activity": "waiting",
        "still_seconds": seconds,
        "idle_seconds": seconds,
        "stack": stack_at(line, doing),
        "waits_in": {"group": group, "number": number, "signature": sum(doing.encode())},
        "begun": [{"group": key, "number": value} for key, value in {group: number, **begun}.items()],
    }


def idle(line, seconds, activity="idle", **more):
    return {
        "activity": activity,
        "still_seconds": seconds,
        "idle_seconds": seconds,
        "stack": stack_at(line),
        **more,
    }


def headers_of(rank, size, name="train.py", launch=1):
    fields = {
        "job": name,
        "rank": rank,
        "world-size": size,
        "process": launch * 10**6 + rank,
        "launch": launch,
    }
    return [(f"stepscope-{key}", str(value)) for key, value in {**fields, "start": "run"}.items()]


def sample(step, values=(), timings=()):
    return {"step": step, "values": array("f", values).tobytes(), "timings": array("f", timings).tobytes()}


class World:
    """All the ranks share one connection."""

    def __init__(self, server, size, present=None, **identity):
        self.server, self.size, self._identity = server, size, identity
        self._channel = Channel(b"127.0.0.1", server.debugger_port, False, PATIENCE)
        self.statuses = [self.hello(rank) for rank in (range(size) if present is None else present)]
        sessions = server.get("/api/v1/sessions", ranks=0)["sessions"]
        self.id = next(each["id"] for each in sessions if each["name"] == identity.get("name", "train.py"))
        self.progress = {}  # by rank, what each reports in a round
        self.heard = []  # instructions, as (rank, name, JSON)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._channel.close()

    def call(self, rank, path, *messages, **identity):
        headers = headers_of(rank, self.size, **{**self._identity, **identity})
        return self._channel.call(path, headers, messages, PATIENCE)

    def hello(self, rank, **identity):
        reply, _ = self.call(rank, "/debugger.EventListener/SendMetadata", metadata(rank, 0), **identity)
        return Decoded("EventReply", reply)["status"]

    def report(self, rank, **fields):
        content, reason = self.call(rank, "/stepscope.Job/SendReport", encode("Report", **fields))
        assert not reason, reason
        reply = Decoded("Reply", content)
        self.heard += [(rank, each["name"], json.loads(each["json"])) for each in reply["instructions"]]
        return reply

    def round(self, step=20):
        for rank, progress in self.progress.items():
            self.report(rank, passed_step=step, progress=progress or None)

    def await_instruction(self, name, step=20):
        def check():
            self.round(step)
            return next((each for each in self.heard if each[1] == name), None)

        found = until(check, f"the instruction {name}")
        self.heard.remove(found)
        return found

    def get(self, path="", **query):
        return self.server.get(f"/api/v1/sessions/{self.id}{path}", **query)
