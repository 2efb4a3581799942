"""Each processor's CRC instruction gives what the table gives."""

import platform
import subprocess

import pytest

from harness.server import ROOT

pytestmark = pytest.mark.client


@pytest.mark.parametrize(
    ("compiler", "emulator", "kernel"),
    [
        ("aarch64-linux-gnu-gcc", ["qemu-aarch64"], "instruction"),
        ("x86_64-linux-gnu-gcc", ["qemu-x86_64", "-cpu", "Nehalem"], "instruction"),
        ("x86_64-linux-gnu-gcc", ["qemu-x86_64", "-cpu", "qemu64"], "table"),
    ],
)
def test_the_instruction_matches_the_table(tmp_path, compiler, emulator, kernel):
    if compiler.startswith("x86_64") and platform.machine() != "x86_64":
        pytest.skip("needs a compiler for x86")
    flags = ["-std=c11", "-D_GNU_SOURCE", "-I.", "-O2", "-Wall", "-Wextra", "-Werror", "-static"]
    sources = ["test/cross/checksums.c", "proto/crc32c.c"]
    subprocess.run([compiler, *flags, *sources, "-o", tmp_path / "checksums"], cwd=ROOT, check=True)
    assert subprocess.check_output([*emulator, tmp_path / "checksums"], text=True).strip() == kernel
