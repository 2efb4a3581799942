"""The manual against the product."""

import concurrent.futures
import contextlib
import copy
import re
import socket
import subprocess

from harness.jobs import closed_port
from harness.server import ROOT, STEPSCOPE, until
from harness.wire import Job, Session

PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]


def test_every_flag_of_the_server_is_explained():
    text = "".join(page.read_text() for page in PAGES)
    flags = re.findall(
        r"^  (--[a-z-]+)", subprocess.check_output([STEPSCOPE, "serve", "--help"], text=True), re.M
    )
    assert [flag for flag in flags if flag not in text] == []


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text())]
    assert links and [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_the_nginx_example_carries_a_prefix_and_long_polls(start_server, tmp_path):
    server = start_server("--url-path-prefix", "/stepscope", "--allow-host", "scope.example.org")
    (location,) = re.findall(r"```nginx\n(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.S)
    with closed_port() as address:
        pass
    folders = "".join(
        f"{kind}_temp_path {tmp_path};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {tmp_path}/pid; events {{}} http {{ access_log off; {folders}"
        f"server {{ listen {address}; {location.replace('8080', str(server.port))} }} }}"
    )
    proxy = copy.copy(server)
    proxy.port = int(address.split(":")[1])
    proxy.headers = {"Host": "scope.example.org", "Origin": "https://scope.example.org"}

    def is_up():
        with contextlib.suppress(ConnectionError), socket.create_connection(("127.0.0.1", proxy.port)):
            return (tmp_path / "pid").exists()

    with subprocess.Popen(["nginx", "-e", "stderr", "-c", tmp_path / "nginx.conf"]) as nginx:
        try:
            until(is_up)
            assert b"<html" in proxy.request("GET", "/").body
            with concurrent.futures.ThreadPoolExecutor(1) as pool, Job(server) as job:
                poll = pool.submit(Session(proxy).get, "poll-data", pos=0)
                until(lambda: server.metric("stepscope_parked") == 1)
                job.hello()
                assert poll.result()["metadata"]["backend"] == "GPU"
            assert proxy.request("GET", "/api/v1/info", headers={"Host": "other.example"}).status == 403
        finally:
            nginx.terminate()
