"""The commands, typed at a terminal, on a dump."""

import re

import numpy as np
import pytest

from harness.sample_dump import CAST, DIVIDE, LOAD, MATMUL, NORM, RELU, SPLIT, SUM, values


@pytest.fixture
def prompt(open_prompt, dump):
    return open_prompt(dump)


def tensors_in(listing):
    return re.findall(r" (Default/\S+:\d)$", listing, re.MULTILINE)


def test_a_filter_runs_silently_to_the_origin(prompt, dump):
    assert f"The dump {dump} is at step 0 of 4." in prompt.greeting
    assert "Steps:    1-4\n" in prompt.greeting
    stop = prompt.enter("run -f has_inf_or_nan")
    assert stop.startswith("At step 3 of 4.\n[Now on rank 1.]\n4 tensors passed has_inf_or_nan on rank 1:\n")
    assert tensors_in(stop) == [f"{DIVIDE}:0", f"{MATMUL}:0", f"{RELU}:0", f"{SPLIT}:1"]
    assert f"NaN first appears in {DIVIDE}, at step 3 on rank 1.\n  net.py:2\n      y = RealDiv(x)\n" in stop
    assert f"[LpNorm] {NORM}  float32 [2, 3]: 3 zero, min 0, max 9" in stop
    assert prompt.enter("watch").startswith("No watchpoints.")
    assert prompt.enter("why") == stop[stop.index("NaN first") :]
    assert (
        prompt.enter("r -f has_inf_or_nan") == "At step 4 of 4, the last.\nNo tensor passed has_inf_or_nan.\n"
    )
    assert "ERROR: step 4 is the dump's last" in prompt.enter("run")


@pytest.mark.parametrize(
    ("flags", "passed"),
    [
        ("-fenn 'norm|act'", [f"{MATMUL}:0"]),
        ("--node_name_filter act/", [f"{RELU}:0", f"{SPLIT}:1"]),
        ("--op_type_filter ^Re --tensor_dtype_filter 32", [f"{DIVIDE}:0", f"{RELU}:0"]),
        ("-t 2", []),
    ],
)
def test_a_filter_sees_only_what_it_is_told_to(prompt, flags, passed):
    assert tensors_in(prompt.enter(f"run -f has_inf_or_nan {flags}")) == passed


def test_why_looks_through_what_was_not_dumped(prompt):
    assert prompt.enter("goto 2; why").endswith("no tensor holds a NaN or an Inf at this step.\n")
    assert f"NaN first appears in {DIVIDE}" in prompt.enter("goto 3; why")
    way = re.findall(
        r"^(?:from|    ) \[\w+\] (\S+)", prompt.enter("why Split-op7").split("NaN first")[0], re.MULTILINE
    )
    assert way == [SPLIT, RELU, CAST, MATMUL, DIVIDE]
    assert prompt.enter("why LpNorm-op1").startswith(f"{NORM} holds no NaN or Inf.")
    assert "(hit)" not in prompt.enter("goto 1; li -r ReLU-op6")


def test_findings_reads_the_whole_dump(prompt):
    listed = prompt.enter("findings")
    assert f"NaN first appears in {DIVIDE}, net.py:2 (step 3, rank 1)" in listed
    assert "Try `goto 3; why`" in listed
    assert prompt.enter("why").endswith("Try `goto 3; why`.\n")
    assert "[Parameter] Default/norm/inputs0  float32 [2, 3]: 3 zero" in prompt.enter("goto 3; why")


def test_watchpoints_stop_a_run_unless_it_is_told_not_to(prompt):
    assert prompt.enter("watch too_large=10 norm") == "Watchpoint 1: tensor_too_large: max_gt 10\n"
    assert prompt.enter("w range:start=0,end=1,percentage_lt=1 -t MatMul").startswith(
        "Watchpoint 2: tensor_range"
    )
    assert prompt.enter("run -t 4").startswith("At step 2 of 4.\n")
    hits = prompt.enter("hits 1")
    assert f"{NORM}:0  #1 tensor_too_large: max_gt 10 (was 12)" in hits
    assert "1 hit on rank 0" in hits and "1 hit on rank 1" in hits
    assert prompt.enter("goto 1; run -n -t 2").count("At step 3 of 4.") == 1
    assert "#2 tensor_range" in prompt.enter("unwatch 1; recheck")
    assert prompt.enter("hits 1") == "No hits.\n"
    assert prompt.enter("unwatch 1") == "ERROR: there is no watchpoint 1; `watch` lists them\n"
    assert prompt.enter("unwatch all; continue") == "At step 4 of 4, the last.\n"


