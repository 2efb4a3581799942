"""HTTP/1.1, byte by byte."""

import contextlib
import http.client
import json
import resource

import psutil
import pytest

from harness.server import until
from harness.wire import SESSIONS, Job

HEALTH = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
ONLINE = json.dumps({"session_type": "ONLINE"}).encode()
POLL = f"GET {SESSIONS}/0/poll-data?pos=0 HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()


def post(headers, body=b""):
    return f"POST {SESSIONS} HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n\r\n".encode() + body


def read_reply(stream, has_body=True):
    status = int(stream.readline().split()[1])
    headers = http.client.parse_headers(stream)
    return status, stream.read(int(headers["Content-Length"] or 0) * has_body)


def test_pipelined_requests_are_answered_in_order(server):
    with server.connect() as client, client.makefile("rb") as replies:
        client.sendall(
            HEALTH
            + post(f"Content-Length: {len(ONLINE)}", ONLINE)
            + HEALTH.replace(b"GET", b"HEAD")
            + HEALTH * 500
        )
        assert [read_reply(replies), read_reply(replies), read_reply(replies, False)] == [
            (200, b"ok\n"),
            (200, b'"0"'),
            (200, b""),
        ]
        assert {read_reply(replies) for _ in range(500)} == {(200, b"ok\n")}


def test_a_chunked_body_may_come_a_byte_at_a_time(server):
    chunks = b"".join(b"%x;x=y\r\n%s\r\n" % (len(piece), piece) for piece in (ONLINE[:9], ONLINE[9:], b""))
    with server.connect() as client, client.makefile("rb") as replies:
        for byte in post("Transfer-Encoding: chunked", chunks):
            client.sendall(bytes([byte]))
        assert read_reply(replies) == (200, b'"0"')


def test_a_client_that_expects_continue_gets_it(server):
    with server.connect() as client, client.makefile("rb") as replies:
        client.sendall(post(f"Content-Length: {len(ONLINE)}\r\nExpect: 100-continue"))
        assert read_reply(replies) == (100, b"")
        client.sendall(ONLINE)
        assert read_reply(replies) == (200, b'"0"')


@pytest.mark.parametrize("target", ["http://localhost/healthz", "HTTP://127.0.0.1:1/healthz?x=http://y/"])
def test_a_target_in_absolute_form_outranks_the_host_header(server, target):
    with server.connect() as client, client.makefile("rb") as replies:
        client.sendall(f"GET {target} HTTP/1.1\r\nHost: example.org\r\n\r\n".encode())
        assert read_reply(replies) == (200, b"ok\n")


def test_only_a_route_that_takes_lists_has_room_for_a_large_body(server):
    assert server.request("POST", "/api/v1/login", {"token": "x" * 70_000}).status == 413
    names = [f"./run{number}" for number in range(10_000)]
    assert (
        server.request("POST", "/v1/mindinsight/datavisual/train-job-caches", {"train_ids": names}).status
        == 200
    )


REFUSED = {
    "no HTTP": (b"\x16\x03\x01 hello\r\n\r\n", 400),
    "two lengths": (post("Content-Length: 1\r\nContent-Length: 2", b"{}"), 400),
    "a length and chunks": (post("Content-Length: 2\r\nTransfer-Encoding: chunked", b"0\r\n\r\n"), 400),
    "a negative length": (post("Content-Length: -1"), 400),
    "a bad chunk": (post("Transfer-Encoding: chunked", b"zz\r\n"), 400),
    "a huge body": (post("Content-Length: 99999999999"), 413),
    "no Host": (b"GET /healthz HTTP/1.1\r\n\r\n", 400),
    "a foreign host in the target": (
        b"GET http://example.org/healthz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n",
        403,
    ),
    "a huge head": (post("X: " + "x" * 300_000), 431),
    "no such route": (b"GET /api/v1/nothing HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n", 404),
    "the wrong method": (b"DELETE /healthz HTTP/1.0\r\n\r\n", 405),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_bad_request_gets_a_reason_and_then_the_end(server, case):
    request, expected = REFUSED[case]
    with server.connect() as client, client.makefile("rb") as replies:
        client.sendall(request)
        status, body = read_reply(replies)
        assert (status, replies.read()) == (expected, b"")
        assert json.loads(body)["error_msg"]


def test_idle_clients_give_way_and_parked_ones_do_not(start_server, sockets):
    server = start_server("--max-connections", 4)
    idle = [sockets.enter_context(server.connect()) for _ in range(4)]
    assert server.request("GET", "/healthz").status == 200
    assert idle[0].recv(1) == b""
    for count in range(1, 4):
        sockets.enter_context(server.connect()).sendall(POLL)
        until(lambda count=count: server.metric("stepscope_parked") == count)

    def park_another():  # one that has not yet been read may still give way
        sockets.enter_context(server.connect()).sendall(POLL)
        with contextlib.suppress(ConnectionError):
            return (reply := server.request("GET", "/healthz")).status == 503 and reply

    assert "--max-connections" in until(park_another).json["error_msg"]
    with Job(server) as job:
        assert job.hello().version_matched


def test_silent_clients_cannot_keep_a_job_out(start_server, sockets):
    server = start_server(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128)))
    for port in (server.port, server.debugger_port) * 150:
        sockets.enter_context(server.connect(port)).sendall(b"P")
    with Job(server) as job:
        assert job.attach()
    assert server.request("GET", "/healthz").status == 200
    assert psutil.Process(server.process.pid).num_fds() < 128


def test_everything_lives_below_the_prefix(start_server):
    server = start_server("--url-path-prefix", "tools/scope/")
    assert (server.prefix, server.request("GET", "/healthz").status) == ("/tools/scope", 200)
    assert server.request("GET", "").headers["Location"] == "/tools/scope/"
    server.prefix = ""
    assert server.request("GET", "/healthz").status == 404
