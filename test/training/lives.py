"""Jobs made of several processes."""

import concurrent.futures
import multiprocessing
import sys

import torch

from training.parts import FEATURES, mlp, train


def _trial(number):
    model = mlp()
    train(model, lambda step, x, y: (model(x).abs() - 9.0 * (number == 1 and step == 3)).sqrt().mean())


def forked_trials():
    trials = [multiprocessing.get_context("fork").Process(target=_trial, args=[n]) for n in range(4)]
    for trial in trials:
        trial.start()
    for trial in trials:
        trial.join()


class _Remote(torch.utils.data.Dataset):
    """Each record comes from a server that the worker itself starts."""

    def __len__(self):
        return 4

    def __getitem__(self, index):
        import grpc

        server = grpc.server(concurrent.futures.ThreadPoolExecutor(1))
        echo = {"Get": grpc.unary_unary_rpc_method_handler(lambda request, _: request)}
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("Store", echo)])
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        with grpc.insecure_channel(f"127.0.0.1:{port}") as channel:
            (value,) = channel.unary_unary("/Store/Get")(bytes([index + 1]), timeout=60)
        server.stop(None).wait()
        return torch.full([FEATURES], float(value))


def workers_that_use_grpc():
    model = mlp()
    for _ in range(2):  # the second time, the client is connected when the worker is forked
        loader = iter(
            torch.utils.data.DataLoader(_Remote(), 2, num_workers=1, multiprocessing_context="fork")
        )
        train(model, lambda step, x, y, loader=loader: model(next(loader)).square().mean(), steps=2)
    assert "grpc" not in sys.modules
