import os
import pty
import subprocess

import numpy as np
import pytest
from numpy import inf, nan

from harness.dumps import Dump
from harness.graphs import GRADIENT, MATMUL, NET, RELU, UPDATE
from harness.server import STEPSCOPE

ALL_REDUCE, MASK, SOFTMAX = "Default/AllReduce-op5", "Default/MaskedFill-op6", "Default/Softmax-op7"


def healthy(step):
    return {
        MATMUL: [1, -2],
        RELU: [1, 0],
        GRADIENT: [0.5, 0],
        UPDATE: [step, 1],
        "inputs0": [1, 2],
        "fc.weight": [step, 1],
    }


def spoil(*names, value=nan):
    return {name: [1, value] for name in names}


def write(dump, changes, steps=range(1, 6), save=Dump.save):
    for step in steps:
        save(dump, step, healthy(step) | changes(step))
    return dump.folder


def brief(reply):
    return [(each["kind"], each["step"], each["name"]) for each in reply["findings"]]


EVERYTHING = (MATMUL, RELU, GRADIENT, UPDATE, "fc.weight")
CASES = {
    "healthy": (lambda step: {}, []),
    "a NaN that then spoils the weights": (
        lambda step: spoil(*EVERYTHING[1:]) if step == 3 else spoil(*EVERYTHING) if step > 3 else {},
        [("nan", 3, RELU)],
    ),
    "a NaN in the operator that reads the weight": (
        lambda step: spoil(*EVERYTHING) if step >= 2 else {},
        [("nan", 2, MATMUL)],
    ),
    "an Inf that turns to NaN": (
        lambda step: spoil(MATMUL, value=inf) | spoil(RELU, GRADIENT) if step == 4 else {},
        [("inf", 4, MATMUL)],
    ),
    "two separate faults": (
        lambda step: spoil(GRADIENT) if step == 2 else spoil(RELU, value=-inf) if step == 4 else {},
        [("nan", 2, GRADIENT), ("inf", 4, RELU)],
    ),
    "bad data": (
        lambda step: spoil("inputs0", *EVERYTHING[:3]) if step == 2 else {},
        [("nan", 2, "inputs0")],
    ),
    "a frozen weight": (lambda step: {"fc.weight": [1, 2]}, [("unchanged_weight", 1, "fc.weight")]),
    "a gradient that dies": (
        lambda step: {GRADIENT: [0, 0]} if step > 2 else {},
        [("zero_gradient", 3, GRADIENT)],
    ),
    "one step of zeros": (lambda step: {GRADIENT: [0, 0]} if step == 2 else {}, []),
    "zeros until the warm-up ends": (lambda step: {GRADIENT: [0, 0]} if step < 5 else {}, []),
    "an explosion": (lambda step: {GRADIENT: [1e6, 1]} if step > 3 else {}, [("exploding", 4, GRADIENT)]),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("scoped, save", [(False, Dump.save), (True, Dump.save_statistics)])
def test_findings(tmp_path, tool, case, scoped, save):
    changes, expected = CASES[case]
    status, reply = tool("check", write(Dump(tmp_path, scoped=scoped), changes, save=save))
    assert (status, brief(reply), reply["unreadable"]) == (3 if expected else 0, expected, 0)


def test_a_finding_has_its_line_in_words_too(tmp_path):
    write(Dump(tmp_path), lambda step: spoil(RELU) if step == 2 else {})
    ended = subprocess.run([STEPSCOPE, "check", tmp_path], capture_output=True, text=True)
    assert ended.stdout.startswith(
        f"error[nan]: NaN first appears in {RELU}, net.py:2 (step 2, rank 0)\n"
        "    y = ReLU(x)\n1 of its 2 values is NaN."
    )


def test_a_weight_whose_values_only_swap_has_changed(tmp_path, tool):
    assert tool("check", write(Dump(tmp_path), lambda step: {"fc.weight": [1, 2][:: (-1) ** step]}))[0] == 0


def test_the_rank_where_it_began_is_named_alone(tmp_path, tool):
    for rank in range(3):
        own = spoil(GRADIENT) if rank == 2 else {}
        dump = Dump(tmp_path, NET | {ALL_REDUCE: [GRADIENT]}, rank)
        write(dump, lambda step, own=own: own | spoil(ALL_REDUCE) if step == 3 else {ALL_REDUCE: [1]})
    assert [(each["name"], each["rank"]) for each in tool("check", tmp_path)[1]["findings"]] == [
        (GRADIENT, 2)
    ]


def test_a_mask_is_no_fault_until_it_hides_a_whole_row(tmp_path, tool):
    dump = Dump(tmp_path, NET | {MASK: [MATMUL], SOFTMAX: [MASK]})
    write(dump, lambda step: {MASK: [-inf, 1], SOFTMAX: [0, nan if step == 4 else 1]})
    assert brief(tool("check", tmp_path)[1]) == [("nan", 4, SOFTMAX)]


def test_with_no_graph_the_earliest_is_named(tmp_path, tool):
    write(Dump(tmp_path, None, history=False), lambda step: spoil(RELU, UPDATE) if step > 2 else {})
    assert brief(tool("check", tmp_path)[1]) == [("nan", 3, "ReLU-op2")]


def test_an_overflow_flag_counts_though_the_values_are_finite(tmp_path, tool):
    dump = Dump(tmp_path)
    dump.save_binary(1, MATMUL, [], [np.ones(2, "f4")], task=3)
    dump.save_binary(1, RELU, [], [np.ones(2, "f4")], task=4)
    dump.write("debug_files/0/Opdebug.Node_OpDebug.4.7.99", b"")
    assert brief(tool("check", tmp_path)[1]) == [("inf", 1, RELU)]


DAMAGE = {
    "cut": lambda file: file.write_bytes(file.read_bytes()[:-1]),
    "foreign": lambda file: file.write_text("hello"),
    "missing": lambda file: file.unlink(),
    "oversized": lambda file: file.write_bytes(
        file.read_bytes().replace(b"(2,), }" + b" " * 12, b"(2000000000000,), }")
    ),
    "a pipe": lambda file: (file.unlink(), os.mkfifo(file)),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_costs_only_itself(tmp_path, tool, damage):
    dump = Dump(tmp_path)
    write(dump, lambda step: {})
    DAMAGE[damage](dump.file_of(2, RELU))
    status, reply = tool("check", tmp_path)
    assert (status, reply["findings"], reply["tensors"]) == (1, [], 29)
    assert (reply["unreadable"], reply["missing"]) == ((0, 1) if damage == "missing" else (1, 0))
    assert "ReLU-op2" in reply["faults"][0]


def test_tables_read_the_same_however_they_were_saved(tmp_path, tool):
    write(Dump(tmp_path, scoped=True), CASES["two separate faults"][0], save=Dump.save_statistics)
    clean = tool("check", tmp_path)
    for file in [*tmp_path.rglob("*.csv"), *tmp_path.rglob("*.json")]:
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n\r\n").rstrip())
    assert tool("check", tmp_path) == clean


def test_a_dump_with_nothing_in_it_is_not_healthy(tmp_path, tool):
    assert tool("check", Dump(tmp_path).folder)[0] == 1


def test_a_folder_that_is_no_dump_is_told_what_was_expected(tmp_path):
    ended = subprocess.run([STEPSCOPE, "check", tmp_path], capture_output=True, text=True)
    assert (
        ended.returncode == 1 and f"{tmp_path}: " in ended.stderr and "rank_0/.dump_metadata" in ended.stderr
    )
    assert subprocess.run([STEPSCOPE, "check"], capture_output=True).returncode == 2


def test_progress_is_shown_on_a_terminal_and_an_interrupt_tidies_up(tmp_path):
    dump = Dump(tmp_path / "dump")
    file = dump.step_folder(1) / "ReLU.ReLU-op2.0.0.1.output.0.DefaultFormat.npy"
    np.lib.format.open_memmap(file, "w+", "f4", (1 << 36,))  # sparse, and minutes to read
    ours, theirs = pty.openpty()
    (tmp_path / "tmp").mkdir()
    with subprocess.Popen(
        [STEPSCOPE, "check", dump.folder], stderr=theirs, env=os.environ | {"TMPDIR": str(tmp_path / "tmp")}
    ) as process:
        shown = b""
        while b"iB" not in shown:
            shown += os.read(ours, 100)
        process.terminate()
    os.close(ours)
    os.close(theirs)
    file.unlink()
    assert b"0%  0 tensors" in shown
    assert (process.returncode, list((tmp_path / "tmp").iterdir())) == (1, [])


@pytest.mark.parametrize("time, unreadable", [("1.7E+15", 0), ('"1,700,000"', 1)])
def test_a_table_whose_times_a_spreadsheet_has_changed(tmp_path, tool, time, unreadable):
    rows = ["Op Name,Timestamp,Slot,Max Value", "Z-op1,1.7E+15,0.0,nan", f"A-op2,{time},0,nan"]
    Dump(tmp_path, None).write("Net/0/0/statistic.csv", "\n".join(rows))
    reply = tool("check", tmp_path)[1]
    assert (brief(reply), reply["unreadable"]) == ([("nan", 1, "Z-op1")], unreadable)


def test_statistics_that_cannot_show_a_nan_do_not_prove_health(tmp_path, tool):
    dump = Dump(tmp_path).save_statistics(1, {RELU: [1, 2]})
    assert tool("check", tmp_path)[0] == 0
    table = dump.step_folder(1) / "statistic.csv"
    table.write_text(table.read_text().replace("L2Norm Value", "Count").replace("2.23607", "2"))
    status, reply = tool("check", tmp_path)
    assert status == 1 and "ReLU-op2: statistic.csv has no NaN count" in reply["faults"][0]
