"""What appears under a cell: findings, pauses and the page. Each has a plain text beside its HTML."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any

from IPython.display import DisplayHandle, display

from ..findings import Finding, Level
from ..places import short_path
from ..transport.sender import Sender, find_page
from ..voice import Voice
from . import jupyter

_COLOURS = {Level.ERROR: "#d1242f", Level.WARNING: "#bf8700", Level.NOTE: "#818b98"}
_PAUSE_COLOUR = "#0969da"


def _link(url: str, words: str) -> str:
    target = escape(jupyter.through_proxy(url) or url)
    return f'<a href="{target}" target="_blank" rel="noopener" style="text-decoration: underline">{words}</a>'


def _card(colour: str, text: str, *rows: str) -> dict[str, str]:
    """The two classes keep Jupyter from reading dollar signs as mathematics."""
    style = f"border-left: 4px solid {colour}; padding: 4px 10px; margin: 4px 0; line-height: 1.5"
    body = "".join(f"<div>{row}</div>" for row in rows if row)
    html = f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{body}</div>'
    return {"text/plain": re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text), "text/html": html}


def _show(how: Callable[..., object], content: dict[str, str]) -> None:
    with contextlib.suppress(Exception):  # as for standard error: no cell is to fail for it
        how(content, raw=True)


def show_page(url: str, height: int, token_file: Path | None) -> None:
    """The server lets no other site frame the page, so without the proxy there is only a link."""
    notes = [f"Its token is in {token_file}."] if token_file else []
    if source := jupyter.through_proxy(url):
        size = f'style="width: 100%; height: {height}px; border: 0"'
        html = f'<iframe src="{escape(source)}" title="stepscope" {size}></iframe>'
        html += f"<div>{_link(url, 'Open it in a tab')} {escape(' '.join(notes))}</div>"
        display({"text/plain": " ".join([url, *notes]), "text/html": html}, raw=True)
    else:
        notes.append("To see it here, install jupyter-server-proxy beside Jupyter, and restart that.")
        rows = (f"The page is at {_link(url, escape(url))}", *map(escape, notes))
        display(_card(_PAUSE_COLOUR, "\n".join([f"The page is at {url}", *notes]), *rows), raw=True)


class CellVoice(Voice):
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._shown: dict[Finding, tuple[Any, str]] = {}  # in this cell, each with its display and its link
        self._pause: tuple[Any, str] | None = None  # its display and its words

    def finding(self, finding: Finding, sender: Sender) -> None:
        page = find_page(sender.server)
        url = f"{page}#/jobs/{sender.job}" if page and sender.job else page
        self._shown[finding] = (handle := DisplayHandle(), url)
        _show(handle.display, self._describe(finding, url))

    def pause(self, why: str, sender: Sender, token_file: Path | None) -> None:
        url, words = sender.server.url_of(sender.page), f"Paused {why}."
        rest = "and press Continue there to go on. Interrupt the kernel to end this cell."
        rest += f" The page's token is in {token_file}." if token_file else ""
        html = f"<b>{escape(words)}</b> {_link(url, 'Open the debugger')}, {escape(rest)}"
        self.resumption(is_interrupted=False)
        self._pause = (handle := DisplayHandle(), words)
        _show(handle.display, _card(_PAUSE_COLOUR, f"{words} Open {url} {rest}", html))

    def resumption(self, is_interrupted: bool) -> None:
        if self._pause is not None:
            (handle, words), self._pause = self._pause, None
            text = f"{words} {'It was then interrupted.' if is_interrupted else 'The pause is over.'}"
            _show(handle.update, _card(_COLOURS[Level.NOTE], text, escape(text)))

    def summary(self, text: str, job: str) -> None:
        """The findings are all in sight already."""

    def end_cell(self) -> None:
        """Their counts, and perhaps their levels, have changed since they were shown."""
        shown, self._shown = self._shown, {}
        for finding, (handle, url) in shown.items():
            _show(handle.update, self._describe(finding, url))

    def _describe(self, finding: Finding, url: str) -> dict[str, str]:
        text = str(finding)
        for file in {file for stack in (finding.stack, *finding.elsewhere.values()) for file, _ in stack}:
            if cell := self._shell.compile.format_code_name(file):  # in place of a temporary file's name
                text = text.replace(f"{short_path(file)}:", f"{' '.join(cell)}, line ")
        head, *rest = map(escape, text.split("\n"))
        code = f"<pre>{rest.pop(0)}</pre>" if finding.code else ""
        link = _link(url, "Open this job in stepscope") if url else ""
        return _card(_COLOURS[finding.level], f"{text}\n{url}".rstrip(), f"<b>{head}</b>", code, *rest, link)
