"""A job that a test steers call by call, over real gRPC with real protobuf, and its session over HTTP."""

import functools
import subprocess
from urllib.parse import quote

import grpc
import numpy as np
from google.protobuf import descriptor_pb2, message_factory

from harness import graphs
from harness.server import PATIENCE, ROOT, until

OK, FAILED, PENDING = 0, 1, 2
SESSIONS = "/v1/mindinsight/debugger/sessions"
DTYPES = ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
DTYPES += ["float16", "float32", "float64"]


@functools.cache
def _messages():
    schemas = ["proto/debugger.proto", "proto/stepscope.proto"]
    described = subprocess.check_output(["protoc-c", "-o", "/dev/stdout", *schemas], cwd=ROOT)
    return message_factory.GetMessages(descriptor_pb2.FileDescriptorSet.FromString(described).file)


def message(kind, /, **fields):
    return _messages()[kind if "." in kind else f"debugger.{kind}"](**fields)


def tensor_chunks(name, values, size=3 << 20, **more):
    values = np.asarray(values)
    content = values.tobytes()
    fields = {
        "node_name": name,
        "slot": "0",
        "dims": values.shape,
        "data_type": DTYPES.index(values.dtype.name) + 1,
    }
    for start in range(0, max(len(content), 1), size):
        piece = {"tensor_content": content[start : start + size], "finished": start + size >= len(content)}
        yield message("TensorProto", **fields | piece | more)


class Job:
    """With no name it is MindSpore."""

    def __init__(self, server, name=None, rank=0, world_size=1, metadata=(), host="127.0.0.1", **options):
        self.step, self.metadata = 0, list(metadata)
        if name is not None:
            self.metadata += [("stepscope-job", quote(name, safe="")), ("stepscope-rank", str(rank))]
            self.metadata += [("stepscope-world-size", str(world_size))]
        own = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
        own += [("grpc.max_receive_message_length", -1)]
        self.channel = grpc.insecure_channel(f"{host}:{server.debugger_port}", own, **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.channel.close()

    def begin(self, method, messages, metadata=()):
        """A future. The messages may be bytes."""
        path = method if method.startswith("/") else f"/debugger.EventListener/{method}"
        call = self.channel.stream_unary(path, response_deserializer=type(message("EventReply")).FromString)
        encoded = (each if isinstance(each, bytes) else each.SerializeToString() for each in messages)
        return call.future(encoded, PATIENCE, [*self.metadata, *metadata])

    def call(self, method, *messages):
        return self.begin(method, messages).result()

    def hello(self, version="2.3.0", **more):
        return self.call(
            "SendMetadata", message("Metadata", backend="GPU", ms_version=version, cur_step=self.step, **more)
        )

    def send_graph(self, proto=None, size=3 << 20):
        proto = graphs.graph(graphs.NET) if proto is None else proto
        pieces = [proto[start : start + size] for start in range(0, len(proto), size)]
        return self.call("SendGraph", *(message("Chunk", buffer=piece) for piece in pieces))

    def attach(self, proto=None):
        assert self.hello().version_matched
        assert self.send_graph(proto).status == OK
        return self

    def wait(self, metadata=(), **more):
        """A future for the next command."""
        return self.begin(
            "WaitCMD", [message("Metadata", backend="GPU", cur_step=self.step, **more)], metadata
        )

    def hit(self, watchpoint, *names):
        hits = [
            message("WatchpointHit", id=watchpoint, tensor={"node_name": name, "slot": "0"}) for name in names
        ]
        assert self.call("SendWatchpointHits", *hits).status == OK

    def report(self, **fields):
        return self.call("/stepscope.Job/SendReport", message("stepscope.Report", **fields))


class Session:
    def __init__(self, server, number="0"):
        self.server, self.id = server, number
        self.path, self.api = f"{SESSIONS}/{number}/", f"/api/v1/sessions/{number}"

    @classmethod
    def named(cls, server, name):
        (number,) = (
            each["id"] for each in server.get("/api/v1/sessions")["sessions"] if each["name"] == name
        )
        return cls(server, number)

    @classmethod
    def of_dump(cls, server, folder):
        session = cls(server, server.post(SESSIONS, {"session_type": "OFFLINE", "dump_dir": f"./{folder}"}))
        session.reach("waiting")
        return session

    def get(self, route, **query):
        return self.server.get(self.path + route, **query)

    def post(self, route, **body):
        return self.server.post(self.path + route, body)

    def refusal(self, route, **body):
        return self.server.request("POST", self.path + route, body).code

    def status(self, route="", **query):
        return self.server.get(self.api + route, **query)

    def reach(self, state, **more):
        def check():
            status = self.status()
            return status if {"state": state, **more}.items() <= status.items() else None

        return until(check, f"{state} with {more}")

    def go(self, steps=1):
        return self.post("control", mode="continue", steps=steps)

    def watch(self, condition="tensor_overflow", **params):
        params = [{"name": name, "value": value} for name, value in params.items()]
        return self.post("create-watchpoint", condition={"id": condition, "params": params})["id"]

    def tensor(self, name, **query):
        return self.get("tensors", name=f"{name}:0", detail="data", **query)["tensor_value"]
