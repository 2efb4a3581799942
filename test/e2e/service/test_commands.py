"""start and stop, the metrics, the man page and completion."""

import os
import re
import signal
import subprocess
import time
import urllib.request

import psutil
import pytest

from harness.server import BUILD, ROOT, STEPSCOPE, until


def stepscope(*arguments):
    return subprocess.run([STEPSCOPE, *map(str, arguments)], capture_output=True, text=True)


def test_start_returns_once_it_serves_and_stop_once_it_is_gone(logdir, tmp_path):
    flags = ["--summary-base-dir", logdir, "--workspace", tmp_path / "state", "--enable-debugger", "False"]
    started = stepscope("start", "--port", 0, *flags)
    url, port = re.match(r"Serving (\S+:(\d+)/)", started.stdout).groups()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        assert (started.returncode, opener.open(url + "healthz").read()) == (0, b"ok\n")
        again = stepscope("start", "--port", port, *flags)
        assert again.returncode == 1 and "--port chooses another" in again.stderr
    finally:
        assert stepscope("stop", "--port", port).returncode == 0
    with pytest.raises(OSError):
        opener.open(url)
    assert (tmp_path / f"state/stepscope.{port}.log").read_text() == ""
    assert "no server" in stepscope("stop", "--port", port).stderr


def test_stop_leaves_a_foreground_server_alone(server):
    assert stepscope("stop", "--port", server.port).returncode == 1
    assert server.request("GET", "/healthz").status == 200


def test_promtool_accepts_the_metrics(server):
    server.request("GET", "/healthz", headers={"Host": "other.example"})
    subprocess.run(["promtool", "check", "metrics"], input=server.request("GET", "/metrics").body, check=True)
    assert (server.metric("stepscope_refusals_total"), server.metric("stepscope_requests_total")) == (1, 4)


def test_a_slow_callback_is_counted_and_named(server):
    process = psutil.Process(server.process.pid)

    def stall_in_mid_request():
        with server.connect() as client:
            client.sendall(
                b"POST /v1/mindinsight/datavisual/train-job-caches HTTP/1.0\r\n"
                + b"Content-Length: 4000002\r\n\r\n["
                + b"[]," * 1333333
                + b"1]"
            )
            process.send_signal(signal.SIGSTOP)
            time.sleep(0.03)  # the stall itself
            process.send_signal(signal.SIGCONT)
            client.recv(1)
        return "slow callback: /train-job-caches held the loop" in server.log

    until(stall_in_mid_request)
    assert server.metric("stepscope_loop_stalls_total") >= 1


def test_the_man_page_has_every_command_and_option():
    command = ["man", "--warnings", "--no-hyphenation", "--local-file", BUILD / "packaging/stepscope.1"]
    page = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"LC_ALL": "C"})
    assert not page.stderr
    for name in re.findall(r"^  (\w+) ", stepscope("--help").stdout, re.M):
        for word in [f"stepscope {name}", *re.findall(r"--[a-z-]+", stepscope(name, "--help").stdout)]:
            assert word in page.stdout


@pytest.mark.parametrize(
    "words, offers",
    [
        (["st"], "start stop"),
        (["serve", "--sum"], "--summary-base-dir"),
        (["run", "--on-hit", "e"], "exit"),
        (["run", "--", "-"], ""),
    ],
)
def test_bash_completes(words, offers):
    script = '. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _stepscope "$1"; echo "${COMPREPLY[*]}"'
    command = ["bash", "-c", script, ROOT / "packaging/completion/stepscope", STEPSCOPE, *words]
    assert subprocess.check_output(command, text=True).strip() == offers
