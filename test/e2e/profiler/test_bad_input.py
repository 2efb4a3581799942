import gzip
import json
import random
import re

import pytest

from harness.profiles import span, training_events, write_mindspore, write_msprof, write_trace

OURS, THEIRS = "/api/v1/profile", "/v1/mindinsight/profile"
PLACE = {"train_id": "run", "dir": "run", "run": "run", "profile": "profiler", "device_id": "0"}
EXTRAS = {
    "queue_info": {"type": "device_queue"},
    "minddata_op": {"type": "get_next"},
    "target-time-info": {"type": "tail"},
    "events": {"search": "m"},
    "queue": {"op_id": 1},
    "memory-breakdowns": {"graph_id": 1},
    "graphs": {"stage_id": 0},
    "msprof_timeline": {"kind": "detail", "scope_name": "true"},
}


def ask_everything(server):
    """The reply of every profile route, each of which is proper JSON."""
    replies = {}
    for route in server.get("/api/v1/routes")["routes"]:
        verb, path = route.split()
        if path.startswith((OURS, THEIRS)):
            body = {"op_type": "aicore_detail", **PLACE} if verb == "POST" else None
            query = {**PLACE, "device_type": "ascend", **EXTRAS.get(path.rsplit("/", 1)[1], {})}
            reply = replies[path] = server.request(verb, path, body, **query)
            assert reply.status in (200, 400), (path, reply.body)
            assert json.dumps(reply.json, allow_nan=False)
    return replies


def files_in(folder):
    return {path: path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()}


def test_every_route_answers_and_none_writes(server, logdir):
    write_mindspore(logdir / "run")
    write_msprof(logdir / "run")
    before = files_in(logdir)
    replies = ask_everything(server)
    assert len(replies) == 34 + 9
    assert [path for path, reply in replies.items() if reply.status != 200] == [
        f"{OURS}/holders"
    ]  # of traces
    assert files_in(logdir) == before


ODD_VALUES = [
    None,
    True,
    -1,
    1e308,
    -(2**63),
    2**63 - 1,
    float("nan"),
    "",
    "x",
    "\ud800\0",
    [],
    {},
    [[]],
    {"a": {}},
]


def with_odd_values(dice, value):
    if dice.random() < 0.08:
        return dice.choice(ODD_VALUES)
    if isinstance(value, dict):
        return {key: with_odd_values(dice, each) for key, each in value.items()}
    return [with_odd_values(dice, each) for each in value] if isinstance(value, list) else value


def damage(dice, path, content):
    if dice.random() < 0.15:
        return content[: dice.choice([0, dice.randrange(len(content))])]
    if ".json" in path.name:
        return json.dumps(with_odd_values(dice, json.loads(content))).encode()
    odd = b"0", b"-1", b"nan", b"-inf", b"1e308", b"9223372036854775807", b"-9223372036854775808"
    return re.sub(
        rb"\b[\d.]+\b", lambda number: dice.choice(odd) if dice.random() < 0.05 else number[0], content
    )


@pytest.mark.parametrize("kind", ["mindspore", "torch"])
def test_damaged_files_never_cause_a_fault(server, logdir, kind):
    if kind == "torch":
        for rank in 0, 1:
            write_trace(logdir / f"run/{rank}.pt.trace.json", training_events(), rank)
    else:
        write_mindspore(logdir / "run")
        write_msprof(logdir / "run")
    dice, clean, statuses = random.Random(3), files_in(logdir), set()
    for _ in range(25):
        for path, content in clean.items():
            path.write_bytes(damage(dice, path, content) if dice.random() < 0.6 else content)
        statuses |= {reply.status for reply in ask_everything(server).values()}
    assert statuses == {200, 400}


