"""The wheel, as someone gets it who has no root, no checkout and none of the libraries inside it."""

import os
import platform
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from harness.server import ROOT
from harness.terminal import PROMPT, UP, Terminal

pytestmark = pytest.mark.client

MACHINE = platform.machine()
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "stepscope")
LIBRARIES = (
    "event_core",
    "nghttp2",
    "protobuf-c",
    "jansson",
    "jpeg",
    "png16",
    "pcre2",
    "yaml",
    "edit",
    "bsd",
)
FETCH = "import sys, urllib.request; print(urllib.request.urlopen(sys.argv[1]).read().decode())"
ALONE = """
import pathlib, urllib.request, stepscope
with stepscope.Job() as job:
    job.step(1.0)
    (banner,) = pathlib.Path("/tmp").glob("stepscope-*/banner")
    print(urllib.request.urlopen(banner.read_text().split()[1]).read().decode())
"""


def sandbox(home):
    """It has a network of its own, with the default ports free. Python itself needs zlib, so that stays."""
    command = ["bwrap", "--unshare-user", "--uid", "1000", "--unshare-net", "--die-with-parent", "--clearenv"]
    command += ["--dev", "/dev", "--bind", "/proc", "/proc", "--tmpfs", "/tmp", "--bind", home, home]
    for folder in ("/usr", "/etc", "/bin", "/lib", "/lib64", sys.base_prefix, sys.prefix):
        command += ["--ro-bind-try", folder, folder]
    for name in LIBRARIES:
        for folder in ("/lib", "/usr/lib"):
            for library in Path(folder).glob(f"*/lib{name}*.so.*"):
                command += [] if library.is_symlink() else ["--ro-bind", "/dev/null", library]
    variables = {"HOME": home, "TERM": "xterm", "PATH": f"{home}/tool/bin:{sys.prefix}/bin:/usr/bin:/bin"}
    return [*command, *(word for pair in variables.items() for word in ("--setenv", *pair))]


def test_it_runs_the_readmes_example_and_serves_the_page(tmp_path):
    if not shutil.which("micromamba") or os.confstr("CS_GNU_LIBC_VERSION") != "glibc 2.36":
        pytest.skip("the wheel is built on Debian 12, with micromamba")
    subprocess.run([ROOT / "packaging/wheel/manylinux.sh", MACHINE, tmp_path], check=True)  # with auditwheel
    (wheel,) = tmp_path.glob(f"stepscope-*-py3-none-manylinux_2_28_{MACHINE}.whl")
    with zipfile.ZipFile(wheel) as archive:
        notices = {Path(name).stem: archive.read(name) for name in archive.namelist() if "/notices/" in name}
    for name in (
        *(f"lib{name}" for name in (*LIBRARIES, "z", "tinfo")),
        "h2",
        "hpack",
        "hyperframe",
        "tomli",
    ):
        assert any(stem.startswith(name) and b"Copyright" in text for stem, text in notices.items()), name

    def shell(script, *arguments):
        command = [
            *sandbox(tmp_path),
            "--unshare-pid",
            "--proc",
            "/proc",
            "sh",
            "-ec",
            script,
            "sh",
            *arguments,
        ]
        return subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True).stdout

    shell('python -m venv --without-pip tool; pip --python tool/bin/python install --no-deps "$1"', wheel)
    (tmp_path / "tool/bin/python").rename(
        tmp_path / "tool/bin/its-python"
    )  # as under pipx, it is not the job's
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    command, *shown = re.search(
        r"^\$ (stepscope run.*?)\n```", (ROOT / "README.md").read_text(), re.M | re.S
    )[1].split("\n")
    with Terminal([*sandbox(tmp_path), *command.split()], tmp_path) as terminal:
        said = terminal.expect(PROMPT)
        assert [line for line in shown if line not in said] == []
        terminal.type("help\n")
        terminal.expect(PROMPT)
        terminal.type(UP)  # which takes libedit, and the system's description of the terminal
        terminal.expect("help")
        terminal.type("\x15kill\n")
        assert terminal.finish() == 3 and "dumb" not in terminal.text

    page = 'stepscope start >&2; python -c "$1" http://127.0.0.1:8080/; stepscope stop'
    assert "<html" in shell(page, FETCH)

    # With the library beside it, and not on the PATH, the command is found for a private server.
    alone = 'PATH=/usr/bin:/bin PYTHONPATH="$(echo tool/lib/*/site-packages)" "$1" -c "$2"'
    assert "<html" in shell(alone, sys.executable, ALONE)

    glibc = CACHE / f"glibc-2.28-{MACHINE}/{MACHINE}-conda-linux-gnu/sysroot/lib64"
    oldest = [
        glibc / "ld-2.28.so",
        "--inhibit-cache",
        "--library-path",
        glibc,
        tmp_path / "tool/bin/stepscope",
    ]
    assert "Fix:" in subprocess.check_output([*oldest, "explain", "nan"], text=True)


def test_configure_names_all_that_is_missing(tmp_path):
    environment = {**os.environ, "PKG_CONFIG_LIBDIR": str(tmp_path), "PKG_CONFIG_PATH": ""}
    done = subprocess.run([ROOT / "configure"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert re.search(r"without: libevent_core >= 2.1, .*yaml-0.1.\n.* apt install libevent-dev ", done.stderr)
