"""Training logs as a table. The `stepscope` command does the reading, so they are the runs of the page."""

from __future__ import annotations

import contextlib
import http.client
import io
import json
import os
import time
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode, urlsplit

from . import private_server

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
    with (
        private_server.for_logs(folder) as server,
        contextlib.closing(http.client.HTTPConnection(urlsplit(server.url).netloc)) as connection,
    ):
        headers = {"Authorization": f"Bearer {server.token}"} if server.token else {}

        def get(route: str, **query: object) -> bytes:
            connection.request("GET", f"/api/v1/{route}?{urlencode(query, doseq=True)}", headers=headers)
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
