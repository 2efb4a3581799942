"""The kernels written for one instruction set give what their plain twins give."""

import platform
import subprocess
from pathlib import Path

import pytest

from harness.server import ROOT

SOURCES = [
    "test/cross/twins.c",
    "base/span.c",
    "proto/datatype.c",
    "streams/tensor/kernels_scalar.c",
    "streams/tensor/kernels_vector.c",
    "streams/tensor/stats.c",
]
FLAGS = ["-std=c11", "-D_GNU_SOURCE", "-I.", "-O2", "-ffp-contract=off", "-Wall", "-Wextra", "-Werror"]

pytestmark = pytest.mark.client  # no server is involved, so the sanitizers would add nothing


def run_twins(folder, compiler, *emulator):
    program = folder / "twins"
    command = [compiler, *FLAGS, "-Wno-missing-field-initializers", "-static", *SOURCES, "-lm", "-o", program]
    subprocess.run(command, cwd=ROOT, check=True)
    return subprocess.check_output([*emulator, program], text=True).split()


def test_arm_kernels_match_their_twins(tmp_path):
    assert "NEON" in run_twins(tmp_path, "aarch64-linux-gnu-gcc", "qemu-aarch64")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86 processor")
def test_x86_kernels_match_their_twins(tmp_path):
    has_avx2 = {"avx2", "f16c"} <= set(Path("/proc/cpuinfo").read_text().split())
    assert ("AVX2" in run_twins(tmp_path, "gcc")) == has_avx2
    # A processor from before AVX2 must be noticed, and meet none of its instructions.
    assert "none" in subprocess.check_output(["qemu-x86_64", "-cpu", "qemu64", tmp_path / "twins"], text=True)
