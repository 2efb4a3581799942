"""Checks what each file includes or imports, and what it calls its functions. See docs/architecture.md."""

import ast
import graphlib
import re
import sys
from pathlib import Path

MAY_INCLUDE = {
    "base": set(),
    "proto": {"base"},
    "reactor": {"base", "event2", "nghttp2"},
    "streams": {"proto", "base"},
    "handlers/rpc": {"handlers/app.h", "reactor", "streams", "proto", "base"},
    "handlers/api": {"handlers/app.h", "reactor", "streams", "proto", "base"},
    "handlers/mindinsight": {"handlers/app.h", "handlers/api", "reactor", "streams", "proto", "base"},
    "handlers": {"reactor"},
    "server": {"handlers", "reactor", "streams", "proto", "base"},
    "clients/terminal/run": {"clients", "streams/jobs", "reactor", "proto", "base"},  # it outlives a server
    "clients": {"streams/jobs/history.h", "reactor", "proto", "base"},
}
GUARDED = {*MAY_INCLUDE, "event2", "nghttp2", "test", ".."}
FUNCTION = re.compile(r"^(?!typedef)([A-Za-z][^;={}()#]*?)\b(\w+)\([^;{}]*\)\n\{", re.M)
FAMILIAR_NAMES = {"main", "xmalloc", "xcalloc", "xrealloc", "xstrdup", "xformat", "PyInit__speedups"}

PACKAGE = Path("clients/python/src/stepscope")
FRAMEWORK = {"torch", "pytorch", "jax"}
MAY_NOT_IMPORT = {
    "": {"grpc", "google"},  # their threads and fork handlers would be the job's too
    "graph": {*FRAMEWORK, "detectors", "debugger", "transport", "monitor"},
    "detectors": {*FRAMEWORK, "debugger", "transport", "monitor"},
    "debugger": {*FRAMEWORK, "detectors", "monitor"},
    "progress": {*FRAMEWORK, "detectors", "debugger", "graph", "transport", "monitor"},
    "history": {*FRAMEWORK, "detectors", "debugger", "graph", "transport", "monitor"},
    "transport": {*FRAMEWORK, "detectors", "debugger", "graph", "monitor"},
    "loops": {*FRAMEWORK, "detectors", "transport"},
    "jax": {"torch", "pytorch", "detectors", "transport"},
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


def includes_of(path):
    return re.findall(r'^#\s*include\s*["<]([^">]+/[^">]+)', path.read_text(), re.M)


def include_violations(path):
    folder = next(each for each in MAY_INCLUDE if path.is_relative_to(each))
    for included in map(Path, includes_of(path)):
        if included.parts[0] in GUARDED and not any(
            map(included.is_relative_to, {folder, *MAY_INCLUDE[folder]})
        ):
            yield f"{path}: {folder}/ may not include {included}"


def begins_like(name, path):
    """With the file's name, in the singular or plural, perhaps after its folder's."""
    folder, stem = (each.removesuffix("s") for each in (path.parent.name, path.stem))
    return re.match(rf"({folder}s?_)?{stem}s?(_|$)", name)


def name_violations(path):
    """A shared function is named for the file that defines it, or for a header that declares it."""
    for head, name in FUNCTION.findall(path.read_text()):
        is_private = "static" in head or "LANES_" in head or "__attribute__" in head
        if name in FAMILIAR_NAMES or begins_like(name, path) or (is_private and path.suffix == ".c"):
            continue
        headers = (each for each in path.parent.glob("*.h") if begins_like(name, each))
        if path.suffix == ".h" or not any(re.search(rf"\b{name}\b", each.read_text()) for each in headers):
            yield f"{path}: the name {name} should begin with {path.stem}_"


def circle_violations(root, unit_of):
    needs = {}
    for path in Path(root).rglob("*.[ch]"):
        inside = (unit_of(each) for each in map(Path, includes_of(path)) if each.is_relative_to(root))
        needs.setdefault(unit_of(path), set()).update(set(inside) - {unit_of(path)})
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        yield f"{root}/ has a circle: {' -> '.join(error.args[1])}"


def unbuilt_unit_tests():
    """A unit test enrols itself, so nothing else notices one that the build leaves out."""
    built = " ".join(path.read_text() for path in Path("test/unit").rglob("local.mk")).split()
    for path in Path("test/unit").rglob("*_test.c"):
        if str(path) not in built:
            yield f"{path}: no local.mk builds it"


def violations(paths):
    for path in paths:
        if path.suffix == ".py":
            yield from import_violations(path)
        elif any(map(path.is_relative_to, MAY_INCLUDE)):
            yield from include_violations(path)
            yield from name_violations(path)
    yield from unbuilt_unit_tests()
    yield from circle_violations("streams", lambda path: path.parts[1])
    yield from circle_violations("streams/debugger", lambda path: path.stem)


if __name__ == "__main__":
    sys.exit("\n".join(violations(map(Path, sys.argv[1:]))) or 0)
