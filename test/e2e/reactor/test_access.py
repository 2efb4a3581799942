"""Hosts, origins and the token."""

import subprocess

import grpc
import pytest

from harness.server import STEPSCOPE
from harness.wire import Job

TOKEN = "correct-horse-battery"
INFO = "/api/v1/info"


@pytest.fixture
def token_file(tmp_path):
    (tmp_path / "token").write_text(f"\ufeff{TOKEN}\r\n")
    return tmp_path / "token"


@pytest.mark.parametrize(
    "headers, status",
    [
        ({"Host": "localhost:9"}, 200),
        ({"Host": "[::1]:9", "Origin": "http://[::1]:9"}, 200),
        ({"Host": "127.0.0.1", "Origin": "https://proxy.example"}, 200),
        ({"Host": "PROXY.example:443"}, 200),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Host": "localhost:9", "Origin": "http://localhost:10"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, 403),
    ],
)
def test_only_our_own_site_is_served(start_server, headers, status):
    assert (
        start_server("--allow-host", "proxy.example").request("GET", INFO, headers=headers).status == status
    )


def test_http_needs_the_token_or_its_cookie(start_server, token_file):
    server = start_server("--token-file", token_file)
    for wrong in ("", TOKEN[:-1], TOKEN * 2):
        assert server.request("GET", INFO, headers={"Authorization": f"Bearer {wrong}"}).status == 401
        assert server.request("POST", "/api/v1/login", {"token": wrong}).status == 401
    assert server.request("GET", INFO, headers={"Authorization": f"bearer {TOKEN}"}).status == 200
    cookie = server.request("POST", "/api/v1/login", {"token": TOKEN}).headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=Strict" in cookie
    assert server.request("GET", INFO, headers={"Cookie": "a=b; " + cookie.split(";")[0]}).status == 200


def test_only_the_page_and_its_login_are_open(start_server, token_file):
    server = start_server("--token-file", token_file)
    routes = server.request("GET", "/api/v1/routes", headers={"Authorization": f"Bearer {TOKEN}"}).json[
        "routes"
    ]
    open_routes = {route for route in routes if server.request(*route.split(), b"x").status != 401}
    page = {"GET /", "GET /static/*path", "GET /graphvizlib.wasm"}
    assert open_routes == {"GET /healthz", "POST /api/v1/login", "POST /api/v1/logout", *page}


@pytest.mark.parametrize(
    "flags, metadata, is_let_in",
    [
        ((), (), False),
        ((), [("authorization", f"Bearer {TOKEN}")], True),
        (("--allow-job-from", "192.0.2.1,127.0.0.0/8"), (), True),
        (("--allow-job-from", "127.0.0.2"), (), False),
    ],
)
def test_a_job_needs_the_token_or_a_named_address(start_server, token_file, flags, metadata, is_let_in):
    with Job(start_server("--token-file", token_file, *flags), metadata=metadata) as job:
        refusal = job.begin("SendMetadata", [b""]).exception()
        assert (refusal and refusal.code()) == (None if is_let_in else grpc.StatusCode.UNAUTHENTICATED)


def test_it_makes_its_own_token_once(start_server, tmp_path):
    file, tokens = tmp_path / "state/token", []
    for _ in range(2):
        server = start_server("--token-file", file, "--make-token")
        tokens.append(file.read_text().strip())
        assert server.request("GET", INFO).status == 401
        assert server.request("GET", INFO, headers={"Authorization": f"Bearer {tokens[0]}"}).status == 200
    assert (tokens[1], len(tokens[0]), file.stat().st_mode & 0o777) == (tokens[0], 32, 0o600)


@pytest.mark.parametrize(
    "flags, reason",
    [
        (["--host", "0.0.0.0"], "--allow-anyone-without-a-token"),
        (["--token-file", "short"], "at least 16"),
        (["--token-file", "absent"], "No such file"),
        (["--make-token"], "needs --token-file"),
        (["--allow-job-from", "a-name"], "addresses or networks"),
    ],
)
def test_it_refuses_to_start_unguarded(tmp_path, flags, reason):
    (tmp_path / "short").write_text("secret\n")
    command = [STEPSCOPE, "serve", "--port", "0", "--debugger-port", "0", "--exit-with-stdin", *flags]
    ended = subprocess.run(command, cwd=tmp_path, input="", capture_output=True, text=True)
    assert (ended.returncode, ended.stdout) == (1, "")
    assert reason in ended.stderr