@pytest.mark.parametrize(
    ("name", "content", "route", "code", "cause"),
    [
        (
            "aicore_intermediate_0_type.csv",
            "a,b,c,d\nAdd,1,1,1\n\nMul,fast,1,1\n",
            "operators",
            "50546101",
            "line 4: total_time must be a number",
        ),
        ("aicore_intermediate_0_type.csv", "a,b,c,d\nAdd,1", "operators", "50546101", "line 2: the row ends"),
        (
            "step_trace_raw_0_detail_time.csv",
            'step_num,total\n"1,5',
            "steps",
            "50546101",
            "line 2: a quote is never closed",
        ),
        (
            "step_trace_raw_0_detail_time.csv",
            "a,b\n1,2\n",
            "steps",
            "50546101",
            "line 1: the header lacks the column 'total'",
        ),
        (
            "memory_usage_details_0.json",
            '{\n"1": {\n"lines": [1,',
            "memory",
            "50546085",
            "line 3: the file ends too soon",
        ),
        ("ascend_timeline_display_0.json", "[{},\n{]", "timeline", "50546085", "line 2: this is not JSON"),
    ],
)
def test_an_error_names_the_file_and_the_line(server, logdir, name, content, route, code, cause):
    (write_mindspore(logdir / "run") / name).write_text(content)
    reply = server.request("GET", f"{OURS}/{route}", run="run")
    assert (reply.status, reply.code) == (400, code)
    assert f"{name}, {cause}" in reply.json["error_msg"]


def test_a_trace_that_is_still_being_written_opens_once_it_is_whole(server, logdir):
    trace = write_trace(logdir / "run/a.pt.trace.json", training_events())
    whole = trace.read_bytes()
    for part, cause in (
        (b"", "ends too soon"),
        (whole[:3000], "ends too soon"),
        (gzip.compress(whole)[:300], "cut short"),
    ):
        trace.write_bytes(part)
        message = server.request("GET", OURS, run="run").json["error_msg"]
        assert trace.name in message and cause in message
    trace.write_bytes(whole)
    assert server.get(OURS, run="run")["devices"][0]["steps"] == 4


def test_a_trace_of_too_many_threads_is_refused(server, logdir):
    write_trace(logdir / "run/a.pt.trace.json", (span("a", 0, 1, tid=n) for n in range(10_001)))
    assert "more than 10000 threads" in server.request("GET", OURS, run="run").json["error_msg"]


@pytest.mark.parametrize(
    "query",
    [
        {"device": "7"},
        {"view": "pies"},
        {"sort": "colour"},
        {"order": "up"},
        {"limit": 10_001},
        {"offset": -1},
        {"width": 0},
        {"start": 5, "end": 4},
        {"end": "inf"},
        {"start": "nan"},
        {"run": ""},
        {"recording": "b.json"},
        {"at": "noon"},
        {"pool": "GPU 9"},
        {"base_run": "../up"},
        {"base_device": "7"},
        {"by": "name"},
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(server, logdir, query):
    write_trace(logdir / "run/a.pt.trace.json", training_events())
    routes = {"timeline": "width start end", "holders": "at pool", "comparison": "base_run base_device by"}
    route = next((route for route, names in routes.items() if query.keys() & set(names.split())), "operators")
    reply = server.request("GET", f"{OURS}/{route}", **{"run": "run", **query})
    assert (reply.status, reply.code) == (400, "50540002")
    assert any(f"'{word}'" in reply.json["error_msg"] for pair in query.items() for word in pair)


def test_no_path_leaves_the_base_folder(start_server, logdir, tmp_path):
    outside = write_trace(tmp_path / "outside/a.pt.trace.json", training_events())
    (logdir / "folder").symlink_to(outside.parent)
    (logdir / "file").mkdir()
    (logdir / "file" / outside.name).symlink_to(outside)
    server, following = start_server(), start_server("--follow-links", "--workspace", tmp_path / "other")
    for run in "../outside", str(outside.parent):
        assert following.request("GET", OURS, run=run).code == "50540002"
    for run in "folder", "file":
        assert server.request("GET", OURS, run=run).code == "50540008"
        assert following.get(OURS, run=run)["kind"] == "torch"
