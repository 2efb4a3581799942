"""Tab, history, paging and colour."""

import re

import pytest

from harness.server import STEPSCOPE
from harness.terminal import CONTROL_C, DOWN, PROMPT, TAB, UP, Terminal


def typed_line(prompt, keys):
    """What the keys come to. The line is made a comment, so as not to run, and read from the history."""
    prompt.type(keys + "\x01#")
    prompt.expect("#")
    prompt.type("\r?\r")
    prompt.expect("there is no command '?'")
    prompt.expect(PROMPT)
    saved = (prompt.home / ".local/state/stepscope/history").read_text().splitlines()[-2]
    return re.sub(r"\\(\d{3})", lambda code: chr(int(code[1], 8)), saved)[1:]


def test_tab_completes_each_kind_of_word(open_prompt, dump):
    prompt = open_prompt(dump)
    for keys, line in {
        "print_t\t--num\te\t": "print_tensor --numeric_summary",
        "pt D\tn\tR\t-s": "pt Default/norm/RealDiv-op2 -s",
        "ri; li -d 3 Spl\t": "ri; li -d 3 Split-op7",
        "run -f has\t": "run -f has_inf_or_nan",
        "watch gradient_v\t=1e-9 ac\t": "watch gradient_vanishing=1e-9 act/",
        "lt -s d\t": "lt -s dump_size",
        "ps op\t": "ps ops.py",
        "pf \t": "pf Default/norm/inputs0",
        "eval 2 * `fc.w\t + 1": "eval 2 * `fc.weight` + 1",
        "help fi\t": "help findings",
        "config s\tet prec\t": "config set precision",
        "graph k\t1": "graph kernel_graph_1",
        "pt nothing\t": "pt nothing",
    }.items():
        assert typed_line(prompt, keys) == line


def test_tab_lists_one_scope(open_prompt, dump):
    prompt = open_prompt(dump)
    prompt.type("ni Default/" + TAB)
    prompt.expect("\n")
    assert prompt.expect("\n").split() == ["act/", "eval/", "fc/", "norm/"]
    prompt.expect("ni Default/")
    assert "[Sum]" in prompt.enter("e" + TAB + TAB)


def test_history_lasts_and_follows_what_is_typed(open_prompt, dump):
    first, second = open_prompt(dump), open_prompt(dump)
    first.enter("ni Cast-op5")
    second.enter("ni Load-op3")
    first.enter("help ni ")
    later = open_prompt(dump)
    assert later.enter("ni" + UP + UP).startswith("[Cast]")
    assert later.enter("ni" + UP + UP + UP + DOWN).startswith("[Load]")
    assert later.enter("ra" + UP + DOWN + "nk").startswith("* Rank 0")


def test_control_c_drops_the_line(open_prompt, dump):
    prompt = open_prompt(dump)
    prompt.type("quit")
    prompt.expect("quit")
    prompt.type(CONTROL_C)
    prompt.expect(PROMPT)
    assert prompt.enter("rank").startswith("* Rank 0")


def test_editing_goes_on_after_control_z(dump, tmp_path):
    with Terminal(["bash", "--norc"], tmp_path, PS1="shell$ ") as terminal:
        terminal.expect("shell$ ")
        terminal.type(f"{STEPSCOPE} debug {dump}\r")
        terminal.expect(PROMPT)
        terminal.type("\x1a")
        terminal.expect("shell$ ")
        terminal.type("fg\r")
        terminal.expect(PROMPT)
        assert terminal.enter("ran" + TAB).startswith("* Rank 0")
        terminal.type("exit\r")
        terminal.expect("shell$ ")


def test_long_output_is_paged(open_prompt, dump):
    prompt = open_prompt(dump, rows=12)
    prompt.type("help\r")
    prompt.expect("\n")
    for key, rows in ("", 11), ("\r", 1), (" ", 11):
        prompt.type(key)
        assert prompt.expect("q: stop").count("\n") == rows
    prompt.type("q")
    assert "quit" not in prompt.expect(PROMPT)
    assert "quit" in prompt.enter("config set pager false; help")


@pytest.mark.parametrize(
    ("environment", "has_colour"), [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)]
)
def test_colour_follows_the_terminal(open_prompt, dump, environment, has_colour):
    prompt = open_prompt(dump, **environment)
    assert "NaN first appears" in prompt.enter("run -f has_inf_or_nan")
    assert bool(re.search(rb"\x1b\[[\d;]*m", prompt.raw)) == has_colour


def test_pictures_are_ascii_where_the_locale_is(open_prompt, dump):
    assert "      0 ::ooOO\n" in open_prompt(dump, LC_ALL="C").enter("run; pt -m inputs0")
