"""`stepscope run` brings its library to a Python that has none. Its jobs have a stand-in for PyTorch."""

import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import numpy as np
import pytest

from harness.runs import process_group, run
from harness.server import STEPSCOPE

PYTHON = sys.executable
JOB = "import stepscope; stepscope.Job().step(1.0); print(stepscope.__file__)"
WATCHED = {"steps": 1, "complete": True}


@pytest.fixture(autouse=True)
def _bare_environment(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def empty_python(tmp_path):
    venv.create(tmp_path / "empty", symlinks=True)
    (tmp_path / "torch.py").write_text("__version__ = '2.5.1'")
    return tmp_path / "empty/bin/python"


def test_the_jobs_own_packages_are_left_alone_but_for_another_stepscope(tmp_path, monkeypatch):
    names = ("h2", "hpack", "hyperframe", "tomli")
    (packages := tmp_path / "packages").mkdir()
    for name in (*names, "sitecustomize"):
        (packages / f"{name}.py").write_text("print('my', __name__)")
    (packages / "stepscope.py").write_text("raise SystemExit('an old version')")
    monkeypatch.setenv("PYTHONPATH", str(packages))
    job = "import stepscope, sys; stepscope.Job().step(1.0); print('trained'); import " + ", ".join(names)
    done = run(tmp_path, [], PYTHON, "-c", job)
    assert done.out.splitlines() == ["my sitecustomize", "trained", *(f"my {name}" for name in names)]
    assert done.report["watched"] == WATCHED and "server" not in done.err


def test_nothing_else_can_be_imported(tmp_path, empty_python):
    job = "import json, pkgutil; print(json.dumps([each.name for each in pkgutil.iter_modules()]))"
    alone = json.loads(subprocess.check_output([empty_python, "-c", job], cwd=tmp_path))
    assert set(json.loads(run(tmp_path, [], empty_python, "-c", job).out)) == {*alone, "sitecustomize"}


@pytest.mark.parametrize("options", [[], ["-B"]])
def test_it_is_compiled_once_and_mended_if_files_are_lost(tmp_path, options):
    package = Path(run(tmp_path, [], PYTHON, *options, "-c", JOB).out.strip()).parent
    assert package.is_relative_to(tmp_path / "cache")
    count = "import sys; sys.addaudithook(lambda what, it: what == 'compile' and print('compiled', it[1])); "
    assert f"compiled {package}" not in run(tmp_path, [], PYTHON, *options, "-c", count + JOB).out
    (package / "job.py").write_text("")
    shutil.rmtree(package / "transport")
    assert run(tmp_path, [], PYTHON, *options, "-c", JOB).report["watched"] == WATCHED


@pytest.mark.parametrize("trouble", ["a file", "open to all"])
def test_a_cache_of_no_use_is_passed_over(tmp_path, monkeypatch, trouble):
    (folder := tmp_path / "cache/stepscope").parent.mkdir()
    if trouble == "a file":
        folder.touch()
    else:
        folder.mkdir()
        folder.chmod(0o777)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    done = run(tmp_path, [], PYTHON, "-c", JOB)
    assert done.out.startswith(f"{tmp_path}/stepscope-cache-{os.geteuid()}/")
    assert done.report["watched"] == WATCHED


def test_a_missing_numpy_is_named(tmp_path, empty_python):
    done = run(tmp_path, [], empty_python, "-c", "import torch; print('trained')")
    reason = f"NumPy is not installed in {empty_python}"
    assert (done.status, done.out, done.report["watched"]["reason"]) == (0, "trained\n", reason)
    assert done.err.startswith(f"stepscope: {reason}, so this job is not watched.")


def test_the_numpy_beside_the_command_stands_in(tmp_path, empty_python):
    venv.create(tool := tmp_path / "tool", symlinks=True)
    shutil.copy(STEPSCOPE, tool / "bin")
    next(tool.glob("lib/*/site-packages")).joinpath("numpy").symlink_to(Path(np.__file__).parent)
    command = [tool / "bin/stepscope", "run", "--server", "private", "--", empty_python, "-c"]
    with process_group([*command, f"import torch; {JOB}"], tmp_path) as process:
        assert "watched 1 step" in process.stderr.read()


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ([PYTHON, "-I", "job.py"], "`python -I` cannot"),
        ([PYTHON, "-W", "error", "-uE", "-m", "job"], "`python -E` cannot"),
        (["env", "A=1", PYTHON, "-Xutf8", "-S", "job.py"], "`python -S` cannot"),
        (["sh", "-c", f"{PYTHON} job.py && {PYTHON} -I job.py"], "`python -I` cannot"),
        (["script"], "`python -E` in the first line of script cannot"),
        ([PYTHON, "job.py", "-E", "10"], None),
        ([PYTHON, "-mjob", "-I"], None),
        ([PYTHON, "-Wignore::ImportWarning", "job.py", "--language", "python", "-E"], None),
    ],
)
def test_a_python_that_skips_the_hook_is_told_so_at_the_start(tmp_path, monkeypatch, command, words):
    (tmp_path / "job.py").write_text(job := "import sys; print('begun', file=sys.stderr)")
    (tmp_path / "script").write_text(f"#!{PYTHON} -E\n{job}")
    (tmp_path / "script").chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    done = run(tmp_path, [], *command)
    before, begun, _ = done.err.partition("begun")
    assert (done.status, begun) == (0, "begun")
    assert words in before if words else before == ""
