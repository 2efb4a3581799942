"""Training logs in pandas."""

import math
import os

import pytest

import stepscope
from harness.logs import TensorBoardLog
from harness.server import STEPSCOPE


@pytest.fixture(autouse=True)
def _on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(STEPSCOPE), prepend=os.pathsep)


def test_every_point_comes_with_its_runs_hyperparameters(logdir):
    first, second = TensorBoardLog(logdir / "a"), TensorBoardLog(logdir / "b, é")
    first.hparams(rate=0.1, optimizer="adam")
    first.points("loss", [1, 2, 3, 2, 3], [4, 3, math.nan, 2.5, math.inf])
    for tag in ("NA", "=1+1", "007"):
        second.points(tag, [2**53 + 1], [0.5])
    table = stepscope.read_runs(logdir)
    losses = table[table.tag == "loss"]
    assert [*losses[losses.strand == 0].value] == [4, 2.5, math.inf]
    assert [*losses[losses.superseded].value] == pytest.approx([3, math.nan], nan_ok=True)
    assert {*zip(losses.run, losses["hparams/rate"], losses["hparams/optimizer"])} == {("./a", 0.1, "adam")}
    others = table[table.run == "./b, é"]
    assert sorted(zip(others.tag, others.step)) == [(tag, 2**53 + 1) for tag in ("007", "=1+1", "NA")]
    assert others["hparams/rate"].isna().all()


def test_an_empty_folder_has_the_columns_and_a_missing_one_is_named(logdir):
    table = stepscope.read_runs(logdir)
    assert (len(table), [*table.columns][:3]) == (0, ["run", "tag", "step"])
    with pytest.raises(NotADirectoryError, match="nowhere"):
        stepscope.read_runs(logdir / "nowhere")
