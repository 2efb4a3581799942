"""A file for each kind of finding. Readings go in and findings come out, with no framework in sight.

Every subclass of Detector in this folder is found and run, so a new kind needs only its file.
"""

from __future__ import annotations

import importlib
import pkgutil
from functools import cache
from typing import ClassVar

from ..finding_log import FindingLog
from ..readings import Backward, Failure, Skip, Update


class Detector:
    """Its docstring says what it finds, what it lets pass, and the fix."""

    kinds: ClassVar[tuple[str, ...]]
    is_symptom: ClassVar[bool] = False  # often of what another finds, which is then told first

    def __init__(self, log: FindingLog) -> None:
        self.log = log

    def on_backward(self, backward: Backward) -> None: ...

    def on_update(self, update: Update) -> None: ...

    def after_update(self, update: Update) -> None: ...

    def on_skip(self, skip: Skip) -> None: ...

    def on_failure(self, failure: Failure) -> None: ...

    def on_end(self) -> None: ...


@cache
def classes() -> list[type[Detector]]:
    modules = [importlib.import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__)]
    found = [it for module in modules for it in Detector.__subclasses__() if it.__module__ == module.__name__]
    return sorted(found, key=lambda detector: detector.is_symptom)


def kinds() -> list[str]:
    return [kind for detector in classes() for kind in detector.kinds]
