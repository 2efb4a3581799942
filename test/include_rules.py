"""Checks that each C file includes only what its folder may. See docs/architecture.md."""

import re
import sys
from pathlib import Path

MAY_INCLUDE = {
    "base": set(),
    "proto": {"base"},
    "reactor": {"base", "event2", "nghttp2"},
    "streams": {"proto", "base"},
    "handlers": {"reactor", "streams", "proto", "base"},
    "clients": {"reactor", "proto", "base"},
}
GUARDED = {*MAY_INCLUDE, "event2", "nghttp2", "test"}


def violations(path):
    folder = path.parts[0]
    if folder not in MAY_INCLUDE:
        return
    for number, line in enumerate(path.read_text().splitlines(), 1):
        found = re.match(r'#\s*include\s*["<]([^/">]+)/', line)
        if found and found[1] in (GUARDED | {".."}) - MAY_INCLUDE[folder] - {folder}:
            yield f"{path}:{number}: {folder}/ may not include {found[1]}/"


if __name__ == "__main__":
    sys.exit("\n".join(line for name in sys.argv[1:] for line in violations(Path(name))) or 0)
