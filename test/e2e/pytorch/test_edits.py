"""Comparisons and saved watchpoints, across an edit of the program."""

import json
import random
import runpy
import shutil
import subprocess
from collections import Counter

import numpy as np
import pytest
import torch
from torch import nn

import stepscope
from harness.attached import attached
from harness.jobs import Driver, address_of
from harness.server import PATIENCE, ROOT, STEPSCOPE
from training.parts import FEATURES, train

pytestmark = pytest.mark.client

PROGRAM = """\
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(4, 4) for _ in range(3))

    def forward(self, v0):
        {}

torch.manual_seed(0)
model = Net().double()
optimizer = torch.optim.SGD(model.parameters(), 0.01)
for step in range(2):
    optimizer.zero_grad()
    model(torch.randn(3, 4, dtype=torch.float64) + NOISE).square().mean().backward()
    optimizer.step()
"""
FIRST_LINE = PROGRAM.splitlines().index("        {}") + 1
CALLS = [
    "self.layers[{layer}]({a})",
    "{a}.tanh()",
    "{a} * {factor}",
    "{a} * {b}.sigmoid()",
    "{a} + {b}",
    "torch.cat([half * {factor} for half in {a}.chunk(2, 1)[::-1]], 1)",
    "({a} + {b}.sin()) * {factor}",
]
HARMLESS = ["{}.clamp(-1e9, 1e9)", "({} * 1.0)", "({} + 0.0)", "{}.clone()"]
SEEDS = range(16)


@pytest.fixture
def dump(logdir, nowhere):
    def save(name, job):
        with stepscope.attach(address=nowhere, dump=logdir / name, dump_steps="1-2"):
            job()

    return save


def compare(server, a="a", b="b"):
    first, second = (server.post("/api/v1/sessions", {"dump": name})["id"] for name in (a, b))
    reply = server.get(f"/api/v1/sessions/{first}/diff", other=second)
    assert reply["done"] and not reply["unreadable"]
    return reply


def program(path, lines, noise=0.0):
    path.write_text(PROGRAM.format("\n        ".join(lines)))
    return lambda: runpy.run_path(str(path), {"NOISE": noise})


def random_statements(chance, count):
    """Statement N sets vN. Each is a template and the fields to fill it with."""
    statements = [(CALLS[0], {"layer": 0, "a": 0, "b": 0})]
    for number in range(2, count + 1):
        a, b = chance.randrange(max(0, number - 3), number), chance.randrange(number)
        fields = {"a": a, "b": b, "layer": chance.randrange(3), "factor": chance.choice([0.5, 2.0])}
        statements.append((chance.choice(CALLS), fields))
    return statements


def spell(chance, statements, changed=None):
    """With harmless operators here and there, and independent statements in some order.

    Returns the lines, the types of the harmless operators, and the line of the statement `changed`.
    """
    lines, harmless, changed_at, done = [], [], None, {0}

    def harm_not(text):
        template = chance.choice(HARMLESS)
        harmless.append(["clamp", "mul", "add", "clone"][HARMLESS.index(template)])
        return template.format(text)

    while waiting := [
        (number, template, fields)
        for number, (template, fields) in enumerate(statements, 1)
        if number not in done and {fields["a"], fields["b"]} <= done
    ]:
        number, template, fields = waiting[0] if chance.random() < 0.8 else chance.choice(waiting)
        fields = {**fields, "a": f"v{fields['a']}", "b": f"v{fields['b']}"}
        if chance.random() < 0.12:
            fields["a"] = harm_not(fields["a"])
        if number == changed:
            fields["factor"], changed_at = 0.7, FIRST_LINE + len(lines)
        lines.append(f"v{number} = {template.format(**fields)}")
        if chance.random() < 0.15:
            lines.append(f"v{number} = {harm_not(f'v{number}')}")
        done.add(number)
    total = ", ".join(f"v{number}" for number in range(1, len(statements) + 1))
    return [*lines, f"return torch.stack([{total}])"], harmless, changed_at


