"""Our one way of speaking inside the job."""

import contextlib
import re
import sys


def say(text: str) -> None:
    """Not the warnings module, whose filters could make this an error in the job."""
    plain = re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)
    with contextlib.suppress(Exception):  # the job may have closed or replaced the stream
        sys.stderr.write(f"{plain}\n")
        sys.stderr.flush()


def warn(text: str) -> None:
    say(f"stepscope: {text}")
