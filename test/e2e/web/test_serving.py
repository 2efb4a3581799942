"""The page's files over HTTP: the built-in ones, and a folder's."""

import gzip
import re
import subprocess

import pytest

from harness.server import STEPSCOPE


def assets(server):
    return re.findall(r'"(static/[^"]+)"', server.request("GET", "/").body.decode())


def test_the_index_is_checked_each_time_and_the_rest_is_kept(server):
    index = server.request("GET", "/")
    assert index.headers["Content-Type"] == "text/html; charset=utf-8"
    assert index.headers["Cache-Control"] == "no-cache"
    assert sorted(name.rsplit(".")[-1] for name in assets(server)) == ["css", "js", "svg"]
    for name in assets(server):
        assert "immutable" in server.request("GET", f"/{name}").headers["Cache-Control"]


def test_the_policy_allows_nothing_inline_or_from_elsewhere(server):
    policy = server.request("GET", "/").headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none';")
    assert {word for rule in policy.split(";") for word in rule.split()[1:]} == {"'none'", "'self'", "blob:"}


@pytest.mark.parametrize(
    ("accepted", "packed"),
    [("gzip", True), ("br, GZip;q=0.5", True), ("identity", False), ("gzip; q=0, br", False), ("", False)],
)
def test_files_are_gzipped_only_for_those_who_accept_it(server, accepted, packed):
    path = "/" + assets(server)[-1]
    reply = server.request("GET", path, headers={"Accept-Encoding": accepted})
    assert (reply.headers["Content-Encoding"] == "gzip") == packed
    assert (gzip.decompress(reply.body) if packed else reply.body) == server.request("GET", path).body


@pytest.mark.parametrize("path", ["/index.html", "/static/none.js", "/static/../index.html"])
def test_other_paths_are_not_found(server, path):
    assert server.request("GET", path).status == 404


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "ui/static/js").mkdir(parents=True)
    (tmp_path / "ui/index.html").write_text("<p>theirs")
    (tmp_path / "ui/static/js/graphvizlib.wasm").write_bytes(b"\0asm")
    return tmp_path / "ui"


def test_a_folder_replaces_the_page(start_server, folder):
    server = start_server("--ui-dir", folder, "--url-path-prefix", "/board")
    index = server.request("GET", "/")
    assert index.body == b"<p>theirs"
    assert "'unsafe-eval'" in index.headers["Content-Security-Policy"]
    module = server.request("GET", "/" + server.request("GET", "/graphvizlib.wasm").headers["Location"])
    assert (module.body, module.headers["Content-Type"]) == (b"\0asm", "application/wasm")


def test_only_the_folders_own_files_are_served(start_server, folder, tmp_path):
    (tmp_path / "private").write_text("private")
    (folder / "static/link").symlink_to(tmp_path / "private")
    server = start_server("--ui-dir", folder)
    for path in "link", "../../private", "%2e%2e/%2e%2e/private", "js", "js/graphvizlib.wasm%00":
        reply = server.request("GET", f"/static/{path}")
        assert reply.status in (400, 404)
        assert str(tmp_path).encode() not in reply.body


def test_a_folder_without_an_index_is_refused_at_the_start(tmp_path):
    flags = ["--port", "0", "--debugger-port", "0", "--logdir", tmp_path, "--ui-dir", tmp_path]
    ended = subprocess.run([STEPSCOPE, "serve", *flags], capture_output=True, text=True)
    assert ended.returncode == 1
    assert "--ui-dir needs a folder with an index.html" in ended.stderr