def check_seed(seed, server, dump, folder):
    """With noise, values are close but never equal, as on a GPU, and so cannot help to pair operators."""
    chance, is_planted, noise = random.Random(seed), seed % 2, 1e-13 * (seed % 4 >= 2)
    statements = [*random_statements(chance, 11), (CALLS[2], {"a": 11, "b": 0, "factor": 2.0})]
    scaling = [number for number, (call, _) in enumerate(statements, 1) if "factor" in call]
    new, new_harmless, line = spell(chance, statements, chance.choice(scaling) if is_planted else None)
    old, old_harmless, _ = spell(chance, statements)
    dump(f"a{seed}", program(folder / f"a{seed}.py", new, noise))
    dump(f"b{seed}", program(folder / f"b{seed}.py", old))
    reply = compare(server, f"a{seed}", f"b{seed}")

    own = [each for each in reply["findings"] if not each["follows"]]
    origins = {(each["step"], each["line"], each["name"].partition("-")[0]) for each in own}
    assert origins == ({(1, line, "Default/mul")} if is_planted else set()), seed
    assert (reply["only_in_a"]["tensors"], reply["only_in_b"]["tensors"]) == (0, 0), seed
    removed, added = (
        Counter(each["type"] for each in reply[side]["items"] if not each["backward"])
        for side in ("removed", "added")
    )
    assert not removed - Counter(new_harmless) and not added - Counter(old_harmless), seed
    assert Counter(new_harmless) - removed == Counter(old_harmless) - added, seed


def test_diff_finds_exactly_the_planted_difference(server, dump, tmp_path):
    for seed in SEEDS:
        check_seed(seed, server, dump, tmp_path)


LINES = ["v1 = self.layers[0](v0)", "v2 = v1 * 2.0", "v3 = self.layers[1](v2.tanh())", "return v3 * v1"]


def test_an_added_clamp_is_listed_apart_and_is_no_difference(dump, logdir, tmp_path):
    dump("a", program(tmp_path / "a.py", LINES))
    dump("b", program(tmp_path / "b.py", [LINES[0], "v1 = v1.clamp(-1e9, 1e9)", *LINES[1:]]))
    done = subprocess.run(
        [STEPSCOPE, "diff", "a", "b"], cwd=logdir, capture_output=True, text=True, timeout=PATIENCE
    )
    agreement, added = done.stdout.split("\n\n")[0], done.stdout.partition("\nAdded in b:\n")[2].splitlines()
    assert (done.returncode, agreement) == (0, "The tensors that were compared agree.")
    assert added[0].startswith("    Default/clamp-op4, ") and added[0].endswith(f"b.py:{FIRST_LINE + 1}")
    assert "in the backward pass" in added[1] and "Only in" not in done.stdout


def test_a_clamp_that_moves_to_another_part_of_a_tensor_is_no_difference(server, dump, tmp_path):
    for name, half in ("a", "q"), ("b", "k"):
        lines = ["q, k = self.layers[0](v0).chunk(2, 1)", f"{half} = {half}.clamp(-9, 9)", "return q @ k.T"]
        dump(name, program(tmp_path / f"{name}.py", lines))
    reply = compare(server)
    assert (reply["findings"], reply["removed"]["items"][0]["code"]) == ([], "q = q.clamp(-9, 9)")


def test_a_difference_names_the_added_operator_that_caused_it(server, dump, tmp_path):
    dump("a", program(tmp_path / "a.py", LINES))
    dump("b", program(tmp_path / "b.py", [LINES[0], "v1 = v1.clamp(min=0)", *LINES[1:]]))
    first = compare(server)["findings"][0]
    assert (first["name"], first["other_name"]) == ("Default/mul-op4", "Default/mul-op5")
    assert first["detail"].endswith("In the second dump it reads Default/clamp-op4, which the other lacks.")