def test_tensors_are_listed_selected_and_sorted(prompt):
    operators = [f"{name}:0" for name in (NORM, DIVIDE, LOAD, MATMUL, CAST, RELU, SPLIT)] + [
        f"{SPLIT}:1",
        f"{SUM}:0",
    ]
    listing = prompt.enter("lt")
    assert listing.startswith("11 tensors on rank 0:\n")
    assert re.search(rf"24 B +LpNorm +float32 \[2, 3\] +{NORM}:0", listing)
    assert [name for name in tensors_in(listing) if "-op" in name] == operators
    assert tensors_in(prompt.enter("lt -n -op -r")) == operators[::-1]
    assert tensors_in(prompt.enter("lt -n -op -s tensor_name")) == sorted(operators)
    assert tensors_in(prompt.enter("lt act -s dump_size")) == [
        f"{SPLIT}:0",
        f"{SPLIT}:1",
        f"{CAST}:0",
        f"{RELU}:0",
    ]
    assert tensors_in(prompt.enter("lt -t '^(Sum|Load)' -s op_type")) == [f"{LOAD}:0", f"{SUM}:0"]
    assert "Some pass on rank 1" in prompt.enter("goto 3; lt -f has_inf_or_nan")
    assert tensors_in(prompt.enter("rank 1; lt -f has_inf_or_nan -fenn norm|fc")) == [
        f"{RELU}:0",
        f"{SPLIT}:1",
    ]
    assert prompt.enter("cfg set max_rows 2; lt").endswith("... and 8 more; -a lists all\n")
    assert len(tensors_in(prompt.enter("lt -a"))) == 11


def test_a_node_and_its_neighbours(prompt):
    info = prompt.enter("run; ni -a -d -t Split-op7:1")
    assert ":1  float32 [1, 3]: 1 zero, min 0, max 1.042" in info
    assert f"1 input + 1 control input:\n  [ReLU] {RELU}" in info
    assert f"(Ctrl) [LpNorm] {NORM}" in info
    assert "0 recipients + 0 control recipients\n" in info
    assert "axis: dtype: DT_INT64 int_val: 1" in info
    assert "  /env/site-packages/ops.py:90\n      return split(x)\n  net.py:7\n" in info
    assert prompt.enter("li Split-op7") == f"Inputs of {SPLIT}:\n|- (1) {RELU}\n"
    assert prompt.enter("li -r -d 2 -c -t Split-op7").splitlines()[1:-1] == [
        f"|- (1) [ReLU] {RELU}",
        f"|  |- (2) [Cast] {CAST} ...",
        f"|- (1) (Ctrl) [LpNorm] {NORM}",
        "|  |- (2) [Parameter] Default/norm/inputs0",
    ]
    assert f"|- (1) {DIVIDE} (above)" in prompt.enter("lo -r inputs0")
    assert prompt.enter("lo Split-op7").endswith("[None]\n")
    assert f"{CAST} ..." in prompt.enter("config set graph_recursion_depth 2; lo -r RealDiv-op2")


def test_source_comes_from_the_graph_and_cannot_steer_the_terminal(prompt):
    files = [line.split() for line in prompt.enter("ls").splitlines()[1:]]
    assert files == [["7", "8", "9", "net.py"], ["1", "1", "2", "/env/site-packages/ops.py", "(library)"]]
    assert prompt.enter("ls -p ^net -n norm/").splitlines()[1].split() == ["2", "2", "2", "net.py"]
    assert f"L1    y = Sum(x)\n        [Sum] {SUM}\n        ... 1 more node\n" in prompt.enter(
        "ps net.py -m 1"
    )
    last = prompt.enter("ps net.py -b 7 -t")
    assert last.splitlines()[1:3] == [
        "L7    a, b = x.split() # \\x1b[2J",
        f"        {SPLIT}:0  float32 [1, 3]",
    ]
    assert b"\x1b[2J" not in prompt.raw


