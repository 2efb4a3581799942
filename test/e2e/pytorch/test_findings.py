"""Each kind of fault is named with its step and line, and a healthy job is neither accused nor changed."""

import contextlib
import re

import pytest
import torch

import stepscope
from training import healthy, nonfinite, practice, stalled
from training.parts import jobs_of

pytestmark = pytest.mark.client


@pytest.mark.parametrize("job", [*jobs_of(nonfinite), *jobs_of(stalled)], ids=lambda job: job.__name__)
def test_first_finding(job, seeded, nowhere, capsys):
    truth, raises = job.truth, job.truth.raises
    with pytest.raises(Exception) if raises else contextlib.nullcontext():  # noqa: SIM117
        with stepscope.attach(address=nowhere) as attachment:
            seeded(job)
    first = min(attachment.findings, key=lambda finding: (finding.level == "note", finding.step))
    assert (first.kind, first.level, first.step) == (truth.kind, truth.level, truth.step), str(first)
    assert first.line == (truth.line or first.line) > 0, str(first)
    assert [word for word in truth.words if word not in f"{first.name} {first.message}"] == [], first
    assert "run again" not in first.message.lower(), "the replay was not exact"
    warnings = capsys.readouterr().err
    assert (first.headline in warnings) == (truth.level != "note")
    assert "error of its own" not in warnings
    assert raises or "cannot trace" not in warnings


@pytest.mark.parametrize("replayed", [False, True], ids=["watched", "replayed"])
@pytest.mark.parametrize("job", [*jobs_of(healthy), *jobs_of(practice)], ids=lambda job: job.__name__)
def test_healthy_job_is_left_alone(job, replayed, seeded, nowhere, tmp_path, capsys):
    plain = seeded(job)
    dump = {"dump": tmp_path, "dump_steps": "1-3"} if replayed else {}
    with stepscope.attach(address=nowhere, **dump) as attachment:
        watched = seeded(job)
    assert [str(finding) for finding in attachment.findings if finding.level != "note"] == []
    assert len(plain) == len(watched) > 0
    assert all(torch.equal(*pair) for pair in zip(plain, watched))
    assert re.findall(r"stepscope: \w+ \w+", capsys.readouterr().err) == ["stepscope: cannot reach"]
    assert bool(list(tmp_path.glob("rank_0/torch/0/2/*.npy"))) == replayed


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        (
            practice.last_layer_frozen_by_dropping_its_gradient,
            "its gradient is gone by the time of Adam.step()",
        ),
        (practice.weight_reset_after_each_update, "Adam.step() changes it, and something then puts it back"),
        (practice.spare_layer_in_a_model_that_also_makes_its_own_targets, "no gradient arrives"),
    ],
)
def test_a_note_gives_the_cause_that_was_checked(job, cause, seeded, nowhere):
    with stepscope.attach(address=nowhere) as attachment:
        seeded(job)
    assert [finding.headline.partition(": ")[2] for finding in attachment.findings] == [cause]
