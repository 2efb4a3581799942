"""From a job's chunks to slices, statistics, differences and files, against NumPy."""

import io

import grpc
import numpy as np
import pytest

from harness import graphs
from harness.graphs import MATMUL, RELU, WEIGHT
from harness.server import until
from harness.wire import DTYPES, FAILED, OK, Session, message, tensor_chunks


def send(job, *streams):
    return job.call("SendTensors", *(chunk for stream in streams for chunk in stream)).status


def random_values(random, dtype, shape):
    if dtype == "bool":
        return random.random(shape) < 0.5
    if not dtype.startswith("float"):
        return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    values = random.normal(0, 100, shape).astype(dtype)
    values.flat[random.integers(0, values.size, 8)] = [np.nan, np.inf, -np.inf, 0] * 2
    return values


def random_slice(random, shape):
    def bound(size):
        return None if random.random() < 0.3 else int(random.integers(-size - 2, size + 3))

    ranges = random.choice(len(shape), 2)
    return tuple(
        slice(bound(size), bound(size), int(random.choice([1, 2, -1, -3])))
        if axis in ranges
        else int(random.integers(-size, size))
        for axis, size in enumerate(shape)
    )


def spelled(index):
    items = [f"{it.start}:{it.stop}:{it.step}" if isinstance(it, slice) else str(it) for it in index]
    return f"[{','.join(items)}]".replace("None", "")


@pytest.mark.parametrize("dtype", DTYPES)
def test_slices_and_statistics_agree_with_numpy(job, session, dtype):
    random = np.random.default_rng(DTYPES.index(dtype))
    for _ in range(4):
        values = random_values(random, dtype, random.integers(1, 24, random.integers(1, 4)))
        assert send(job, tensor_chunks(RELU, values, size=int(random.integers(50, 3000)))) == OK
        for _ in range(6):
            index = random_slice(random, values.shape)
            shown = session.tensor(RELU, shape=spelled(index))
            np.testing.assert_array_equal(np.array(shown["value"], dtype).ravel(), values[index].ravel())
        statistics, finite = shown["statistics"], values[np.isfinite(values)]
        assert statistics["overall_count"] == values.size
        if dtype == "bool":
            assert statistics["overall_true_count"] == values.sum()
        elif finite.size:
            assert (statistics["overall_min"], statistics["overall_max"]) == (
                finite.min().item(),
                finite.max().item(),
            )
            assert statistics["overall_avg"] == pytest.approx(finite.astype("f8").mean(), rel=1e-9, abs=1e-9)
            assert statistics["overall_nan_count"] == np.isnan(values).sum()
            assert statistics["overall_neg_zero_count"] == (finite < 0).sum()


def test_the_page_asks_and_the_job_answers(job, session):
    values = np.float32([[1, 2, 3], [4, 5, np.nan]])
    assert "dtype" not in session.post("tensor-history", name=RELU)["tensor_history"][0]
    view = job.waiting.result().view_cmd
    assert ([each.node_name for each in view.tensors], view.level) == ([RELU, MATMUL], 2)
    job.call(
        "SendTensorBase",
        message("TensorBase", data_type=11, shape=[2, 3], data_size=24),
        message("TensorBase", shape=[0]),
    )
    waiting = job.wait()
    assert session.tensor(RELU)["tensor_status"] == "uncached"
    assert waiting.result().view_cmd.level == 0
    send(job, tensor_chunks(RELU, values))
    assert session.tensor(RELU)["value"] == [[1, 2, 3], [4, 5, "NaN"]]
    assert session.tensor(MATMUL)["tensor_status"] == "empty"


@pytest.mark.parametrize("compression", [None, grpc.Compression.Gzip])
def test_several_large_tensors_in_one_stream(connect, session, compression):
    job = connect(compression=compression).attach()
    job.step = 1
    waiting = job.wait()
    session.reach("waiting", step=1)
    before = np.arange(3 << 20, dtype="f4").reshape(3072, 1024) % 1000
    now = before + (before > 500)
    assert (
        send(job, tensor_chunks(WEIGHT, now, size=now.nbytes), tensor_chunks(WEIGHT, before, iter="prev"))
        == OK
    )
    compared = session.get("tensor-comparisons", name=f"{WEIGHT}:0", shape="[0,500:502]")["tensor_value"]
    assert compared["diff"] == [[500, 500, 0], [501, 502, 1]]
    assert compared["statistics"]["overall_pos_zero_count"] == (before > 500).sum()
    assert compared["curr_step_statistics"]["overall_avg"] == pytest.approx(now.mean(dtype="f8"))
    assert session.tensor(WEIGHT)["value"] == "Too large to show."
    assert not waiting.done()


