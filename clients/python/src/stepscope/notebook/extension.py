"""Makes each cell that trains a job of its own, so a fault is told under every cell that has it."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Callable
from typing import Any

from IPython.core.error import UsageError

from .. import private_server
from ..attachment import Attachment, resolve_dump
from ..monitor import Monitor
from ..settings import Settings, setting
from ..transport.sender import find_page
from ..voice import Voice
from . import jupyter
from .output import CellVoice, show_page

_HEIGHT = 700  # pixels


class _AfterImport:
    """A finder. A notebook that uses only JAX is not to load PyTorch on our account."""

    def __init__(self, name: str, action: Callable[[], None]) -> None:
        self._name, self._action, self._is_finding = name, action, False

    def find_spec(self, name: str, *_: object) -> Any:
        if name != self._name or self._is_finding:
            return None
        self._is_finding = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._is_finding = False

        def exec_module(module: object) -> None:
            del spec.loader.exec_module
            spec.loader.exec_module(module)
            self._action()

        if spec is not None and spec.loader is not None:
            spec.loader.exec_module = exec_module
        return spec


class Extension:
    current: Extension | None = None

    def __init__(self, shell: Any) -> None:
        try:
            self._settings = Settings.resolve(setting(None, "JOB", jupyter.notebook_name())).ask_server()
            self._dump = resolve_dump(None, None)
        except ValueError as error:
            raise UsageError(f"stepscope: {error}") from None
        self._shell, self._voice = shell, CellVoice(shell)
        self._finder = _AfterImport("torch", self._attach)
        self._attachment: Attachment | None = None  # if it is ours
        private_server.allowed_hosts[:] = jupyter.public_hosts()
        Monitor.voice = self._voice
        shell.events.register("post_run_cell", self._end_cell)
        shell.register_magic_function(self.stepscope)
        if "torch" in sys.modules:
            self._attach()
        else:
            sys.meta_path.insert(0, self._finder)

    def stepscope(self, line: str) -> None:
        """Shows stepscope's page here. `%stepscope 900` makes it 900 pixels high."""
        if line.strip() and not line.strip().isdecimal():
            raise UsageError(f"%stepscope takes a height in pixels, or nothing, and not {line.strip()!r}")
        settings, token_file = self._settings, None
        if settings.needs_server:
            try:
                server = private_server.for_job(settings.history, settings.server.token)
            except private_server.StartError as error:
                raise UsageError(f"cannot start a private server: {error}") from None
            url, token_file = server.url, server.token_file
        elif not (url := find_page(settings.server)):
            raise UsageError(f"the server at {settings.server.address} does not answer")
        show_page(f"{url}#/jobs", int(line.strip() or _HEIGHT), token_file)

    def unload(self) -> None:
        self._stop_finding()
        if self._attachment is not None:
            self._attachment.detach()
        self._shell.events.unregister("post_run_cell", self._end_cell)
        self._shell.magics_manager.magics["line"].pop("stepscope", None)
        Monitor.voice = Voice()

    def _stop_finding(self) -> None:
        if self._finder in sys.meta_path:
            sys.meta_path.remove(self._finder)

    def _attach(self) -> None:
        self._stop_finding()
        if Attachment.current is None:
            self._attachment = Attachment(self._settings, self._dump, is_late=True)

    def _end_cell(self, result: Any) -> None:
        if self._attachment is not None and self._attachment is Attachment.current:
            self._attachment.end_job(result and result.error_in_exec)
        self._voice.end_cell()
