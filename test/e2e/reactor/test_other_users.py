"""On loopback, with no set-up, a server admits its own user and nobody else."""

import http.client
import signal
import socket
import subprocess

import h2.connection
import pytest

from harness.server import PATIENCE, STEPSCOPE, until
from harness.users import forbid_netlink, foreign_socket

TOKEN = "correct-horse-battery"


def status_for(client, server, host="127.0.0.1", **headers):
    connection = http.client.HTTPConnection("localhost")
    with client:
        client.settimeout(PATIENCE)
        client.connect((host, server.port))
        connection.sock = client
        connection.request("GET", "/api/v1/sessions", headers=headers)
        return connection.getresponse().status


def grpc_status_for(client, server):
    peer = h2.connection.H2Connection()
    peer.initiate_connection()
    path = "/debugger.EventListener/SendMetadata"
    peer.send_headers(1, [(":method", "POST"), (":scheme", "http"), (":authority", "x"), (":path", path)])
    peer.send_data(1, bytes(5), end_stream=True)
    with client:
        client.settimeout(PATIENCE)
        client.connect(("127.0.0.1", server.debugger_port))
        client.sendall(peer.data_to_send())
        while True:
            for event in peer.receive_data(client.recv(65536)):
                if status := dict(getattr(event, "headers", None) or ()).get(b"grpc-status"):
                    return int(status)


def test_both_ports_refuse_another_user(server):
    assert (status_for(socket.socket(), server), grpc_status_for(socket.socket(), server)) == (200, 0)
    assert (status_for(foreign_socket(), server), grpc_status_for(foreign_socket(), server)) == (403, 16)


@pytest.mark.skipif(not socket.has_dualstack_ipv6(), reason="needs IPv6")
def test_an_ipv6_socket_that_calls_an_ipv4_address(server):
    host = "::ffff:127.0.0.1"
    assert status_for(socket.socket(socket.AF_INET6), server, host) == 200
    assert status_for(foreign_socket(socket.AF_INET6), server, host) == 403


def test_what_lets_another_user_in(start_server, tmp_path):
    (tmp_path / "token").write_text(TOKEN)
    locked = start_server("--token-file", tmp_path / "token")
    assert status_for(foreign_socket(), locked) == 401
    assert status_for(foreign_socket(), locked, Authorization=f"Bearer {TOKEN}") == 200
    assert status_for(foreign_socket(), start_server("--allow-anyone-without-a-token")) == 200
    for_jobs = start_server("--allow-job-from", "127.0.0.1")
    assert (status_for(foreign_socket(), for_jobs), grpc_status_for(foreign_socket(), for_jobs)) == (403, 0)


def test_a_socket_that_has_closed_does_not_pass_for_roots(server):
    client = foreign_socket()
    server.process.send_signal(signal.SIGSTOP)
    with client:
        client.connect(("127.0.0.1", server.port))
        client.sendall(b"GET /api/v1/sessions HTTP/1.1\r\nHost: localhost\r\n\r\n")
    server.process.send_signal(signal.SIGCONT)
    until(lambda: server.metric("stepscope_refusals_total") == 1, "the refusal")


def test_where_the_kernel_does_not_say_it_needs_a_token(tmp_path):
    command = [STEPSCOPE, "serve", "--port", "0", "--debugger-port", "0", "--exit-with-stdin"]
    ended = subprocess.run(
        command, cwd=tmp_path, input="", capture_output=True, text=True, preexec_fn=forbid_netlink
    )
    assert (ended.returncode, "--make-token" in ended.stderr) == (1, True)
