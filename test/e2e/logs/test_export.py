"""stepscope export."""

import csv
import subprocess

import numpy as np
import pytest

from harness.logs import EPOCH, Log, TensorBoardLog, picture
from harness.server import STEPSCOPE


def export(*arguments):
    return subprocess.run([STEPSCOPE, "export", *arguments], capture_output=True, text=True, check=False)


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_every_point_and_image_is_written(logdir, tmp_path):
    values = np.arange(120_001) / 4
    TensorBoardLog(logdir / "logs/fit").curves({"loss": values})
    log = Log(logdir).scalars("lr", {1: 0.5, 2: float("nan")}).image("photo", 3, np.eye(8) * 255, "JPEG")
    for step in range(12):
        log.image("input", step, np.full((2, 2), step))
    log.append(b"cut")
    out = tmp_path / "new/out"
    done = export(logdir, "--output", out)
    assert (done.returncode, done.stdout) == (0, f"Wrote 120003 points and 13 images of 2 runs to {out}\n")
    assert "ends inside a record" in done.stderr
    assert rows_of(out / "scalar.csv") == [
        ["tag", "step", "wall_time", "value", "run"],
        ["lr", "1", f"{EPOCH + 1}.0", "0.5", "./"],
        ["lr", "2", f"{EPOCH + 2}.0", "nan", "./"],
    ]
    assert [float(row[3]) for row in rows_of(out / "logs/fit/scalar.csv")[1:]] == values.tolist()
    expected = {f"input_{step}.png": picture(np.full((2, 2), step)) for step in range(12)}
    expected["photo_3.jpg"] = picture(np.eye(8) * 255, "JPEG")
    assert {path.name: path.read_bytes() for path in (out / "image").iterdir()} == expected


def test_a_tag_stays_text_and_stays_in_the_folder(logdir, tmp_path):
    formulas = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", '=HYPERLINK("x","y")']
    plain = [
        "a,b",
        'say "hi"',
        "two\nlines",
        "损失",
        "../../escaped",
        "/etc/x",
        "a/b",
        "a%2Fb",
        "",
        "长" * 200 + "1",
        "长" * 200 + "2",
    ]
    log = Log(logdir / "run")
    for tag in formulas + plain:
        log.scalars(tag, {1: 1}).image(tag, 1, [[0]])
    out = tmp_path / "deep/out"
    assert export(logdir, "-o", out).returncode == 0
    assert {row[0] for row in rows_of(out / "run/scalar.csv")[1:]} == {
        *plain,
        *(f"'{tag}" for tag in formulas),
    }
    images = list(tmp_path.rglob("*.png"))
    assert {path.parent for path in images} == {out / "run/image"}
    assert len(images) == len(formulas + plain)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["runs"], 2, "--output"),
        (["gone", "-o", "out"], 1, "gone"),
        (["empty", "-o", "out"], 1, "no scalars or images"),
        (["runs", "-o", "runs"], 1, "nothing is written into a log folder"),
        (["runs", "-o", "file/out"], 1, "file/out"),
    ],
)
def test_failures_name_their_cause(logdir, monkeypatch, arguments, status, message):
    Log(logdir).scalars("loss", {1: 1})
    monkeypatch.chdir(logdir.parent)
    (logdir.parent / "empty").mkdir()
    (logdir.parent / "file").touch()
    done = export(*arguments)
    assert done.returncode == status
    assert message in done.stderr
