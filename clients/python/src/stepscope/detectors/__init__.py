"""A file for each kind of finding. Readings go in and findings come out, with no framework in sight.

Every subclass of Detector in this folder is found and run, so a new kind needs only its file.
"""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar

from ..finding_log import FindingLog


class Detector:
    """Its docstring is its entry in `stepscope explain`: what it finds and why, an example, and the fix.

    A method `on_update` is given each reading of the class `Update`, and likewise for all of readings.py.
    """

    kinds: ClassVar[tuple[str, ...]]
    is_symptom: ClassVar[bool] = False  # often of what another finds, which is then told first

    def __init__(self, log: FindingLog) -> None:
        self.log = log


@cache
def classes() -> list[type[Detector]]:
    modules = [importlib.import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__)]
    found = [it for module in modules for it in Detector.__subclasses__() if it.__module__ == module.__name__]
    return sorted(found, key=lambda detector: detector.is_symptom)


def kinds() -> list[str]:
    return list(dict.fromkeys(kind for detector in classes() for kind in detector.kinds))


class Panel:
    """One of each detector that is not switched off."""

    def __init__(self, log: FindingLog) -> None:
        self._detectors = [each(log) for each in classes() if not all(map(log.policy.is_off, each.kinds))]
        self._methods: dict[type, list[Callable[[Any], None]]] = {}

    def tell(self, reading: object) -> None:
        methods = self._methods.get(kind := type(reading))
        if methods is None:
            name = f"on_{kind.__name__.lower()}"
            methods = self._methods[kind] = [getattr(it, name) for it in self._detectors if hasattr(it, name)]
        for method in methods:
            method(reading)
