"""Fills the wheel: it builds the command through autotools, and adds the library and the notices.

manylinux.sh sets these variables:
    WHEEL_BUILD        a folder to build in, which is kept
    WHEEL_MACHINE      the processor, as uname names it
    WHEEL_LINK_FLAGS   for the last link alone
    WHEEL_POLICY       what the tag has in place of "linux"
"""

from __future__ import annotations

import os
import platform
import runpy
import shutil
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# Each with the package that has it on Debian and Ubuntu. configure names all else that is missing.
TOOLS = {"autoreconf": "autoconf", "automake": "automake", "make": "make", "pkg-config": "pkg-config"}
ARCHIVES = {  # in the order of the link
    "event_core": "libevent-dev",
    "nghttp2": "libnghttp2-dev",
    "protobuf-c": "libprotobuf-c-dev",
    "jansson": "libjansson-dev",
    "jpeg": "libjpeg*-turbo*-dev",
    "png16": "libpng-dev",
    "z": "zlib1g-dev",
    "pcre2-8": "libpcre2-dev",
    "yaml": "libyaml-dev",
    "edit": "libedit-dev",
    "tinfo": "libncurses-dev",
    "bsd": "libbsd-dev",
    "md": "libmd-dev",
}


def _call(folder: Path, *command: str) -> None:
    if subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL).returncode:
        sys.exit(f"stepscope could not be built: `{command[0]}` has failed, as it says above.")


def _check_tools(source: Path) -> None:
    needed = {**TOOLS, os.environ.get("CC", "cc").split()[0]: "gcc"}
    if (source / "configure").exists():
        del needed["autoreconf"], needed["automake"]
    if missing := {tool: package for tool, package in needed.items() if not shutil.which(tool)}:
        advice = f"On Debian or Ubuntu: apt install {' '.join(missing.values())}"
        sys.exit(f"stepscope cannot be built without: {', '.join(missing)}.\n{advice}")


def _configure(source: Path, build: Path, machine: str) -> None:
    """automake refuses a path with a space in it, so the sources are reached through a link."""
    _check_tools(source)
    build.mkdir(parents=True, exist_ok=True)
    (build / "source").unlink(missing_ok=True)
    (build / "source").symlink_to(source)
    if not (source / "configure").exists():
        _call(source, "autoreconf", "--install")
    host = [] if machine == platform.machine() else [f"--host={machine}-linux-gnu"]
    _call(build, "source/configure", "--quiet", f"PYTHON={sys.executable}", *host)


def _find_archives_notices() -> dict[str, Path]:
    """Debian's packages have an archive and a notice for each library. Empty on other systems."""
    found = {name: list(Path("/usr/share/doc").glob(f"{it}/copyright")) for name, it in ARCHIVES.items()}
    return {f"lib{name}": paths[0] for name, paths in found.items()} if all(found.values()) else {}


def _find_packages_notice(name: str) -> Path:
    return next(Path(file.locate()) for file in metadata.files(name) or () if file.name.startswith("LICENSE"))


def _make_command(build: Path, is_self_contained: bool) -> Path:
    variables = [f"PYTHON={sys.executable}", f"WHEEL_LINK_FLAGS={os.environ.get('WHEEL_LINK_FLAGS', '')}"]
    if is_self_contained:
        variables.append(f"WHEEL_LIBS={' '.join(f'-l:lib{name}.a' for name in ARCHIVES)} -ldl -pthread")
    else:
        print("The command will need this system's shared libraries wherever it runs.", file=sys.stderr)
    _call(
        build,
        "make",
        "--silent",
        f"--jobs={min(len(os.sched_getaffinity(0)), 8)}",
        "wheel-command",
        *variables,
    )
    return build / "packaging/wheel/stepscope"


class Hook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if sys.platform != "linux":
            sys.exit("stepscope runs on Linux alone.")
        self._scratch = tempfile.TemporaryDirectory()  # which lasts as long as we do
        source, scratch = Path(self.root), Path(self._scratch.name)
        machine = os.environ.get("WHEEL_MACHINE", platform.machine())
        is_built_in_place = (source / "config.status").exists()  # automake then allows no other folder
        build = Path(os.environ.get("WHEEL_BUILD", source if is_built_in_place else scratch / "build"))
        if not (build / "Makefile").exists():
            _configure(source, build, machine)
        notices = _find_archives_notices()
        command = _make_command(build, is_self_contained=bool(notices))

        bundle = runpy.run_path(str(source / "clients/python/bundle.py"))
        for name, content in bundle["files"](build.glob("clients/python/*.so")).items():
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).write_bytes(content)
        notices.update({name: _find_packages_notice(name) for name in bundle["PACKAGES"]})
        notices["README"] = source / "packaging/wheel/notices.txt"

        build_data.update(
            pure_python=False, tag=f"py3-none-{os.environ.get('WHEEL_POLICY', 'linux')}_{machine}"
        )
        build_data["force_include"][str(scratch / "stepscope")] = "stepscope"
        build_data["shared_scripts"][str(command)] = "stepscope"
        build_data["extra_metadata"].update(
            {str(path): f"notices/{name}.txt" for name, path in notices.items()}
        )
