"""The units, and the protocols between the server and its manager."""

import contextlib
import os
import re
import socket
import subprocess

import pytest

from harness.server import PATIENCE, ROOT, STEPSCOPE, until
from harness.wire import Job

UNITS = ROOT / "packaging/systemd"


def install(folder, scope):
    service = (UNITS / scope / "stepscope.service.in").read_text()
    (folder / "stepscope.service").write_text(service.replace("@bindir@", os.path.dirname(STEPSCOPE)))
    (folder / "stepscope.socket").write_text((UNITS / "stepscope.socket").read_text())
    return [folder / "stepscope.service", folder / "stepscope.socket"]


@pytest.mark.parametrize("scope", ["system", "user"])
def test_the_units_verify(tmp_path, scope):
    command = ["systemd-analyze", f"--{scope}", "--man=no", "verify", *install(tmp_path, scope)]
    ended = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)}
    )
    assert ended.returncode == 0 and "stepscope" not in ended.stderr, ended.stderr


def test_the_system_unit_is_locked_down(tmp_path):
    command = ["systemd-analyze", "security", "--offline=true", install(tmp_path, "system")[0]]
    report = subprocess.check_output(command, text=True)
    assert float(re.search(r"exposure level for \S+ ([\d.]+)", report)[1]) <= 2.0


def reserve_port(stack):
    """Only a socket that also has SO_REUSEADDR can take it, as systemd's do."""
    holder = stack.enter_context(socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder.getsockname()[1]


@pytest.mark.parametrize("names", [("stepscope.socket",) * 2, ("debugger", "http")])
def test_activation_readiness_and_the_watchdog(start_server, tmp_path, names):
    with contextlib.ExitStack() as stack:
        ports = [reserve_port(stack) for _ in names]
        manager = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        manager.bind(f"\0stepscope-test-{ports[0]}")
        manager.settimeout(PATIENCE)
        launcher = ["systemd-socket-activate", *(f"--listen=127.0.0.1:{port}" for port in ports)]
        launcher += [
            f"--fdname={':'.join(names)}",
            "-E",
            f"NOTIFY_SOCKET=@stepscope-test-{ports[0]}",
            "-E",
            "WATCHDOG_USEC=30000",
        ]

        def knock():
            with socket.socket() as client:
                return client.connect_ex(("127.0.0.1", ports[0])) == 0

        server = start_server(launcher=launcher, once_launched=lambda: until(knock))
        assert [server.port, server.debugger_port] == (ports[::-1] if "http" in names else ports)
        assert [manager.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
        assert server.request("GET", "/healthz").status == 200
        with Job(server) as job:
            assert job.attach()


def test_the_journal_gets_priorities_and_flags_come_from_the_environment(tmp_path):
    with (tmp_path / "journal").open("w") as journal:
        status = os.fstat(journal.fileno())
        variables = {
            "JOURNAL_STREAM": f"{status.st_dev}:{status.st_ino}",
            "STEPSCOPE_SUMMARY_BASE_DIR": "no\nwhere",
        }
        assert (
            subprocess.run([STEPSCOPE, "serve"], stderr=journal, env=os.environ | variables).returncode == 1
        )
    assert (tmp_path / "journal").read_text().startswith("<3>cannot open the log folder no\\x0awhere")
