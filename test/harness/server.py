"""A real stepscope server on free loopback ports."""

import contextlib
import http.client
import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode, urlsplit

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("STEPSCOPE_BUILD", ROOT / "build"))
STEPSCOPE = str(BUILD / "stepscope")
PATIENCE = 120  # seconds; only a failing test waits this long


def until(condition, what="the condition"):
    """Return the first true result of condition()."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)
    return result


def _refuse_constant(name):
    raise AssertionError(f"a bare {name} is not JSON")


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body, parse_constant=_refuse_constant)

    @property
    def code(self):
        return self.json["error_code"]


class Server:
    """Leaving the `with` block checks that the server ends cleanly, which under ASan means no leak."""

    def __init__(self, logdir, workspace, *flags, launcher=(), once_launched=lambda: None, **popen):
        self.logdir, self.workspace = Path(logdir), Path(workspace)
        self.headers = {}
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        argv = [*launcher, STEPSCOPE, "serve", "--port", "0", "--debugger-port", "0"]
        argv += ["--logdir", logdir, "--workspace", workspace, *flags]
        self.process = subprocess.Popen(map(str, argv), stdout=subprocess.PIPE, stderr=self._log, **popen)
        once_launched()
        banner = self.process.stdout.readline().decode()
        found = re.match(r"Serving (\S+)(?: .* (\S+):(\d+))?", banner)
        assert found, f"the server did not start: {self.log}"
        self.url = found[1]
        self.port, self.prefix = urlsplit(self.url).port, urlsplit(self.url).path.rstrip("/")
        self.debugger_port = found[3] and int(found[3])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    @property
    def log(self):
        return os.pread(self._log.fileno(), 1 << 20, 0).decode(errors="replace")

    def stop(self):
        if self._log.closed:
            return
        self.process.send_signal(signal.SIGTERM)
        try:
            assert self.process.wait(PATIENCE) == 0, self.log
        finally:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()
        self._log.close()

    def request(self, verb, path, /, body=None, headers=None, **query):
        """A body that is not bytes is sent as JSON. A list in the query repeats its name."""
        if query:
            path += "?" + urlencode(query, doseq=True, errors="surrogateescape")
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).encode()
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        with contextlib.closing(connection):
            connection.request(verb, self.prefix + path, body, {**self.headers, **(headers or {})})
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read())

    def connect(self, port=None):
        connection = socket.create_connection(("127.0.0.1", port or self.port), PATIENCE)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection

    def metric(self, name):
        """The sum over its labels."""
        lines = self.request("GET", "/metrics").body.decode().splitlines()
        values = [float(line.split()[-1]) for line in lines if re.match(rf"{name}[ {{]", line)]
        assert values, f"there is no metric {name}"
        return sum(values)

    def _json_of(self, verb, path, body, query):
        reply = self.request(verb, path, body, **query)
        assert reply.status == 200, (path, reply.status, reply.body)
        return reply.json

    def get(self, path, /, **query):
        """The JSON of a request that must succeed."""
        return self._json_of("GET", path, None, query)

    def post(self, path, body=None, /, **query):
        return self._json_of("POST", path, {} if body is None else body, query)
