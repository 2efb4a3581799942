"""gRPC's own failures."""

import grpc
import pytest

from harness.server import until
from harness.wire import FAILED, Job, Session, message


@pytest.fixture
def job(server):
    with Job(server) as job:
        yield job


def test_an_unknown_method_is_unimplemented(job):
    assert job.begin("Nothing", [b""]).exception().code() == grpc.StatusCode.UNIMPLEMENTED
    assert job.hello().version_matched


@pytest.mark.parametrize("messages", [[], [b"\xff"], [b"", b""], [b"\x0a\x05ab"]])
def test_a_unary_call_needs_one_sound_message(job, messages):
    call = job.begin("SendMetadata", messages)
    assert call.result().status == FAILED
    assert dict(call.trailing_metadata())["stepscope-error"]


@pytest.mark.parametrize("compression", [None, grpc.Compression.Gzip])
def test_a_message_past_the_limit_is_refused(server, compression):
    with Job(server, compression=compression) as job:
        job.hello()
        refusal = job.begin("SendGraph", [message("Chunk", buffer=bytes(65 << 20))]).exception()
        assert (refusal.code(), refusal.details()) == (
            grpc.StatusCode.RESOURCE_EXHAUSTED,
            "a message is larger than 64 MiB",
        )
        assert job.attach()


def test_heartbeats_pass_a_parked_call(server, job):
    waiting = job.attach().wait()
    Session(server).reach("waiting")
    assert job.call("SendHeartbeat", message("Heartbeat", period=4)).status == FAILED
    assert job.call("SendHeartbeat", message("Heartbeat", period=30)).status != FAILED
    assert not waiting.done()


def test_http1_on_the_debugger_port_is_explained(server):
    with server.connect(server.debugger_port) as client:
        client.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
        until(lambda: "speaks cleartext gRPC" in server.log)
