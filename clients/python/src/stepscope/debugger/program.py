"""The paused program, as far as a person can reach it beyond its tensors. A framework adds what it can."""

from __future__ import annotations

from typing import Any

from . import frames, summaries
from .frames import Frame


class Program:
    """Each `step` is the one at which the job stands."""

    def frames(self, step: Any) -> list[Frame]:
        return frames.of_stack()

    def describe_frames(self, step: Any) -> list[dict[str, Any]]:
        return summaries.describe_frames(self.frames(step), lambda _: None)

    def has_fault(self) -> bool:
        """One that began on this rank."""
        return False

    def skip_obstacle(self, step: Any) -> str:
        """Why the step's update cannot be dropped; empty if it can."""
        return "this job makes its updates itself"

    def skip(self, step: Any) -> None:
        pass

    def is_sharded(self, step: Any) -> bool:
        return False

    def save(self, step: Any, path: str) -> str:
        """Returns what it has written. Raises ValueError or OSError if it has not."""
        raise ValueError("only a PyTorch job's weights can be saved")
