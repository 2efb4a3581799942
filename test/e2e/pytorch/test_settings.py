"""A team's choices: the settings file, the environment, and `ignore` comments."""

import pytest

import stepscope
from training import nonfinite, stalled
from training.parts import mlp, train

pytestmark = pytest.mark.client


@pytest.fixture
def watch(tmp_path, monkeypatch, seeded, nowhere):
    """Gives each finding's level, and whether the job was ended."""
    (tmp_path / "below").mkdir()
    monkeypatch.chdir(tmp_path / "below")

    def run(job, **arguments):
        with stepscope.attach(address=nowhere, **arguments) as attachment:
            try:
                seeded(job)
                status = 0
            except stepscope.Terminated as ending:
                status = ending.code
        return [str(finding.level) for finding in attachment.findings], status

    return run


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", (["warning"], 0)),
        ('on-hit = "exit"', (["warning"], 0)),
        ('on-hit = "exit"\nfail-on = "warning"', (["warning"], 3)),
        ('on_hit = "exit"\n[levels]\nunchanged_weight = "error"', (["error"], 3)),
        ('levels = { unchanged_weight = "note" }', (["note"], 0)),
        ('levels = { unchanged_weight = "off" }', ([], 0)),
        ('ignore = ["0"]', ([], 0)),
        ('ignore = ["*.weight", "*.bias"]', ([], 0)),
        ('ignore = ["2"]', (["warning"], 0)),
        ('\ufeff# saved on Windows\r\nignore = ["0"]\r\n', ([], 0)),
    ],
)
def test_the_file(watch, tmp_path, text, expected):
    (tmp_path / "stepscope.toml").write_bytes(text.encode())
    assert watch(stalled.stray_detach) == expected


def test_arguments_outrank_the_environment_and_that_the_file(watch, tmp_path, monkeypatch):
    job = nonfinite.division_in_place
    (tmp_path / "pyproject.toml").write_text('[tool.stepscope]\non-hit = "exit"\n')
    (tmp_path / "below/pyproject.toml").write_text("not about us, and not even TOML")
    assert watch(job) == (["error"], 3)
    monkeypatch.setenv("STEPSCOPE_ON_HIT", "continue")
    assert watch(job) == (["error"], 0)
    assert watch(job, on_hit="exit") == (["error"], 3)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('onhit = "exit"', "there is no key 'onhit'; the nearest is 'on-hit'"),
        ('levels = { nans = "off" }', "there is no kind 'nans'; the nearest is 'nan'"),
        ('levels = { nan = "quiet" }', "the level of nan must be error, warning, note or off, not 'quiet'"),
        ('ignore = "pooler"', "ignore must be a list"),
        ("on-hit = exit", "line 1"),
    ],
)
def test_a_wrong_file_is_named_with_the_cause(watch, tmp_path, text, words):
    (tmp_path / "stepscope.toml").write_text(text)
    with pytest.raises(ValueError, match=f"stepscope.toml: .*{words}"):
        watch(lambda: None)


def test_a_comment_silences_one_kind_on_its_line(watch, capsys):
    def job(which):
        def loss_of(step, x, y):
            hidden = model[0](x)
            if which == "right":
                hidden = hidden.detach()  # stepscope: ignore[nan, unchanged_weight]
            elif which == "other":
                hidden = hidden.detach()  # stepscope: ignore[nan]
            else:
                hidden = hidden.detach()  # stepscope: ignore[unchanged]
            return model[2](hidden).square().mean()

        train(model := mlp(), loss_of)

    assert [watch(lambda which=which: job(which))[0] for which in ("right", "other", "misspelt")] == [
        [],
        ["warning"],
        ["warning"],
    ]
    assert capsys.readouterr().err.count("no kind 'unchanged'; the nearest is 'unchanged_weight'") == 1


def test_a_notebook_that_was_stopped_is_told_of_its_next_fault(nowhere, seeded):
    with stepscope.attach(address=nowhere, on_hit="exit") as attachment:
        for cell in (nonfinite.division_in_place, nonfinite.entropy_of_a_certain_prediction):
            with pytest.raises(stepscope.Terminated):
                seeded(cell)
            assert (attachment.findings[-1].line, attachment.findings[-1].step) == (
                cell.truth.line,
                cell.truth.step,
            )


def test_a_notebook_that_trains_on_is_told_of_its_next_fault(nowhere, seeded):
    cells = nonfinite.division_in_place, nonfinite.entropy_of_a_certain_prediction
    with stepscope.attach(address=nowhere) as attachment:
        for cell in cells:
            seeded(cell)
    assert [finding.line for finding in attachment.findings] == [cell.truth.line for cell in cells]
