"""MindInsight as a server to compare with, and what a server has cost."""

import contextlib
import mmap
import os
import socket
import subprocess
from pathlib import Path

import psutil

from harness.server import Server, until

MINDINSIGHT_PYTHON = os.environ.get("MINDINSIGHT_PYTHON")  # `./dev bench` sets it, if it could install one


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class MindInsight(Server):
    def __init__(self, logdir, workspace):
        self.port, self.debugger_port, self.prefix, self.headers = free_port(), free_port(), "", {}
        settings = {"PORT": self.port, "DEBUGGER_PORT": self.debugger_port, "ENABLE_DEBUGGER": True}
        settings |= {"SUMMARY_BASE_DIR": logdir, "WORKSPACE": workspace}
        Path(workspace).mkdir(exist_ok=True)
        command = [MINDINSIGHT_PYTHON, "-m", "gunicorn", "-b", f"127.0.0.1:{self.port}"]
        command += [
            "-c",
            "python:mindinsight.backend.config.gunicorn_conf",
            "mindinsight.backend.application:APP",
        ]
        environment = os.environ | {f"MINDINSIGHT_{name}": str(value) for name, value in settings.items()}
        self.process = subprocess.Popen(
            command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        until(self._is_up, "MindInsight")

    def _is_up(self):
        with contextlib.suppress(OSError):
            self.connect(self.debugger_port).close()
            return self.request("GET", "/v1/mindinsight/ui-config").status == 200

    def stop(self):
        for process in tree_of(self):
            process.kill()
        self.process.wait()


def touch_memory(size=1 << 30):
    """Leaves the kernel with free pages, small and huge, that have just been used.

    A virtual machine may hand free memory back to its host, and a first touch then costs ten times as much.
    """
    with mmap.mmap(-1, size, mmap.MAP_PRIVATE) as memory:
        memory.madvise(mmap.MADV_HUGEPAGE, 0, size // 4 * 3)
        memory[:: mmap.PAGESIZE] = bytes(size // mmap.PAGESIZE)


def tree_of(server):
    root = psutil.Process(server.process.pid)
    return [root, *root.children(recursive=True)]


def cpu_seconds(processes):
    tasks = [path for process in processes for path in Path(f"/proc/{process.pid}/task").glob("*/schedstat")]
    exact = 0
    for path in tasks:  # of living threads alone, but to the nanosecond
        with contextlib.suppress(OSError):
            exact += int(path.read_text().split()[0]) / 1e9
    return max(exact, sum(sum(process.cpu_times()[:2]) for process in processes))


def peak_mib(processes):
    statuses = (Path(f"/proc/{process.pid}/status").read_text() for process in processes)
    return sum(int(status.split("VmHWM:")[1].split()[0]) for status in statuses) / 1024


def pss_mib(processes):
    return sum(process.memory_full_info().pss for process in processes) / 2**20


def wake_ups(processes):
    threads = [path for process in processes for path in Path(f"/proc/{process.pid}/task").glob("*/status")]
    return sum(int(path.read_text().split("\nvoluntary_ctxt_switches:")[1].split()[0]) for path in threads)