@pytest.mark.parametrize("noise", [0.0, 1e-13], ids=["equal", "rounded otherwise"])
def test_layers_that_an_edit_renumbers_are_paired(server, dump, noise):
    def job(extra, noise):
        torch.manual_seed(0)
        first, *others = [
            layer for _ in range(4) for layer in (nn.Linear(FEATURES, FEATURES), nn.LayerNorm(FEATURES))
        ]
        model = nn.Sequential(first, *extra, *others).double()
        for parameter in model.parameters():
            parameter.data += noise
        train(model, lambda step, x, y: (model(x.double()) * x).sum(), steps=2)

    dump("a", lambda: job([], 0))
    dump("b", lambda: job([nn.Identity(), nn.Hardtanh(-1e9, 1e9)], noise))
    reply = compare(server)
    assert (reply["findings"], reply["removed"]["count"]) == ([], 0)
    assert [each["name"].partition("-")[0] for each in reply["added"]["items"]] == [
        "Default/2/hardtanh",
        "Gradients/Default/2/hardtanh",
    ]


def watch_saved(server, job, nodes):
    """Runs the job up to step 0, and leaves a watchpoint on these nodes."""
    with attached(server, job) as paused:
        paused.driver.watch("tensor_too_large", nodes, max_gt=-1e9)


def hit_lines(server, job):
    """The code of the operators at which the job stops by itself."""
    with attached(server, job, wait=True) as paused:
        paused.step()
        return [paused.get("/node", node=hit["node_name"])["source"]["code"] for hit in paused.driver.hits()]


CHAIN = ["v1 = self.layers[0](v0)", "v2 = v1 * 2.0", "v3 = v2 * 3.0", "v4 = v3.tanh() * 4.0", "return v4"]


@pytest.mark.parametrize(
    ("lines", "watched"),
    [
        ([CHAIN[0], "v1 = v1.clamp(-9, 9)", *CHAIN[1:]], [CHAIN[2]]),
        ([CHAIN[0], "v1 = v1 * 1.0", *CHAIN[1:]], [CHAIN[2]]),  # another operator gets its very name
        ([CHAIN[0], "v2 = v1", *CHAIN[2:]], [CHAIN[2]]),
        ([CHAIN[0], "v1 = v1 * 1.0", CHAIN[1], "v3 = 5 * v2", *CHAIN[3:]], ["v3 = 5 * v2"]),
        ([*CHAIN[:2], "v3 = v2", *CHAIN[3:]], []),
    ],
    ids=["one added", "a twin added", "a twin removed", "its line changed", "itself removed"],
)
def test_a_saved_watchpoint_follows_its_operator(start_server, tmp_path, lines, watched):
    server = start_server()
    watch_saved(server, program(tmp_path / "a.py", CHAIN), ["Default/mul-op5"])
    server.stop()
    assert hit_lines(start_server(), program(tmp_path / "b.py", lines)) == watched


def test_a_watchpoint_that_matches_nothing_is_warned_of(server, tmp_path, capsys):
    watch_saved(server, program(tmp_path / "a.py", CHAIN), ["Default/tanh-op6"])
    with stepscope.attach(address=address_of(server), on_hit="exit") as attachment:
        program(tmp_path / "b.py", [LINES[0], "return v1"])()
    assert not attachment.findings
    assert capsys.readouterr().err.count("watchpoint 1 matches no node of this job") == 1
    driver = Driver(server)
    (coverage,) = driver.get("/watchpoints")["watchpoints"]
    assert (coverage["leaves"], [each["name"] for each in coverage["missing"]]) == (0, ["Default/tanh-op6"])
    command = [STEPSCOPE, "debug", f"{server.url}/#/debug/{driver.id}"]
    said = subprocess.run(command, input="watch\n", capture_output=True, text=True, timeout=PATIENCE).stdout
    assert "It matches no node" in said and "nothing that stands for Default/tanh-op6" in said


