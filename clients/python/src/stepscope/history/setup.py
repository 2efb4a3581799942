"""How a job was set up: what is needed to say what changed between two of them."""

from __future__ import annotations

import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

_LIBRARIES = (
    *("torch", "torchvision", "numpy", "jax", "flax", "transformers", "accelerate", "peft", "trl"),
    *("diffusers", "timm", "lightning", "pytorch_lightning", "deepspeed", "triton", "flash_attn"),
)
# Nothing else is taken from the environment, which is where secrets are kept.
_VARIABLES = (
    *("CUDA_VISIBLE_DEVICES", "CUBLAS_WORKSPACE_CONFIG", "PYTORCH_CUDA_ALLOC_CONF"),
    *("OMP_NUM_THREADS", "PYTHONHASHSEED", "SLURM_JOB_ID"),
)
_GIT_SECONDS = 2


@cache
def _secrets() -> list[re.Pattern[str]]:
    lines = Path(__file__).with_name("secrets.txt").read_text("utf-8").splitlines()
    return [re.compile(line, re.IGNORECASE | re.ASCII) for line in lines if line and not line.startswith("#")]


def mask(words: Sequence[str]) -> list[str]:
    text = "".join(f"\0{word}" for word in words)
    for pattern in _secrets():
        text = pattern.sub(r"\1***", text)
    return text.split("\0")[1:]


def _find_commit() -> str | None:
    git = shutil.which("git")  # subprocess's own search would make the job's warnings show again
    if git is None:
        return None
    try:
        asked = [git, "rev-parse", "--verify", "--quiet", "HEAD"]
        done = subprocess.run(asked, stdin=subprocess.DEVNULL, capture_output=True, timeout=_GIT_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return done.stdout.decode().strip() or None


def describe_command() -> dict[str, Any]:
    """Of a process that has no `stepscope run` to do it."""
    words = getattr(sys, "orig_argv", [sys.executable, *sys.argv])  # Python 3.9 has no orig_argv
    return {"command": mask(words), "folder": os.path.realpath("/proc/self/cwd"), "commit": _find_commit()}


def describe_process() -> dict[str, Any]:
    loaded = {name: getattr(sys.modules.get(name), "__dict__", {}).get("__version__") for name in _LIBRARIES}
    versions = {name: str(version) for name, version in loaded.items() if version}
    return {
        "host": os.uname().nodename,
        "pid": os.getpid(),
        "library": os.path.dirname(os.__file__),  # Python's own, whose lines a crash is not blamed on
        "versions": {"python": platform.python_version(), **versions},
        "environment": {name: os.environ[name] for name in _VARIABLES if name in os.environ},
    }


def name_group() -> str:
    """The same for the ranks of one process group, and another after a launcher has restarted them."""
    known = ("TORCHELASTIC_RUN_ID", "TORCHELASTIC_RESTART_COUNT", "MASTER_PORT")
    return "/".join(os.environ.get(name, "") for name in known)
