"""The recipes of docs/clusters.md, on two hosts in network namespaces."""

import contextlib
import sys

import pytest

from harness.hosts import can_make_hosts, cluster
from harness.runs import finish
from harness.server import STEPSCOPE, until
from harness.together import together
from training import stuck
from training.parts import marked_line

pytestmark = [
    pytest.mark.client,
    pytest.mark.skipif(not can_make_hosts(), reason="needs the right to make network namespaces"),
]


def watched(*command):
    return STEPSCOPE, "run", "--report", "r.json", "--", sys.executable, *command


def partition_under_torchrun(folder):
    with cluster(folder) as (hosts, variables, ask), contextlib.ExitStack() as stack:
        for node, host in enumerate(hosts):
            launcher = [
                "-m",
                "torch.distributed.run",
                "--nnodes",
                2,
                "--node-rank",
                node,
                "--nproc-per-node",
                2,
            ]
            command = watched(
                *launcher, "--master-addr", hosts[0].address, stuck.__file__, "trains_until_told", 0
            )
            stack.enter_context(host.start(*command, **variables))
        until(lambda: len([*folder.glob("*/training *")]) == 4)
        until(
            lambda: ask("show")["hosts"] and len(ask("jobs")["jobs"]) == 1 and len(ask("show")["hosts"]) == 2
        )
        hosts[1].call("ip", "link", "set", "cable", "down")
        (found,) = until(lambda: [it for it in ask("show")["findings"] if it["kind"] == "hang"])
        assert (found["level"], found["ranks"]) == ("warning", [2, 3]), found
        assert "does not answer, on south" in found["detail"], found


def crash_with_a_command_for_each_rank(folder):
    with cluster(folder) as (hosts, variables, ask), contextlib.ExitStack() as stack:
        variables |= {"MASTER_ADDR": hosts[0].address, "MASTER_PORT": "29500", "WORLD_SIZE": "2"}
        command = watched(stuck.__file__, "segfaults", 0)
        started = [
            stack.enter_context(host.start(*command, RANK=str(rank), **variables))
            for rank, host in enumerate(hosts)
        ]
        outcomes = [finish(host.folder, process) for host, process in zip(hosts, started)]
        (job,) = ask("jobs")["jobs"]
        for findings in [*(done.findings for done in outcomes), ask("show")["findings"]]:
            alarms = [(it["kind"], it["ranks"], it["line"]) for it in findings if it["level"] != "note"]
            assert alarms == [("crash", [1], marked_line(stuck.segfaults))], findings
        assert (job["state"], sorted(ask("show")["hosts"])) == ("failed", ["north", "south"])
        assert all(f"stepscope show {job['id']}" in done.err for done in outcomes)


def test_one_report_covers_both_hosts(tmp_path):
    together(tmp_path, partition_under_torchrun, crash_with_a_command_for_each_rank)
