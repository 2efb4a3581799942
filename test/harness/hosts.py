"""Two machines on one: each has its own network, name, processes and workspace, with a cable between them."""

import contextlib
import json
import os
import subprocess

from harness.runs import process_group
from harness.server import STEPSCOPE, Server

ADDRESSES = {"north": "10.18.0.1", "south": "10.18.0.2"}
_UNSHARE = ["unshare", "--net", "--uts"]
_OWN_PROCESSES = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]


def can_make_hosts():
    return subprocess.run([*_UNSHARE, *_OWN_PROCESSES, "true"], stderr=subprocess.DEVNULL).returncode == 0


class Host:
    def __init__(self, name, pid, folder):
        self.name, self.pid, self.address, self.folder = name, pid, ADDRESSES[name], folder / name
        self.enter = ["nsenter", f"--target={pid}", "--net", "--uts"]
        self.folder.mkdir()

    def call(self, *command, **more):
        argv = [*self.enter, *map(str, command)]
        return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True, **more).stdout

    def start(self, *command, **environment):
        """Nothing that it starts outlives the block."""
        variables = {"XDG_STATE_HOME": f"{self.folder}/state", "GLOO_SOCKET_IFNAME": "cable", **environment}
        names = self.folder / "hosts"
        names.write_text(
            "".join(f"{ip} {name}\n" for name, ip in {"localhost": "127.0.0.1", **ADDRESSES}.items())
        )
        with_names = ["sh", "-c", 'mount --bind "$0" /etc/hosts && "$@"; exit', names]
        argv = [*self.enter, *_OWN_PROCESSES, *with_names, *command]
        return process_group(argv, self.folder, env=os.environ | variables)


@contextlib.contextmanager
def two_hosts(folder):
    with contextlib.ExitStack() as stack:
        hosts = []
        for name in ADDRESSES:
            script = f"hostname {name} && ip link set lo up && echo && exec cat"
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            holder = stack.enter_context(subprocess.Popen([*_UNSHARE, "sh", "-c", script], **pipes))
            assert holder.stdout.readline()
            hosts.append(Host(name, holder.pid, folder))
        hosts[0].call(
            "ip", "link", "add", "cable", "type", "veth", "peer", "name", "cable", "netns", hosts[1].pid
        )
        for host in hosts:
            host.call("ip", "address", "add", f"{host.address}/24", "dev", "cable")
            host.call("ip", "link", "set", "cable", "up")
        yield hosts


class Asker:
    """Runs a command such as `show` against the server, and gives its JSON."""

    def __init__(self, host, variables, debugger_port):
        self._host, self._variables, self.debugger_port = host, variables, debugger_port

    def __call__(self, *words):
        return json.loads(self._host.call(STEPSCOPE, *words, "--json", env=os.environ | self._variables))


@contextlib.contextmanager
def cluster(folder):
    """The two hosts, the variables for a job, and a way to ask the server, which is on the first."""
    token = folder / "token"
    token.touch(0o600)
    token.write_text("a-token-for-this-test-alone")
    with two_hosts(folder) as hosts:
        north = hosts[0]
        flags = ["--host", north.address, "--token-file", token]
        with Server(north.folder, north.folder / "state/stepscope", *flags, launcher=north.enter) as server:
            variables = {"STEPSCOPE_SERVER": server.url, "STEPSCOPE_TOKEN": token.read_text()}
            yield hosts, variables, Asker(north, dict(variables), server.debugger_port)
