"""From a finding to a tested fix, at a real terminal: the commands at the stop, and `stepscope reproduce`."""

import json
import re
import shutil
import subprocess
import sys

import pytest
import torch

from harness.server import PATIENCE, STEPSCOPE
from harness.terminal import CONTROL_C, PROMPT, Terminal
from training import spoiled

pytestmark = pytest.mark.client

PRIVATE = ("--server", "private")


@pytest.fixture
def home(tmp_path, monkeypatch):
    shutil.copy(spoiled.__file__, tmp_path / "train.py")
    monkeypatch.setenv("STEPSCOPE_WORKSPACE", str(tmp_path / "state"))
    return tmp_path


def start(home, *arguments, options=()):
    return Terminal(
        [STEPSCOPE, "run", *PRIVATE, *options, "--", sys.executable, "train.py", *arguments], home
    )


def stepscope(home, *arguments):
    """From another folder than the job's."""
    done = subprocess.run(
        [STEPSCOPE, *arguments],
        cwd=home.parent,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    return done.returncode, done.stdout + done.stderr


def in_pdb(terminal, line):
    terminal.type(f"{line}\r")
    terminal.expect("\n")
    return terminal.expect("(Pdb) ")


def mend(home):
    script = home / "train.py"
    script.write_text(script.read_text().replace("/ spread", "/ spread.clamp(min=1e-6)"))


def test_one_process(home):
    with start(home, "1") as terminal:
        assert "`skip` drops this update" in terminal.expect(PROMPT)
        shown = terminal.enter("variables")
        assert re.findall(r" in (\S+?),? ?(replayed)?:", shown) == [
            ("<module>", ""),
            ("main", ""),
            ("forward", "replayed"),
        ]
        assert re.search(r"spread +float32 \[8, 1\], from 0 to", shown) and re.search(r"step +4\n", shown)
        assert re.search(r"HF_TOKEN +\*\*\*", shown) and spoiled.HF_TOKEN not in shown
        assert "optimizer" not in terminal.enter("v spr")

        assert terminal.enter("p (spread.flatten() > 0).tolist().index(False), step") == "(2, 4)\n"
        assert (
            terminal.enter("p [f'{k};' for k in (step, BAD_STEP) if k > step - 1]; p print('a')")
            == "['4;', '4;']\na\nNone\n"
        )
        assert "NameError: name 'nothing' is not defined" in terminal.enter("p nothing")
        assert "SystemExit" in terminal.enter("p sys.exit(5)")

        assert "forward()\n-> x = (x - x.mean" in in_pdb(terminal, "pdb")
        assert in_pdb(terminal, "spread[2].item()") == "0.0\n"
        assert "-> optimizer.step()" in in_pdb(terminal, "up")
        assert "cannot move" in in_pdb(terminal, "next")
        terminal.type(f"half a line{CONTROL_C}")
        terminal.expect("(Pdb) ")
        assert in_pdb(terminal, "step").startswith("*** The job cannot move")
        assert in_pdb(terminal, "p step") == "4\n"
        terminal.enter("continue")

        address = re.search(r"Inspect it: (\S+)", terminal.text)[1]
        for command in ("p 1", "pdb", "save elsewhere.pt"):
            status, said = stepscope(home, "debug", address, "-c", command)
            assert status == 1 and "only at the prompt that `stepscope run` opens" in said

        assert "as after step 3" in terminal.enter("save clean.pt")
        assert "exists, and is left as it is" in terminal.enter("save clean.pt")
        assert "No such file or directory" in terminal.enter("save nowhere/clean.pt")
        terminal.type("skip\r")
        terminal.expect("rank 0: {6} updates, finite True")
        assert terminal.finish() == 0
        assert "watched 7 steps: 1 warning" in terminal.text

    saved, (weights, moments) = torch.load(home / "clean.pt", weights_only=True), spoiled.fit((), range(1, 4))
    spoiled.Net().load_state_dict(saved["model"])
    assert all(each.isfinite().all() for each in saved["model"].values()) and saved["step"] == 3
    torch.testing.assert_close(saved["model"]["last.weight"], weights["last.weight"])
    torch.testing.assert_close(saved["optimizer"]["state"], moments)

    status, said = stepscope(home, "debug", "train.py", "-c", "variables")
    assert status == 0 and "in forward, replayed" in said and re.search(r"step +4\n", said)
    assert not any(spoiled.HF_TOKEN.encode() in path.read_bytes() for path in home.glob("state/**/*.json*"))
    assert "only a live PyTorch job" in stepscope(home, "debug", "train.py", "-c", "skip")[1]

    with Terminal([STEPSCOPE, "reproduce", "train.py", "--pause"], home) as terminal:
        assert "NaN first appears in div" in terminal.expect(PROMPT)
        assert terminal.enter("p step, spread[2].item()") == "(1, 0.0)\n"
        terminal.type("continue\r")
        terminal.expect("The fault of step 4 is still there.")
        assert terminal.finish() == 3 and "updates" not in terminal.text
    mend(home)
    status, said = stepscope(home, "reproduce")
    assert status == 0 and said.endswith("The fault of step 4 is gone.\n")
    assert len(json.loads(stepscope(home, "jobs", "--json")[1])["jobs"]) == 1
    check_refusals(home)


def check_refusals(home):
    def refusal(*arguments):
        status, said = stepscope(home, "reproduce", *arguments)
        assert status == 1, said
        return said

    assert "there is no job 'other'" in refusal("other")
    assert "did not come to a step like the saved one" in refusal("--", "true")
    assert "cannot run nothing-like-it" in refusal("--", "nothing-like-it")
    assert stepscope(home, "reproduce", "train.py", "python")[0] == 2
    (path,) = home.glob("state/history/*/step/reproduction/rank_0/step.json")
    record = json.loads(path.read_text())
    for change, reason in [
        ({"launch": {"command": ["train", "--token", "***"]}}, "a secret in the command"),
        ({"launch": {"command": ["train"], "folder": str(home / "gone")}}, "go to the job's folder"),
        ({"obstacle": "of this"}, "cannot be reproduced: of this"),
        ({"version": 2}, "a later release"),
        ({"version": None}, "is damaged"),
    ]:
        path.write_text(json.dumps({**record, **change}))
        assert reason in refusal()
    path.write_text(json.dumps(record))
    unwatched = (
        'cd "$STEPSCOPE_MAILBOX"; echo \'{"gap": "of that"}\' >draft; mv draft 1.jsonl; exec sleep 600'
    )
    assert "the step was not watched, since of that" in refusal("--", "sh", "-c", unwatched)
    shutil.rmtree(path.parents[1])
    assert "as by an earlier release" in refusal()


@pytest.mark.parametrize("how", ["ddp", "fsdp"])
def test_two_ranks(how, home):
    with start(home, "2", how) as terminal:
        terminal.expect(PROMPT)
        assert terminal.enter("p rank") == "1\n"
        assert re.search(r"rank +1\n", terminal.enter("variables rank"))
        terminal.enter("rank 0")
        assert re.search(r"rank +0\n", terminal.enter("variables rank"))
        in_pdb(terminal, "pdb")
        assert in_pdb(terminal, "p rank, step") == "(0, 4)\n"
        terminal.enter("quit")
        assert terminal.enter("save clean.pt").count("Saved") == (2 if how == "fsdp" else 1)
        terminal.type("skip\r")
        assert terminal.finish() == 0, terminal.text[-3000:]
        biases = re.findall(r"rank \d: \{6\} updates, finite True, bias (.*)", terminal.text)
        assert len(biases) == 2 and (biases[0] == biases[1]) == (how == "ddp")
    parts = [torch.load(path, weights_only=True)["model"] for path in sorted(home.glob("clean.pt*"))]
    assert torch.cat([part["last.weight"] for part in parts]).shape == spoiled.Net().last.weight.shape

    status, said = stepscope(home, "reproduce")
    assert status == 3 and "rank 1" in said and said.endswith("is still there.\n"), said
    if how == "ddp":  # one process can stand for the rank at fault
        status, said = stepscope(home, "reproduce", "--", sys.executable, home / "train.py", "1")
        assert status == 3, said


def test_two_ranks_skip_unattended(home):
    with start(home, "2", options=["--on-hit", "skip", "--max-skips", "1"]) as terminal:
        assert terminal.finish() == 0, terminal.text[-3000:]
    biases = re.findall(r"rank \d: \{6\} updates, finite True, bias (.*)", terminal.text)
    assert len(biases) == 2 and biases[0] == biases[1]
    assert terminal.text.count("skipped the update of step 4") == 1
