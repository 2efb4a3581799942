"""MindSpore's files. `./dev conformance profiler` covers MindInsight's routes in depth."""

import csv
import io

import pytest

from harness.profiles import EPOCH_US, GIB, write_mindspore, write_msprof, write_operators

OURS, THEIRS = "/api/v1/profile", "/v1/mindinsight/profile"
PLACE = {"train_id": "run", "dir": "run", "profile": "profiler", "device_id": "0"}


@pytest.fixture
def folder(logdir):
    return write_mindspore(logdir / "run")


def search(server, **query):
    return server.post(f"{THEIRS}/ops/search", {"op_type": "aicore_detail", **query}, **PLACE)


def test_our_routes_give_it_the_shape_of_a_trace(server, folder):
    profile = server.get(OURS, run="run")
    assert (profile["kind"], profile["slowest"]) == ("mindspore", "1")
    assert profile["devices"][1] == {
        "id": "1",
        "steps": 3,
        "total_ms": 20,
        "input_ms": 8,
        "compute_ms": 10,
        "update_ms": 2,
        "wait_ms": None,
        "other_ms": None,
        "communication_ms": 4,
        "peak_bytes": 1.5 * GIB,
        "capacity_bytes": 32 * GIB,
        "views": ["aicore_type", "aicore_detail"],
        "has": ["queues", "pipeline", "cpu", "flops", "links", "marey", "strategy"],
    }
    table = server.get(f"{OURS}/operators", run="run")
    assert (table["views"], table["rows"][0]) == (
        ["aicore_type", "aicore_detail"],
        ["MatMul", 6000, 2, 92.308, 3000],
    )
    [pool] = server.get(f"{OURS}/memory", run="run")["pools"]
    assert pool["points"] == [[0, GIB / 2], [1, 1.5 * GIB], [2, GIB]]
    timeline = server.get(f"{OURS}/timeline", run="run")
    assert (timeline["events"], [track["thread"] for track in timeline["tracks"]]) == (9, ["Steps", "2"])


def test_advice_comes_weightiest_first(server, folder):
    advice = server.get(f"{OURS}/advice", run="run", device="1")["advice"]
    assert [(piece["kind"], piece["figure"]) for piece in advice] == [
        ("input_bound", 40),
        ("straggler", 77.8),
        ("dominant_operator", 92.3),
        ("empty_queue", 50),
        ("busy_cpu", 92),
        ("communication", 20),
        ("slow_dataset_operator", 87.5),
        ("slow_link", 33.3),
    ]


def test_the_marey_graph_aligns_clocks_at_the_end_of_a_collective(server, folder):
    maps = server.get(f"{THEIRS}/marey-graph/timeline", step=2, device_type="ascend", **PLACE)["maps"]
    assert [maps[device]["AllReduce-op3"]["ed"] for device in maps] == [215_000, 215_000]
    assert [maps[device]["MatMul-op1"]["st"] for device in maps] == [201_000, 208_000]


def test_msprof_files_share_one_clock(server, logdir):
    write_msprof(logdir / "run")
    assert server.get(f"{THEIRS}/msprof_timeline_option", **PLACE) == {"rank_list": [0], "model_list": [1]}
    events = server.get(f"{THEIRS}/msprof_timeline", kind="detail", scope_name="true", **PLACE)
    spans = {event["name"]: event["ts"] for event in events if event["ph"] == "X"}
    assert spans == dict.fromkeys(
        ["Model 1 Iteration 1", "Default/fc/MatMul-op1", "Default", "fc"], f"{EPOCH_US}.001"
    )
    tracks = server.get(f"{OURS}/timeline", run="run")["tracks"]
    assert [track["process"] for track in tracks] == ["Step Trace", "Ascend Hardware"]


def test_a_changed_file_is_read_again(server, folder):
    for name in "Cast-op1", "Conv-op1", "Tile-op1":  # each the same size, and within a tick of the file clock
        write_operators(folder, 0, {name: 1})
        assert [row[1] for row in search(server)["object"]] == [name]
    (folder / "framework_raw_0.csv").unlink()
    assert search(server)["size"] == 0


def test_a_long_table_is_filtered_sorted_and_paged_over_many_turns(server, folder):
    times = {f"{'Add' if n % 3 else 'Mul'}-op{n}": n * 7919 % 1000 + 1 for n in range(10_000)}
    write_operators(folder, 0, times)
    reply = search(
        server,
        filter_condition={"kernel_type": {"in": ["Add"]}},
        sort_condition={"name": "avg_execution_time"},
        group_condition={"limit": 50, "offset": 3},
    )
    wanted = sorted((name for name in times if name.startswith("Add")), key=lambda name: -times[name])
    assert (reply["size"], [row[1] for row in reply["object"]]) == (len(wanted), wanted[150:200])


def rewritten(text, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(csv.reader(io.StringIO(text)))
    return out.getvalue()


def test_a_step_traces_header_may_be_retyped(server, folder):
    clean = server.get(f"{THEIRS}/training-trace/graph", **PLACE)
    path = folder / "step_trace_raw_0_detail_time.csv"
    path.write_text(
        path.read_text().replace(",", ", ").replace("total", "Total").replace("step_num", "STEP_NUM")
    )
    assert server.get(f"{THEIRS}/training-trace/graph", **PLACE) == clean


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: "\n" + text.replace("\n", "\n\n"),
        lambda text: text + ",,,\n",
        str.rstrip,
        lambda text: rewritten(text, quoting=csv.QUOTE_ALL),
        lambda text: rewritten(text, delimiter=";"),
        lambda text: rewritten(text, delimiter="\t"),
    ],
    ids=["crlf", "mark", "blank lines", "empty row", "no last line end", "quoted", "semicolons", "tabs"],
)
def test_csv_as_people_save_it_reads_the_same(server, folder, save):
    def read():
        return (
            search(server),
            server.get(f"{THEIRS}/training-trace/graph", **PLACE),
            server.get(f"{THEIRS}/communication-data", **PLACE),
            server.post(f"{THEIRS}/minddata-pipeline/op-queue", **PLACE),
        )

    clean = read()
    for path in folder.glob("*.csv"):
        path.write_bytes(save(path.read_text()).encode())
    assert read() == clean
