"""A real Jupyter kernel with the extension loaded, driven as a browser drives it."""

import contextlib
import http.server
import json
import os
import re
import threading
import types
import urllib.request
from urllib.parse import urlsplit

import pytest
from jupyter_client import KernelManager

from harness.jobs import closed_port
from harness.server import PATIENCE, STEPSCOPE, until

pytestmark = pytest.mark.client

TRAIN = """\
import torch
def train(shift):
    model = torch.nn.Linear(2, 1)
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    for step in range(1, 6):
        optimizer.zero_grad()
        loss = (model(torch.ones(4, 2)).square() + 1 - shift * (step == 3)).sqrt().mean()  # <b>
        loss.backward()
        optimizer.step()
    print("trained")
"""
JOB = """\
import stepscope
job = stepscope.Job("plain")
def step():
    job.step(job.tensor("loss/log", float("nan")))
"""


class Cell:
    def __init__(self, client, code, is_attended):
        self._client, self._id = client, client.execute(code, allow_stdin=is_attended)
        self.displays, self.printed, self.error, self._has_ended = {}, "", None, False

    def text(self, kind="plain"):
        return "\n".join(each[f"text/{kind}"] for each in self.displays.values())

    def wait(self, words=None):
        """For the cell to show those words while it runs, or else for its end."""
        while not (self._has_ended or (words and words in self.text())):
            message = self._client.get_iopub_msg(timeout=PATIENCE)
            kind, content = message["msg_type"], message["content"]
            if message["parent_header"].get("msg_id") != self._id:
                continue
            if kind in ("display_data", "update_display_data"):
                self.displays[content["transient"].get("display_id")] = content["data"]
            self.printed += content["text"] if kind == "stream" else ""
            self.error = content["ename"] if kind == "error" else self.error
            self._has_ended = content.get("execution_state") == "idle"
        assert self._has_ended == (words is None), (self.text(), self.printed, self.error)
        return self


@pytest.fixture
def kernel(tmp_path):
    """What stands for the default address has no server, so the extension starts its own."""
    manager = KernelManager(transport="ipc", ip=str(tmp_path / "k"))
    with closed_port() as address:
        ours = {
            "ADDRESS": address,
            "OWN_SERVER": "1",
            "PROGRAM": STEPSCOPE,
            "WORKSPACE": tmp_path,
            "TRACEBACK": 1,
        }
        environment = {**os.environ, **{f"STEPSCOPE_{name}": str(value) for name, value in ours.items()}}
        environment.update(IPYTHONDIR=str(tmp_path), JPY_SESSION_NAME="work/sweep.ipynb")
        manager.start_kernel(env={**environment, "JUPYTERHUB_PUBLIC_URL": "https://hub.example.org/user/a/"})
        client = manager.client()
        try:
            client.start_channels()
            client.wait_for_ready(PATIENCE)

            def start(code, is_attended=True):
                return Cell(client, code, is_attended)

            yield types.SimpleNamespace(start=start, interrupt=manager.interrupt_kernel)
        finally:
            client.stop_channels()
            manager.shutdown_kernel(now=True)


def ask(url, route, body=None, **headers):
    data = None if body is None else json.dumps(body).encode()
    headers["Content-Type"] = "application/json"
    request = urllib.request.Request(f"http://{urlsplit(url).netloc}/api/v1/{route}", data, headers)
    with urllib.request.urlopen(request, timeout=PATIENCE) as reply:
        return json.loads(reply.read() or "null")


def press_continue(cell):
    url, session = re.search(r"Open (\S+/#/debug/(\d+))", cell.text()).groups()
    until(lambda: ask(url, f"sessions/{session}")["state"] == "waiting")
    ask(url, f"sessions/{session}/run", {})
    return url


def test_a_fault_an_interrupt_the_same_fault_and_a_healthy_cell(kernel):
    loaded = kernel.start("%load_ext stepscope\nimport sys; print('torch' in sys.modules)").wait()
    assert (loaded.printed, loaded.error) == ("False\n", None)
    kernel.start(TRAIN).wait()
    head = "error[nan]: NaN first appears in sqrt, Cell In[2], line 7"

    first = kernel.start("train(99)").wait("Paused at step 3, for error[nan]")
    assert f"{head} (step 3)\n    loss = (model(" in first.text()
    assert "# &lt;b&gt;</pre>" in first.text("html")
    assert re.search(r'<a href="http://127.0.0.1:\d+/#/jobs/\d{8}-', first.text("html"))
    kernel.interrupt()
    assert (first.wait().error, first.printed) == ("KeyboardInterrupt", "")
    assert "It was then interrupted" in first.text()

    again = kernel.start("train(99)").wait("Paused at step 3, for error[nan]")
    url = press_continue(again)
    assert (again.wait().error, again.printed) == (None, "trained\n")
    assert f"{head} (since step 3)" in again.text() and "The pause is over" in again.text()

    healthy = kernel.start("train(0)").wait()
    assert (healthy.error, healthy.printed, healthy.displays) == (None, "trained\n", {})

    unattended = kernel.start("train(99)", is_attended=False).wait()
    assert head in unattended.text() and "Paused" not in unattended.text()

    raised = kernel.start("train(0); torch.nn.Linear(3, 1)(torch.ones(4, 2))").wait()
    assert raised.error == "RuntimeError" and "Its inputs are float32 [4, 2]" in raised.text()
    assert not kernel.start("misspelt").wait().displays

    def listed():
        return [(job["name"], job["status"], job["finding_count"]) for job in ask(url, "jobs")["jobs"]]

    ends = [(130, 1), (0, 1), (0, 0), (0, 1), (1, 1)]
    until(
        lambda: sorted(listed(), key=str) == sorted([("sweep", *end) for end in ends], key=str), "five jobs"
    )

    kernel.start("%unload_ext stepscope").wait()
    unwatched = kernel.start("train(99)").wait()
    assert (unwatched.printed, unwatched.displays) == ("trained\n", {})


def test_a_job_that_outlives_an_interrupt_pauses_again(kernel):
    kernel.start(f"%load_ext stepscope\n{JOB}").wait()
    first = kernel.start("step()").wait("Paused at step 1")
    kernel.interrupt()
    assert first.wait().error == "KeyboardInterrupt"
    again = kernel.start("step()").wait("Paused at step 2")
    assert "error[nan]: NaN first appears in log" in again.text()
    press_continue(again)
    assert again.wait().error is None


@contextlib.contextmanager
def jupyter_with_a_proxy():
    """It answers as Jupyter does to someone who has not logged in."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(403 if self.path == "/user/a/server-proxy/servers-info" else 404)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_the_page_is_framed_only_through_a_proxy(kernel, tmp_path):
    def show(jupyter_url):
        (tmp_path / f"jpserver-{os.getpid()}.json").write_text(json.dumps({"url": jupyter_url}))
        return kernel.start("%reload_ext stepscope\n%stepscope 500").wait()

    kernel.start(f"%env JUPYTER_RUNTIME_DIR={tmp_path}").wait()
    with jupyter_with_a_proxy() as jupyter:
        linked, framed = show(f"{jupyter}/bare/"), show(f"{jupyter}/user/a/")
    url = framed.text()
    assert f'<a href="{url}"' in linked.text("html") and "<iframe" not in linked.text("html")
    assert f'<iframe src="/user/a/proxy/{urlsplit(url).port}/#/jobs"' in framed.text("html")
    assert ask(url, "jobs", Host="hub.example.org")["jobs"] == []
    assert "takes a height" in kernel.start("%stepscope tall").wait().printed
