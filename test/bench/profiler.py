"""A 200 MB trace beside json.load, and ops/search beside MindInsight."""

import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import peers
from harness.profiles import write_operators
from harness.server import Server

TRACE_BYTES, ROWS = 200_000_000, 100_000
RECORD = """
import sys, torch, torchvision
model = torchvision.models.resnet18()
optimizer = torch.optim.Adam(model.parameters())
with torch.profiler.profile(record_shapes=True, profile_memory=True) as profiler:
    with torch.profiler.record_function("ProfilerStep#0"):
        model(torch.rand(2, 3, 32, 32)).sum().backward()
        optimizer.step()
profiler.export_chrome_trace(sys.argv[1])
"""
LOAD = """
import json, sys, time
began = time.monotonic()
trace = json.load(open(sys.argv[1]))
print(time.monotonic() - began)
"""


def write_long_trace(path):
    """A real step of ResNet-18, in torch's own spelling, again and again on a later clock."""
    subprocess.run([sys.executable, "-c", RECORD, path], check=True, stderr=subprocess.DEVNULL)
    head, events, tail = re.fullmatch(
        r'(.*?"traceEvents": \[)(.*\})(\s*\].*)', path.read_text(), re.S
    ).groups()
    pieces = re.split(r'(?<="ts": )(\d+)', events)
    times = list(map(int, pieces[1::2]))
    with path.open("w") as file:
        file.write(head + events)
        for step in range(1, TRACE_BYTES // len(events) + 1):
            shift = step * (max(times) - min(times) + 1)
            pieces[1::2] = [str(each + shift) for each in times]
            file.write("," + "".join(pieces).replace("ProfilerStep#0", f"ProfilerStep#{step}"))
        file.write(tail)


def seconds_of(action):
    began = time.monotonic()
    action()
    return time.monotonic() - began


def median_ms(action, count):
    return 1000 * statistics.median(seconds_of(action) for _ in range(count))


def measure_trace(logdir):
    path = logdir / "long/a.pt.trace.json"
    path.parent.mkdir()
    write_long_trace(path)
    size = path.stat().st_size
    theirs = float(subprocess.check_output([sys.executable, "-c", LOAD, path]))
    with Server(logdir, logdir.parent / "state") as server, ThreadPoolExecutor(1) as pool:
        table = pool.submit(seconds_of, lambda: server.get("/api/v1/profile/operators", run="long"))
        waits = []
        while not table.done():
            waits.append(seconds_of(lambda: server.get("/api/v1/info")))
            time.sleep(0.005)
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        peak = 1024 * int(status.split("VmHWM:")[1].split()[0])
        whole = server.get("/api/v1/profile/timeline", run="long")
        window = median_ms(lambda: server.request("GET", "/api/v1/profile/timeline", run="long"), 9)
    ours = table.result()
    print(f"A trace of {size / 1e6:.0f} MB, with {whole['events']:,} spans")
    print(f"  the operator table {ours:.2f} s, json.load {theirs:.2f} s: {theirs / ours:.1f}× sooner")
    print(f"  peak memory {peak / 1e6:.0f} MB: {peak / size:.2f} of the file")
    print(f"  the slowest of {len(waits)} other requests meanwhile: {1000 * max(waits):.1f} ms")
    print(f"  the whole timeline at 1,000 pixels: {window:.1f} ms")


def fetch(port, path, body=None):
    url, data = f"http://127.0.0.1:{port}/v1/mindinsight/{path}", body and json.dumps(body).encode()
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, data) as reply:
        return json.load(reply)


def search_times(server):
    """The CPU of the first request and of a later one, in ms, and the pages. Each asks for another."""
    pages = []

    def search():
        query = {
            "op_type": "aicore_detail",
            "filter_condition": {"op_name": {"partial_match_str_in": ["conv", "mul"]}},
            "sort_condition": {"name": "avg_execution_time", "type": "descending"},
            "group_condition": {"limit": 20, "offset": len(pages)},
        }
        pages.append(fetch(server.port, "profile/ops/search?train_id=./wide&profile=profiler", query))

    def cpu_ms():
        before = peers.cpu_seconds(peers.tree_of(server))
        search()
        return 1000 * (peers.cpu_seconds(peers.tree_of(server)) - before)

    peers.touch_memory()
    return cpu_ms(), statistics.median(cpu_ms() for _ in range(5)), pages


def measure_search(logdir):
    kinds = "Conv2D", "MatMul", "Cast", "ReLU"
    times = {f"{kinds[n % 4]}-op{n}": n * 7919 % 100_003 / 1000 for n in range(ROWS)}
    write_operators(logdir / "wide/profiler", 0, times)
    with Server(logdir, logdir.parent / "state") as server:
        first, later, pages = search_times(server)
    print(f"CPU of ops/search on {ROWS:,} rows: the first {first:.0f} ms, later ones {later:.1f} ms")
    if peers.MINDINSIGHT_PYTHON:
        with peers.MindInsight(logdir, logdir.parent / "peer") as peer:
            their_first, their_later, their_pages = search_times(peer)
        assert pages == their_pages
        print(f"  MindInsight {their_first:.0f} and {their_later:.0f} ms")
        print(f"  so {their_first / first:.0f}× and {their_later / later:.0f}× faster")


def main():
    with tempfile.TemporaryDirectory() as folder:
        logdir = Path(folder, "runs")
        logdir.mkdir()
        measure_trace(logdir)
        measure_search(logdir)


if __name__ == "__main__":
    main()