def test_a_tensor_is_printed_in_each_way(prompt, tmp_path):
    prompt.enter("goto 3; rank 1")
    assert prompt.enter("pt RealDiv-op2 -s -r [[-inf,0],[1,inf]]").splitlines() == [
        f"{DIVIDE}:0  float32 [2, 3]  step 3",
        "6 elements: 3 nan, 1 negative, 2 positive",
        "min -0.666667, max 1, mean 0.222222, std 0.684935",
        "3 NaN at [1, 0], [1, 1], [1, 2]",
        "2 of 6 (33.33%) lie in [[-inf,0],[1,inf]]",
        "[[ 0.3333  -0.6667*  1.0000*]",
        " [    nan      nan      nan ]]",
    ]
    assert prompt.enter("@0,1") == "[0,1] = -0.6666667\n"
    assert "more than one element" in prompt.enter("@0")
    assert prompt.enter("/nan +nan") == " [    nan      nan      nan ]]\n"
    assert prompt.enter("pt inputs0[0, ::-1]; @[0]").endswith("[ 9. -6.  3.]\n[0] = 9.0\n")
    assert prompt.enter("pt Split-op7:1 [0, -1] -p").endswith("[0, -1]  float32 []  step 2\n0.0\n")
    assert "      0 ▒▒▓▓██\n      1 NNNNNN\n" in prompt.enter("pt -m RealDiv-op2")
    bars = [line.split()[3] for line in prompt.enter("pt -H inputs0").splitlines()[1:]]
    assert list(map(int, bars)) == np.histogram(values(3, 1)["inputs0"], 20)[0].tolist()
    assert prompt.enter("pt RealDiv-op2[:, 1:] -w ~/slice").endswith(f"Saved to {tmp_path}/slice.npy\n")
    np.testing.assert_array_equal(np.load(tmp_path / "slice.npy"), values(3, 1)[DIVIDE][:, 1:])
    assert prompt.enter("pt Load-op3") == f"ERROR: {LOAD}:0 has no value at step 3\n"
    assert prompt.enter("pf") == "[Parameter] Default/norm/inputs0  float32 [2, 3]\n"
    assert prompt.enter("pf inputs0[1]").endswith("[0. 0. 0.]\n")


def test_diff_and_eval_compute(prompt, tmp_path):
    prompt.enter("run -t 2")
    assert prompt.enter("diff LpNorm-op1").endswith("[[3. 3. 3.]\n [6. 6. 6.]]\n")
    assert re.search(r"100.0% +0.25 +0.2  Default/fc/fc.weight", prompt.enter("diff"))
    assert prompt.enter("eval -np.abs(`inputs0`).max(axis=1) - 1").endswith("[ -7. -13.]\n")
    assert prompt.enter("ev `inputs0`[0] > 1 > mask.txt").endswith("1 false, 2 true\n[ true false  true]\n")
    assert (tmp_path / "mask.txt").read_text().endswith("[ true false  true]\n")
    assert "\x1b" not in (tmp_path / "mask.txt").read_text()


def test_ranks_and_graphs_are_chosen(prompt):
    assert prompt.enter("rank") == "* Rank 0: step 0, 0 hits\n  Rank 1: step 0, 0 hits\n"
    assert prompt.enter("graph kernel_graph_1") == "  kernel_graph_0\n* kernel_graph_1\n"
    assert tensors_in(prompt.enter("lt")) == [f"{SUM}:0"]
    assert "Graphs:   kernel_graph_0 kernel_graph_1 (chosen)" in prompt.enter("ri")
    assert len(tensors_in(prompt.enter("graph all; lt"))) == 11


def test_help_explains_every_command(prompt):
    names = [line.split()[0] for line in prompt.enter("help").splitlines()[:-1]]
    assert {"run", "list_tensors", "print_tensor", "why", "quit"} < set(names)
    for name in names:
        assert prompt.enter(f"h {name}").startswith(name)
    assert "-fenn, --filter_exclude_node_names REGEX" in prompt.enter("run --help")
    assert "has_inf_or_nan" in prompt.enter("help watch")
    assert re.search(r"^graph_recursion_depth +20 ", prompt.enter("config show"), re.MULTILINE)


def test_bad_input_gets_one_line_and_the_prompt_returns(prompt):
    for line, words in {
        "lsit_tensors": "no command 'lsit_tensors'; nearest: list_tensors",
        "ni RelDiv-op2": f"nearest: {DIVIDE}",
        "run -f has_nan_or_inf": "no filter 'has_nan_or_inf'; nearest: has_inf_or_nan",
        "watch too_large": "needs a value",
        "watch too_large=lots": "takes a finite number",
        "watch all_zero -n nothing": "nothing would be watched",
        "run -t 0": "--times takes a whole number from 1",
        "run -fenn x": "needs a filter",
        "run -p": "cannot be profiled",
        "lt -n (": "not a regular expression",
        "lt >": "needs one file name",
        "lt -n nothing > no/such/folder": "cannot write no/such/folder",
        "pt inputs0[1": "a [ is not closed",
        "pt inputs0 -r 5": "ranges are written [LOW,HIGH]",
        "pt inputs0 -n 1": "-n can only be 0",
        "pt": "usage: print_tensor",
        "ps nett.py": "nearest: net.py",
        "goto 9": "steps 0 to 4",
        "rank 2": "no such rank",
        "graph kernel_graph0": "nearest: kernel_graph_0",
        "config set precison 3": "nearest: precision",
        "config set precision 99": "from 0 to 17",
        "next": "a dump holds whole steps",
        "kill": "no job to end",
        "@1": "none has been",
    }.items():
        (error,) = (each for each in prompt.enter(line).splitlines() if each.startswith("ERROR: "))
        assert words in error
    assert prompt.enter("watch").startswith("No watchpoints.")
