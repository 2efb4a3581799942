"""A job made with the Python library, on a thread of the test, paused and ready to be inspected."""

import contextlib
import io
import itertools
import threading

import numpy as np

import stepscope
from harness.jobs import address_of, beside


class Paused:
    def __init__(self, server, driver):
        self.server, self.driver = server, driver
        self.get, self.step = driver.get, driver.step

    def request(self, path, **query):
        return self.server.request("GET", f"/api/v1/sessions/{self.driver.id}{path}", **query)

    def refusal(self, path, **query):
        reply = self.request(path, **query)
        assert reply.status != 200, reply.body
        return reply.status, reply.code, reply.json["error_msg"]

    def array(self, **operand):
        reply = self.request("/tensor/npy", **operand)
        assert reply.status == 200, (operand, reply.body)
        return np.load(io.BytesIO(reply.body))


@contextlib.contextmanager
def paused(server, one_step, at=1, last=None):
    """Calls one_step(job, step) for each step, which names the tensors and may return the loss."""
    is_abandoned = threading.Event()  # a job whose server has died would train for ever

    def train():
        job = stepscope.Job("net", address=address_of(server), wait=True, on_hit="pause")
        with job, np.errstate(all="ignore"), contextlib.suppress(stepscope.Terminated):
            for step in range(1, last + 1) if last else itertools.count(1):
                if is_abandoned.is_set():
                    break
                job.step(one_step(job, step))

    with beside(server, train) as (driver, future):
        try:
            driver.stopped()
            if at:
                driver.step(at)
            yield Paused(server, driver)
        finally:
            try:
                if not future.done() and not driver.get()["ended"]:
                    driver.post("control", mode="terminate")
            finally:
                is_abandoned.set()
            future.result()
