"""A PyTorch job on a thread of the test, paused and ready to be inspected."""

import contextlib

import stepscope
from harness.jobs import address_of, beside
from harness.paused import Paused


@contextlib.contextmanager
def attached(server, job, wait=True):
    def run():
        with (
            contextlib.suppress(stepscope.Terminated),
            stepscope.attach(address=address_of(server), wait=wait, on_hit="pause"),
        ):
            job()

    with beside(server, run) as (driver, future):
        driver.stopped()
        yield Paused(server, driver)
        if not future.done() and not driver.get()["ended"]:
            driver.post("control", mode="terminate")
        future.result()
