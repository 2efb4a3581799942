"""How a monitor tells a person of findings and pauses: on standard error, unless a notebook takes over."""

from __future__ import annotations

from pathlib import Path

from .findings import Finding
from .stderr import say, warn
from .transport.sender import Sender


class Voice:
    def finding(self, finding: Finding, sender: Sender) -> None:
        say(str(finding))

    def pause(self, why: str, sender: Sender, token_file: Path | None) -> None:
        """`why` is as in "at step 3, for error[nan]"."""
        warn(f"paused {why}. To go on, press Continue at {sender.server.url_of(sender.page)}")
        say("or give that address to `stepscope debug`.")
        if token_file:
            say(f"Its token is in {token_file}.")

    def resumption(self, is_interrupted: bool) -> None:
        """A stop has ended, whether or not it was a pause."""

    def summary(self, text: str, job: str) -> None:
        """`job` is its id, if the person does not know it yet."""
        warn(text)
        if job:
            say(f"To see it again: stepscope show {job}")
