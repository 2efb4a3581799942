"""Training logs as a table. The `stepscope` command does the reading, so they are the runs of the page."""

from __future__ import annotations

import contextlib
import http.client
import io
import json
import os
import secrets
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode, urlsplit

if TYPE_CHECKING:
    import pandas as pd  # type: ignore[import-untyped]

_COLUMNS = {
    "run": str,
    "tag": str,
    "step": int,
    "wall_time": float,
    "value": float,
    "strand": int,
    "superseded": bool,
}
_TAGS_PER_REQUEST = 200
_PACE_SECONDS = 0.05


@contextlib.contextmanager
def _serving(folder: Path) -> Iterator[Callable[..., bytes]]:
    """Yields a function that gets a route's reply from a private server."""
    program, token = shutil.which("stepscope"), secrets.token_hex()
    if program is None:
        raise FileNotFoundError("read_runs needs the `stepscope` command, which is not on the PATH")
    with tempfile.TemporaryDirectory() as workspace:
        Path(workspace, "token").touch(0o600)
        Path(workspace, "token").write_text(token)
        command = [program, "serve", "--logdir", str(folder), "--workspace", workspace, "--port", "0"]
        command += ["--token-file", f"{workspace}/token", "--enable-debugger", "false", "--exit-with-stdin"]
        command += ["--log-level", "warning"]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("STEPSCOPE_")}
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
        ) as server:
            banner = server.stdout.readline().decode().split() if server.stdout else []
            if banner[:1] != ["Serving"]:
                raise RuntimeError(f"`stepscope serve` could not read {folder}")
            with contextlib.closing(http.client.HTTPConnection(urlsplit(banner[1]).netloc)) as connection:

                def get(route: str, **query: object) -> bytes:
                    target = f"/api/v1/{route}?{urlencode(query, doseq=True)}"
                    connection.request("GET", target, headers={"Authorization": f"Bearer {token}"})
                    reply = connection.getresponse()
                    if reply.status != http.HTTPStatus.OK:
                        raise RuntimeError(f"stepscope could not read {folder}: {reply.read().decode()}")
                    return reply.read()

                yield get


def _await_runs(get: Callable[..., bytes]) -> Any:
    while True:
        listing = json.loads(get("runs", jobs="false"))
        if listing["listed"] and all(run["loaded"] for run in listing["runs"]):
            return listing["runs"]
        time.sleep(_PACE_SECONDS)


def _parse(text: bytes, tags: Collection[str]) -> pd.DataFrame:
    """Python's float keeps every digit, which pandas' own parser does not."""
    import pandas as pd

    points = pd.read_csv(io.BytesIO(text), converters={**_COLUMNS, "superseded": int}, na_filter=False)
    unguarded = {f"'{tag}": tag for tag in tags if f"'{tag}" not in tags}  # the quote is for spreadsheets
    return points.replace({"tag": unguarded}).astype(_COLUMNS)


def read_runs(folder: str | os.PathLike[str]) -> pd.DataFrame:
    """Every logged scalar below the folder, as a pandas DataFrame with a row for each point.

    The columns are run, tag, step, wall_time, value, strand and superseded, and then `hparams/NAME` for each
    hyperparameter. Strand 0 is the training as it now stands.
    """
    import pandas as pd

    if not Path(folder).is_dir():
        raise NotADirectoryError(f"{os.fspath(folder)} is not a folder")
    parts = [pd.DataFrame(columns=list(_COLUMNS)).astype(_COLUMNS)]
    with _serving(Path(folder).absolute()) as get:
        runs = _await_runs(get)
        for run in runs:
            tags = list(run["scalars"])
            for at in range(0, len(tags), _TAGS_PER_REQUEST):
                text = get("runs/csv", run=run["id"], tag=tags[at : at + _TAGS_PER_REQUEST], strands="true")
                parts.append(_parse(text, run["scalars"]).assign(run=run["id"]))
    hparams = pd.DataFrame([run["hparams"] for run in runs], [run["id"] for run in runs])
    return pd.concat(parts, ignore_index=True).join(hparams.add_prefix("hparams/"), on="run")
