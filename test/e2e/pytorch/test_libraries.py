"""Libraries from PyPI, unedited."""

import pytest
import torch

import stepscope
from harness.runs import TORCHRUN, run
from training import libraries, tuning, zero
from training.parts import jobs_of, marked_line

pytestmark = [pytest.mark.client, pytest.mark.filterwarnings("ignore")]


@pytest.mark.parametrize("job", jobs_of(libraries), ids=lambda job: job.__name__)
def test_healthy_and_faulty(job, seeded, nowhere, tmp_path, capsys):
    plain = seeded(lambda: job(tmp_path, False))
    with stepscope.attach(address=nowhere, dump=tmp_path / "dump", dump_steps="2") as attachment:
        watched = seeded(lambda: job(tmp_path, False))
    assert [str(finding) for finding in attachment.findings if finding.level != "note"] == []
    assert all(torch.equal(*pair) for pair in zip(plain, watched, strict=True))

    with stepscope.attach(address=nowhere) as attachment:
        seeded(lambda: job(tmp_path, True))
    (finding,) = attachment.findings
    assert (finding.kind, finding.step, finding.line) == ("nan", 3, marked_line(job))
    assert "run again" not in finding.message.lower()
    assert "cannot trace" not in capsys.readouterr().err


@pytest.mark.parametrize("job", jobs_of(tuning), ids=lambda job: job.__name__)
def test_ordinary_practice_raises_no_alarm(job, seeded, nowhere, tmp_path, capsys):
    plain = seeded(lambda: job(tmp_path))
    with stepscope.attach(address=nowhere) as attachment:
        watched = seeded(lambda: job(tmp_path))
    alarms = [finding.headline for finding in attachment.findings if finding.level != "note"]
    assert [each.endswith("lost to rounding in bfloat16") for each in alarms] == [True] * (
        job is tuning.bfloat16
    )
    assert all(torch.equal(*pair) for pair in zip(plain, watched, strict=True))
    assert "error of its own" not in capsys.readouterr().err


def test_deepspeed_zero(tmp_path, monkeypatch):
    monkeypatch.setenv("DS_ACCELERATOR", "cpu")
    done = run(tmp_path, [], *TORCHRUN, zero.__file__)
    assert done.out.count("the same as alone") == 2 * len(zero.STAGES), done.err[-3000:]
    steps = len(zero.STAGES) * zero.STEPS
    assert (done.status, done.findings) == (0, [])
    assert done.report["watched"] == {"steps": steps, "complete": True}
