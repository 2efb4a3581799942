"""Runs a training job beside a test, and drives its session as a user's tool would."""

import concurrent.futures
import contextlib
import socket

from harness.server import PATIENCE, until


@contextlib.contextmanager
def closed_port():
    """The address of a port of our own where nothing listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"


def address_of(server):
    return f"127.0.0.1:{server.debugger_port}"


class Driver:
    """The server's only named session."""

    def __init__(self, server, is_alive=lambda: True):
        self._server, self._is_alive, self._stops = server, is_alive, 0
        self.id = until(self._find, "the job's hello")

    def _find(self):
        named = [each["id"] for each in self._server.get("/api/v1/sessions")["sessions"] if each["name"]]
        assert named or self._is_alive(), "the job ended with no hello"
        return named and named[0]

    def get(self, path="", **query):
        return self._server.get(f"/api/v1/sessions/{self.id}{path}", **query)

    def post(self, route, **body):
        return self._server.post(f"/v1/mindinsight/debugger/sessions/{self.id}/{route}", body)

    def stopped(self):
        """The session, at its next stop."""

        def check():
            session = self.get()
            assert self._is_alive(), "the job ended with no stop"
            return session["state"] == "waiting" and session["stops"] > self._stops and session

        session = until(check, "a stop")
        self._stops = session["stops"]
        return session

    def go(self, steps=-1, **more):
        self.post("control", mode="continue", **(more or {"level": "step", "steps": steps}))

    def step(self, steps=1, **more):
        self.go(steps, **more)
        return self.stopped()

    def watch(self, condition, nodes=(), **params):
        params = [{"name": name, "value": value} for name, value in params.items()]
        number = self.post("create-watchpoint", condition={"id": condition, "params": params})["id"]
        if nodes:
            for mode, names in enumerate([self.get("/scope")["children"]["name"], list(nodes)]):
                self.post("update-watchpoint", watch_point_id=number, watch_nodes=names, mode=mode)
        return number

    def hits(self):
        return self.get("/hits", limit=1000)["hits"]

    def findings(self):
        return self.get("/findings")["findings"]


@contextlib.contextmanager
def beside(server, job):
    """Yields a driver, and the future of the job, which runs on a thread."""
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        future = pool.submit(job)
        try:
            yield Driver(server, lambda: not future.done() or future.result()), future
        finally:
            if not future.done():
                server.stop()  # which lets the job go on to its end
            future.exception(PATIENCE)