@pytest.mark.parametrize(
    "fault", [{"dims": [7]}, {"dims": [5]}, {"dims": [-6]}, {"dims": [1 << 62, 8]}, {"data_type": 13}]
)
def test_content_that_does_not_fit_is_refused_and_asked_for_again(job, session, fault):
    assert send(job, tensor_chunks(RELU, np.ones(6, "f4"), size=8, **fault)) == FAILED
    assert session.tensor(RELU)["tensor_status"] == "empty"
    assert job.waiting.result().view_cmd.tensors[0].node_name == RELU
    assert send(job, tensor_chunks(RELU, np.ones(6, "f4"))) == OK
    assert session.tensor(RELU)["value"] == [1] * 6


def test_the_cache_keeps_to_its_budget(start_server, connect):
    server = start_server("--tensor-cache-size", 1)
    job, session = connect(to=server).attach(), Session(server)
    for name in (MATMUL, RELU):
        send(job, tensor_chunks(name, np.ones(150_000, "f4")))
    send(job, tensor_chunks(WEIGHT, np.ones(300_000, "f4"), size=1 << 16))
    statuses = [session.tensor(name, shape="[0]")["tensor_status"] for name in (MATMUL, RELU, WEIGHT)]
    assert statuses[:2] in (["uncached", "cached"], ["uncached", "uncached"]) and statuses[2] == "oversize"
    assert server.metric("stepscope_tensor_cache_bytes") <= 1 << 20


def test_a_stream_that_is_cut_off_gives_its_memory_back(server, job):
    def stalls():
        yield next(tensor_chunks(RELU, np.ones(1 << 20, "f4"), size=1 << 16))
        until(lambda: calls and calls[0].done())

    calls = []
    calls.append(job.begin("SendTensors", stalls()))
    until(lambda: server.metric("stepscope_tensor_cache_bytes") == 4 << 20)
    calls[0].cancel()
    until(lambda: server.metric("stepscope_tensor_cache_bytes") == 0)


def test_bfloat16_is_downloaded_as_float32_and_only_once(server, job, session):
    values = np.float32([[1.5, -2], [np.inf, 0]])
    send(job, tensor_chunks(RELU, (values.view("u4") >> 16).astype("u2"), data_type=46))
    session.post("tensor-files/load", name=f"{RELU}:0")
    reply = server.request("GET", session.path + "tensor-files/download", name=f"{RELU}:0")
    assert 'filename="ReLU.ReLU-op2.0.0.' in reply.headers["Content-Disposition"]
    np.testing.assert_array_equal(np.load(io.BytesIO(reply.body)), values, strict=True)
    assert server.request("GET", session.path + "tensor-files/download", name=f"{RELU}:0").code == "5054B284"


def test_a_node_with_more_edges_than_a_turn_writes(connect, session):
    inputs, name, user = list(graphs.chain(5000)), "Default/AddN-op5000", "Default/Neg-op5001"
    job = connect().attach(graphs.graph(dict.fromkeys(inputs, ()) | {name: inputs, user: [name]}))
    job.step = 1
    waiting = job.wait()
    session.reach("waiting", step=1)
    rows = session.post("tensor-history", name=name, graph_name="kernel_graph_0")["tensor_history"]
    assert [row["name"] for row in rows] == [f"{each}:0" for each in [name, *inputs]]
    assert [each.node_name for each in waiting.result().view_cmd.tensors] == [name, *inputs]
    nodes = session.get("tensor-graphs", tensor_name=f"{name}:0", graph_name="kernel_graph_0")["graph"][
        "nodes"
    ]
    assert [node["name"] for node in nodes] == [*inputs, user, name]
    assert (list(nodes[-1]["input"]), list(nodes[-1]["output"])) == (inputs, [user])
