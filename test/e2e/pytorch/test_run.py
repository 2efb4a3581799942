"""Unedited scripts under `stepscope run`: what is printed and reported, and the exit status."""

import os
import sys
from pathlib import Path

import pytest

from harness.runs import python, run
from training import lives, nonfinite, stalled
from training.silent import label_shift

pytestmark = pytest.mark.client


def test_unattended_a_nan_is_reported_and_the_job_goes_on(tmp_path):
    job = nonfinite.division_in_place
    done = run(tmp_path, [], *python(job))
    assert (done.status, done.out, done.brief) == (3, "the end\n", [("error", "nan", 3)])
    (finding,) = done.findings
    assert (finding["line"], finding["ranks"], finding["count"]) == (job.truth.line, [0], 10)
    assert finding["advice"] and finding["evidence"]["loss"] == "NaN"
    assert done.report["watched"] == {"steps": 12, "complete": True}
    assert done.err.startswith("error[nan]: NaN first appears in div, ")


def test_on_hit_exit_ends_it_before_the_update(tmp_path, monkeypatch):
    """A second copy of the hook on the path attaches nothing more."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[3] / "clients/python"), prepend=os.pathsep)
    done = run(tmp_path, ["--on-hit", "exit"], *python(nonfinite.division_in_place))
    assert (done.status, done.out, done.brief) == (3, "", [("error", "nan", 3)])
    assert "Stopped at step 3, before the weights were updated." in done.err


def test_exception_keeps_its_traceback_and_status(tmp_path):
    job = stalled.input_of_another_width
    done = run(tmp_path, [], *python(job))
    assert (done.status, done.brief) == (1, [("error", "exception", 4)])
    assert "Traceback (most recent call last)" in done.err
    assert done.findings[0]["line"] == job.truth.line


def test_a_note_is_only_counted(tmp_path):
    done = run(
        tmp_path, ["--fail-on", "warning", "--on-hit", "exit"], *python(stalled.layer_that_forward_forgets)
    )
    assert (done.status, done.out, done.brief) == (0, "the end\n", [("note", "unchanged_weight", 1)])
    assert "1 note" in done.err and "spare.weight" not in done.err


def test_one_bad_trial_among_four_forked_ones(tmp_path):
    done = run(tmp_path, [], *python(lives.forked_trials))
    assert (done.status, done.brief) == (3, [("error", "nan", 3)])
    assert done.report["watched"]["complete"]


def test_a_nan_after_an_earlier_attempt_raised(tmp_path):
    first, second = python(stalled.input_of_another_width)[2], python(nonfinite.division_in_place)[2]
    done = run(tmp_path, [], "sh", "-c", '"$0" -c "$1" || "$0" -c "$2"', sys.executable, first, second)
    assert done.status == 3
    assert sorted(each["kind"] for each in done.findings) == ["exception", "nan"]


def test_loader_workers_that_use_grpc(tmp_path):
    done = run(tmp_path, [], *python(lives.workers_that_use_grpc))
    assert (done.status, done.out, done.findings) == (0, "the end\n", [])


def test_a_wrong_settings_file_is_refused_before_the_job_begins(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.stepscope]\nlevels = { explodin = "off" }\n')
    done = run(tmp_path, [], *python(nonfinite.division_in_place))
    assert (done.status, done.out) == (2, "")
    assert "pyproject.toml: there is no kind 'explodin'; the nearest is 'exploding'" in done.err


def test_the_report_says_what_could_not_be_checked(tmp_path):
    done = run(tmp_path, [], *python(label_shift.in_a_checkpointed_model))
    reason = "the model recomputes or offloads its activations"
    assert (done.status, done.brief) == (0, [("warning", "label_shift", 2)])
    assert done.report["watched"]["unchecked"]["future_leak"] == reason
    assert f"future_leak was not checked, since {reason}." in done.err
