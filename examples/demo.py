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

import event_log
import numpy as np
import numpy_mlp

import stepscope

EXAMPLES = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("STEPSCOPE_BUILD", EXAMPLES.parent / "build"))
RATES = (0.01, 0.05, 0.3, 1.0)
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
    sys.exit(f"The job ended with no finding.\n{job.communicate()[1]}")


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
        os.environ["STEPSCOPE_WORKSPACE"] = str(folder / "state")  # its jobs stay out of your history
        ports = ["--port", "0", "--debugger-port", "0"]
        folders = ["--logdir", str(folder / "runs")]
        pipes = {"stdout": subprocess.PIPE, "stderr": stack.enter_context((folder / "server.log").open("w"))}
        server = stack.enter_context(running(BUILD / "stepscope", "serve", *ports, *folders, **pipes))
        assert server.stdout is not None
        banner = re.match(r"Serving (\S+?)/? .* (\S+:\d+)", server.stdout.readline())
        if not banner:
            sys.exit(f"The server did not start.\n{(folder / 'server.log').read_text()}")
        url, address = banner.groups()

        print(
            f"Training examples/numpy_mlp.py at {len(RATES)} learning rates, for curves to compare.",
            flush=True,
        )
        for rate in RATES:
            sound = stepscope.Job(f"rate-{rate}", address=address, on_hit="continue")
            event_log.write_run(
                folder / "runs" / f"rate-{rate}", numpy_mlp.train(sound, 500, rate, epsilon=1e-2)
            )

        print("Training it once more, with a bug.\n", flush=True)
        environment = {**os.environ, "STEPSCOPE_ADDRESS": address, "STEPSCOPE_ON_HIT": "pause"}
        script = EXAMPLES / "numpy_mlp.py"
        job = stack.enter_context(running(sys.executable, script, env=environment, stderr=subprocess.PIPE))
        session = wait_for_finding(url, job)
        show_finding(f"{url}/api/v1/sessions/{session['id']}", session["step"])

        runs = get(f"{url}/api/v1/runs", jobs="false")["ids"]
        print(
            f"\nBrowse {len(runs)} runs: {url}/#/runs\nDebug in a terminal: {BUILD / 'stepscope'} debug {url}"
        )
        print("See it watch PyTorch: ./dev run -- python examples/pair_distance.py")
        print(f"Inspect it: {url}/#/debug/{session['id']}", flush=True)
        if sys.stdin.isatty():
            with contextlib.suppress(KeyboardInterrupt, EOFError):
                input("Press Enter to end the demo. ")
        else:
            print("With no terminal to wait at, the demo ends here, and its page with it.", file=sys.stderr)


if __name__ == "__main__":
    main()
