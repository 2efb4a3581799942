"""Hugging Face's Trainer, Lightning and torchvision, unedited."""

import pytest
import torch

import stepscope
from training import libraries
from training.parts import jobs_of, marked_line

pytestmark = [pytest.mark.client, pytest.mark.filterwarnings("ignore")]


@pytest.mark.parametrize("job", jobs_of(libraries), ids=lambda job: job.__name__)
def test_healthy_and_faulty(job, seeded, nowhere, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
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
