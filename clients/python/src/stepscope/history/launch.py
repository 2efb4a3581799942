"""The ranks of one launch take the name and the id of whichever came first, on whatever machine."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable
from typing import NamedTuple

from .folder import Place, make_id


class Launch(NamedTuple):
    number: int
    name: str
    job: str  # its id in the history


def agree_on(name: str, place: Place, agree: Callable[[str], str]) -> Launch | None:
    """Anyone who can reach the job's store can write there, so the answer is checked."""
    own = Launch(int.from_bytes(os.urandom(7), "little") + 1, name, place.job or make_id())
    try:
        agreed = Launch(*json.loads(agree(json.dumps(own))))
        is_fit = 0 < agreed.number < 2**63 and 0 < len(agreed.name.encode()) < 256 and "\0" not in agreed.name
        return agreed if is_fit and re.fullmatch(r"\d{8}-\d{6}-[0-9a-f]{6}", agreed.job, re.ASCII) else None
    except (ValueError, TypeError, AttributeError):
        return None
