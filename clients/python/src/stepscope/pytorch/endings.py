"""Tells what kind of failure an exception is that ends the process."""

from __future__ import annotations

from typing import NamedTuple

from ..monitor import Monitor
from ..progress import faults
from ..progress.workload import count_oom_kills
from ..readings import DeviceFailure, Disconnection, Exhaustion, Failure, WorkerDeath
from . import devices
from .explain.probe import StepProbe
from .observe.call_logger import Raised


class Fatal(NamedTuple):
    raised: Raised
    worker_signal: str  # that ended a loader's worker, if one did
    is_disconnection: bool  # from another rank

    @property
    def text(self) -> str:
        return f"{self.raised.name}: {self.raised.text}"

    @property
    def would_recur(self) -> bool:
        """In a replay."""
        return not (devices.is_full(self.text) or self.worker_signal or self.is_disconnection)

    def describe(self, number: int, probe: StepProbe, monitor: Monitor, oom_kills: int) -> object:
        """As a reading. `oom_kills` is their count when the loader's workers started."""
        raised, signal = self.raised, self.worker_signal
        about = (number, raised.name, raised.text, raised.stack)
        if devices.is_broken(self.text):
            return DeviceFailure(*about)
        if signal:
            is_oom = signal == "SIGKILL" and count_oom_kills() > oom_kills
            stack = faults.worker_stack(monitor.settings.mailbox) if signal != "SIGKILL" else ()
            return WorkerDeath(number, signal, is_oom, stack, raised.stack)
        if self.is_disconnection:
            return Disconnection(*about, monitor.sender.await_departure())
        if devices.is_full(self.text):
            return Exhaustion(*about, probe.holdings())
        return Failure(*about, probe, raised.is_in_call)