# Of the second mul of CHAIN. Every later release must find that operator by it.
LANDMARK = json.loads(
    "[3229604051,0,1,591615503,0,1,3423289716,0,1,3019928269,0,1,399459294,0,1,3453455206,1,3]"
)


@pytest.mark.parametrize(
    ("edit", "watched"),
    [
        ({"node": "Default/tanh-op2"}, [CHAIN[3]]),
        ({"node": "Default/mul-op2"}, []),
        ({"node": "Default/mul[5]_0"}, CHAIN[1:4]),
        ({"node": "Default/mul-op2", "landmark": LANDMARK}, [CHAIN[2]]),
    ],
    ids=["the only one of its stem", "one of several", "a group", "a landmark"],
)
def test_watchpoints_as_they_were_saved_before(start_server, tmp_path, edit, watched):
    server = start_server()
    watch_saved(server, program(tmp_path / "a.py", CHAIN), ["Default/mul-op5"])
    server.stop()
    (file,) = server.workspace.glob("watchpoints/*")
    saved = json.loads(file.read_text())
    saved["watchpoints"][0]["edits"][-1] = {"graph": "kernel_graph_0", "watched": True, **edit}
    file.write_text(json.dumps(saved))
    assert hit_lines(start_server(), program(tmp_path / "a.py", CHAIN)) == watched


def two_inputs(first, second):
    """They lie under those keys. A float makes no name, so they are then called `input`."""

    def job():
        optimizer = torch.optim.SGD((model := nn.Linear(2, 2)).parameters(), 0.1)
        for _ in range(2):
            given = {first: torch.from_numpy(np.ones(2)), second: torch.from_numpy(np.full(2, 2.0))}
            model.weight.mul(given[first]).add(given[second]).sum().backward()
            optimizer.step()

    return job


@pytest.mark.parametrize("has_landmark", [False, True])
def test_a_watchpoint_on_an_input_that_had_no_name(start_server, has_landmark):
    server = start_server()
    watch_saved(server, two_inputs(0.1, 0.2), ["Default/input-op3"])
    server.stop()
    (file,) = server.workspace.glob("watchpoints/*")
    saved = json.loads(file.read_text())
    if not has_landmark:
        del saved["watchpoints"][0]["edits"][-1]["landmark"]
    file.write_text(json.dumps(saved))
    with attached(start_server(), two_inputs("scale", "shift")) as paused:
        paused.step()
        assert [hit["node_name"] for hit in paused.driver.hits()] == ["Default/given.shift-op3"]
        assert paused.array(tensor="shift").tolist() == [2, 2]


def test_a_dump_whose_inputs_had_no_names_compares_with_a_new_one(server, dump):
    dump("a", lambda: (torch.manual_seed(0), two_inputs(0.1, 0.2)()))
    dump("b", lambda: (torch.manual_seed(0), two_inputs("scale", "shift")()))
    reply = compare(server)
    assert (reply["findings"], reply["removed"]["count"], reply["added"]["count"]) == ([], 0, 0)


def test_a_stored_dump_compares_with_one_of_the_edited_program(server, logdir, nowhere):
    shutil.copytree(ROOT / "test/stored/1/dump", logdir / "a")
    saved = next((logdir / "a").glob("rank_0/torch/0/2/Parameter.weight.*"))
    weight = nn.Parameter(torch.from_numpy(np.load(saved)))
    optimizer = torch.optim.SGD([weight], 0.0)
    with stepscope.attach(address=nowhere, dump=logdir / "b", dump_steps="3", on_hit="continue"):
        for step in range(3):
            optimizer.zero_grad()
            weight.add(step < 2).sqrt().sum().mul(8).backward()
            optimizer.step()
    reply = compare(server)
    assert (reply["findings"], reply["tensors"], reply["removed"]["count"]) == ([], 9, 0)
    assert [each["type"] for each in reply["added"]["items"]] == ["add"]
