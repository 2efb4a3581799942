"""Checks that each file includes or imports only what its folder may. See docs/architecture.md."""

import ast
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

PACKAGE = Path("clients/python/src/stepscope")
FRAMEWORK = {"torch", "pytorch"}
MAY_NOT_IMPORT = {
    "": {"grpc", "google"},  # their threads and fork handlers would be the job's too
    "graph": {*FRAMEWORK, "detectors", "debugger", "transport", "monitor"},
    "detectors": {*FRAMEWORK, "debugger", "transport", "monitor"},
    "debugger": {*FRAMEWORK, "detectors", "monitor"},
    "transport": {*FRAMEWORK, "detectors", "debugger", "graph", "monitor"},
    "pytorch/observe": {"detectors", "explain", "debugger", "transport", "monitor", "findings"},
    "pytorch/explain": {"detectors", "transport"},
}


def import_violations(path):
    rules = [banned for folder, banned in MAY_NOT_IMPORT.items() if path.is_relative_to(PACKAGE / folder)]
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            module = getattr(node, "module", None)
            names = {
                name.partition(".")[0]
                for name in ([module] if module else [each.name for each in node.names])
            }
            for name in names & set().union(*rules):
                yield f"{path}:{node.lineno}: {path.parent.name}/ may not import {name}"


def include_violations(path):
    folder = path.parts[0]
    if folder not in MAY_INCLUDE:
        return
    for number, line in enumerate(path.read_text().splitlines(), 1):
        found = re.match(r'#\s*include\s*["<]([^/">]+)/', line)
        if found and found[1] in (GUARDED | {".."}) - MAY_INCLUDE[folder] - {folder}:
            yield f"{path}:{number}: {folder}/ may not include {found[1]}/"


if __name__ == "__main__":
    checks = {".c": include_violations, ".h": include_violations, ".py": import_violations}
    sys.exit("\n".join(line for path in map(Path, sys.argv[1:]) for line in checks[path.suffix](path)) or 0)
