"""What a kernel can learn of the Jupyter server that started it, and of how the browser reaches that."""

from __future__ import annotations

import contextlib
import http.client
import json
import os
import ssl
from pathlib import Path
from urllib.parse import urlsplit

_PATIENCE_SECONDS = 5
_LOOPBACK = ("127.0.0.1", "localhost")


def notebook_name() -> str:
    return Path(os.environ.get("JPY_SESSION_NAME", "")).stem or "notebook"


def public_hosts() -> list[str]:
    """The proxy passes the browser's Host on, and our server refuses one that it does not know."""
    urls = (os.environ.get(name, "") for name in ("JUPYTERHUB_PUBLIC_URL", "JUPYTERHUB_HOST"))
    return [*filter(None, (urlsplit(url).hostname for url in urls)), os.uname().nodename]


def _proxy_path() -> str | None:
    """Where jupyter-server-proxy is, if the server has it. The kernel's own packages do not tell."""
    with contextlib.suppress(ImportError, OSError, KeyError, ValueError, http.client.HTTPException):
        from jupyter_core.paths import jupyter_runtime_dir

        about = Path(jupyter_runtime_dir(), f"jpserver-{os.environ['JPY_PARENT_PID']}.json")
        url = urlsplit(json.loads(about.read_text())["url"])
        connection = http.client.HTTPConnection(url.netloc, timeout=_PATIENCE_SECONDS)
        if url.scheme == "https":  # nothing secret is sent, and the certificate is often home-made
            unchecked = ssl._create_unverified_context()
            connection = http.client.HTTPSConnection(url.netloc, timeout=_PATIENCE_SECONDS, context=unchecked)
        with contextlib.closing(connection):
            connection.request("GET", f"{url.path}server-proxy/servers-info")  # it asks for a login
            if connection.getresponse().status != http.HTTPStatus.NOT_FOUND:
                return f"{url.path}proxy/"
    return None


def through_proxy(url: str) -> str | None:
    """The same page as a path on the Jupyter server, if that can serve it."""
    parts = urlsplit(url)
    if parts.hostname not in _LOOPBACK or (proxy := _proxy_path()) is None:
        return None
    return f"{proxy}{parts.port}{url.partition(parts.netloc)[2]}"
