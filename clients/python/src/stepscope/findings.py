"""A finding is an explained fault."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from .graph import Frame, source_line


@dataclass
class Finding:
    kind: str  # nan, inf, zero_gradient, exploding, unchanged_weight, exception or watchpoint
    step: int  # where the trouble began, from 1
    name: str  # of the operator or parameter at fault
    headline: str
    detail: str = ""
    source: Frame | None = None
    secondhand: bool = False  # it came from another rank

    @property
    def message(self) -> str:
        quote = f", at `{self.code}`" if self.code else ""
        return f"{self.headline}{quote}. {self.detail}".rstrip()

    @property
    def file(self) -> str:
        """Relative to the working folder if it is inside it."""
        path = self.source[0] if self.source else ""
        try:
            return path.removeprefix(os.path.join(os.getcwd(), ""))
        except OSError:
            return path

    @property
    def line(self) -> int:
        return self.source[1] if self.source else 0

    @property
    def code(self) -> str:
        return source_line(self.source) if self.source else ""

    def fields(self) -> dict[str, str | int]:
        """Those of Finding in proto/stepscope.proto, in order."""
        names = "kind step name file line message headline code detail secondhand"
        return {name: getattr(self, name) for name in names.split()}

    def __str__(self) -> str:
        place = f", {self.file}:{self.line}" if self.source else ""
        lines = [f"Step {self.step}: {self.headline}{place}", self.code and f"    {self.code}", self.detail]
        return "\n".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line) for line in lines if line)


def listing(names: Sequence[str], most: int = 4) -> str:
    """Names as a phrase: "a", "a and b", or "a, b, c, d and 7 more"."""
    if len(names) > most:
        return f"{', '.join(names[:most])} and {len(names) - most} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
