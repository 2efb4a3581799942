"""Starts a server, trains numpy_mlp.py beside it, and shows what the debugger finds."""

from __future__ import annotations

import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.parse
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

EXAMPLES = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("STEPSCOPE_BUILD", EXAMPLES.parent / "build"))
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@contextlib.contextmanager
def running(*command: str | Path, **options: Any) -> Iterator[subprocess.Popen[str]]:
    # In a session of its own, so that Ctrl-C reaches only the demo, which ends the job before the server.
    with subprocess.Popen(command, text=True, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def get(url: str, **query: object) -> Any:
    with DIRECT.open(f"{url}?{urllib.parse.urlencode(query)}", timeout=60) as reply:
        return json.load(reply)


def wait_for_finding(url: str, job: subprocess.Popen[str]) -> Any:
    while job.poll() is None:
        for session in get(f"{url}/api/v1/sessions")["sessions"]:
            if session["state"] == "waiting" and session["finding_count"]:
                return session
        time.sleep(0.1)
    sys.exit("The job ended with no finding.")


def show_tensor(api: str, name: str) -> None:
    tensor = get(f"{api}/tensor", tensor=name, values="true", elide_over=0)
    counts, values = tensor["statistics"], np.array(tensor["values"], dtype=object).astype(float)
    print(f"\n{name}  {tensor['dtype']} {tensor['shape']}, {counts['nan']} NaN, {counts['zero']} zero")
    spots = tensor["first"]["nan"]
    if values.ndim == 2 and spots:
        row, column = spots[0]
        left = max(column - 3, 0)
        values = values[row : row + 4, left : column + 4]
        print(f"[{row}:{row + 4}, {left}:{column + 4}]")
    print(np.array2string(values, precision=3, suppress_small=True, max_line_width=100))


def show_finding(api: str, step: int) -> None:
    finding = get(f"{api}/findings")["findings"][0]
    print(f"\nPaused at step {step}, before the weights were updated.")
    print(f"{finding['headline']}, {finding['file']}:{finding['line']}\n    {finding['code']}")
    print(finding["detail"].replace(". ", ".\n"))
    origin = get(f"{api}/trace", node=finding["name"])["path"][-1]
    for node in (origin, origin["inputs"][-1]):
        show_tensor(api, node["full_name"])


def main() -> None:
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="stepscope-demo-")))
        (folder / "runs").mkdir()
        flags = (
            "--port",
            "0",
            "--debugger-port",
            "0",
            "--logdir",
            folder / "runs",
            "--workspace",
            folder / "state",
        )
        server = stack.enter_context(running(BUILD / "stepscope", "serve", *flags, stdout=subprocess.PIPE))
        assert server.stdout is not None
        banner = re.match(r"Serving (\S+?)/? .* (\S+:\d+)", server.stdout.readline())
        if not banner:
            sys.exit("The server did not start.")
        url, address = banner.groups()

        print("Training examples/numpy_mlp.py under the debugger.\n", flush=True)
        environment = {**os.environ, "STEPSCOPE_ADDRESS": address, "STEPSCOPE_ON_HIT": "pause"}
        job = stack.enter_context(running(sys.executable, EXAMPLES / "numpy_mlp.py", env=environment))
        session = wait_for_finding(url, job)
        show_finding(f"{url}/api/v1/sessions/{session['id']}", session["step"])

        print(f"\nInspect it: {url}/#/debug/{session['id']}\nOr in a terminal: stepscope debug {url}")
        if sys.stdin.isatty() and sys.stdout.isatty():
            with contextlib.suppress(KeyboardInterrupt, EOFError):
                input("Press Enter to end the demo. ")


if __name__ == "__main__":
    main()
