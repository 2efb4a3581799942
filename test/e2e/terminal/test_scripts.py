"""-c, a pipe and --json, and their exit statuses."""

import json
import subprocess

import pytest

from harness.jobs import closed_port
from harness.sample_dump import DIVIDE, SPLIT
from harness.server import PATIENCE, STEPSCOPE


def debug(*arguments, stdin=b""):
    return subprocess.run(
        [STEPSCOPE, "debug", *arguments], input=stdin, capture_output=True, timeout=PATIENCE
    )


@pytest.mark.parametrize(
    ("commands", "status"),
    [
        ("run; lt -f has_inf_or_nan; why", 0),
        ("run -f has_inf_or_nan", 3),
        ("goto 3; lt -f has_inf_or_nan", 3),
        ("findings", 3),
        ("run -f has_inf_or_nan; pt nothing", 1),
        ("lt --nothing; run -f has_inf_or_nan", 2),
        ("quit; nothing", 0),
    ],
)
def test_the_exit_status_says_what_happened(dump, commands, status):
    result = debug(dump, "-c", commands)
    assert (result.returncode, b"ERROR: " in result.stderr) == (status, status in (1, 2))
    assert b"\x1b" not in result.stdout


@pytest.mark.parametrize(
    "script", [b"run\npt inputs0\n", b"\xef\xbb\xbf# a; b\r\nrun\r\n\r\n  pt\tinputs0", b"run\rpt inputs0;\r"]
)
def test_a_pipe_takes_scripts_as_people_save_them(dump, script):
    result = debug(dump, stdin=script)
    assert (result.returncode, result.stdout) == (0, debug(dump, "-c", "run", "-c", "pt inputs0").stdout)
    assert result.stdout.endswith(b"[ 4.  5. -6.]]\n")


@pytest.mark.parametrize("script", ["run\n".encode("utf-16"), b"x" * (2 << 20)], ids=["utf-16", "long"])
def test_what_is_no_script_is_refused(dump, script):
    result = debug(dump, stdin=script)
    assert result.returncode == 2 and b"must be UTF-8 text" in result.stderr


def test_json_is_a_line_for_each_command_as_it_comes(dump):
    command = [STEPSCOPE, "debug", dump, "--json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def ask(line):
            print(line, file=process.stdin, flush=True)
            record = json.loads(process.stdout.readline())
            assert record.pop("command") == line
            return record

        stop = ask("run -f has_inf_or_nan")["result"]
        assert (stop["step"], stop["rank"], stop["hit_count"]) == (3, 1, 4)
        assert stop["trace"]["path"][-1]["name"] == DIVIDE
        assert ask("pt RealDiv-op2[:, -1]")["result"]["values"] == [1, "NaN"]
        assert [each["name"] for each in ask("lt -t Split")["result"]["tensors"]] == [
            f"{SPLIT}:0",
            f"{SPLIT}:1",
        ]
        assert "nearest" in ask("pt inptus0")["error"]
        process.stdin.close()
        assert process.wait(PATIENCE) == 1


def test_a_place_that_cannot_be_debugged_is_named(tmp_path):
    with closed_port() as address:
        for place, words in (
            (address, "cannot reach"),
            (tmp_path / "none", "No such file"),
            (tmp_path, str(tmp_path)),
        ):
            result = debug(place, "-c", "ri")
            assert result.returncode == 1 and words in result.stderr.decode()
    assert debug("a", "b").returncode == 2
