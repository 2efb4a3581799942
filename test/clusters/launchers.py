"""The recipes of docs/clusters.md on real Slurm and Ray. `./dev clusters` runs them.

The two hosts are network namespaces with no way out, so neither program can reach anything else.
"""

import contextlib
import os
import secrets
import shlex
import sys
import tempfile
from pathlib import Path

from harness.hosts import cluster
from harness.server import PATIENCE, STEPSCOPE, until
from training import stuck
from training.parts import marked_line

SLURM = Path(os.environ["SLURM_ROOT"])
(PLUGINS,) = SLURM.glob("usr/lib/*/slurm-wlm")
SETTINGS = """
ClusterName=test
SlurmctldHost=north
AuthType=auth/none
CredType=cred/none
PluginDir={plugins}
ProctrackType=proctrack/pgid
SlurmdParameters=config_overrides
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/%n.log
NodeName=north,south CPUs=1
PartitionName=all Nodes=ALL Default=YES State=UP
"""


def check_one_hung_job(ask):
    (job,) = ask("jobs")["jobs"]
    shown = ask("show", job["id"])
    assert (sorted(shown["hosts"]), [it["world_size"] for it in shown["attempts"]]) == (
        ["north", "south"],
        [2],
    )
    alarms = [(it["kind"], it["ranks"], it["line"]) for it in shown["findings"] if it["level"] == "error"]
    assert (alarms, job["state"]) == (
        [("hang", [0], marked_line(stuck.logs_on_one_rank))],
        "stopped_at_finding",
    )


def test_srun(tmp_path):
    """The hosts share a home, as they do on most clusters."""
    (tmp_path / "slurm.conf").write_text(SETTINGS.format(plugins=PLUGINS, folder=tmp_path))
    slurm = {"SLURM_CONF": f"{tmp_path}/slurm.conf", "LD_LIBRARY_PATH": str(PLUGINS)}
    with cluster(tmp_path) as (hosts, variables, ask), contextlib.ExitStack() as stack:
        stack.enter_context(hosts[0].start(SLURM / "usr/sbin/slurmctld-wlm", "-D", **slurm))
        for host in hosts:
            daemon = [SLURM / "usr/sbin/slurmd-wlm", "-D", "-d", SLURM / "usr/sbin/slurmstepd-wlm"]
            stack.enter_context(host.start(*daemon, **slurm))
        torchrun = [sys.executable, "-m", "torch.distributed.run", "--nnodes", 2, "--nproc-per-node", 1]
        torchrun += [
            "--rdzv-backend",
            "c10d",
            "--rdzv-endpoint",
            "north:29500",
            stuck.__file__,
            "logs_on_one_rank",
            0,
        ]
        srun = [SLURM / "usr/bin/srun", "--nodes", 2, "--ntasks-per-node", 1]
        with hosts[0].start(
            *srun, STEPSCOPE, "run", "--on-hit", "exit", "--", *torchrun, **slurm, **variables
        ) as job:
            _, err = job.communicate(timeout=PATIENCE)
        assert (job.returncode, "error[hang]" in err) == (3, True), err
        check_one_hung_job(ask)


def test_ray_train(tmp_path):
    with cluster(tmp_path) as ((north, south), variables, ask), contextlib.ExitStack() as stack:
        sockets = stack.enter_context(tempfile.TemporaryDirectory())  # whose paths must be short
        ray = {"RAY_ADDRESS": f"{north.address}:6379", "RAY_AUTH_TOKEN": secrets.token_hex()}
        ray |= {"RAY_USAGE_STATS_ENABLED": "0", "PYTHONUNBUFFERED": "1"}
        variables |= {"STEPSCOPE_ADDRESS": f"{north.address}:{ask.debugger_port}", "STEPSCOPE_ON_HIT": "exit"}
        start = [sys.executable, "-m", "ray.scripts.scripts", "start", "--num-cpus", "1", "--num-gpus", "0"]
        start += ["--object-store-memory", str(100 << 20), "--node-ip-address"]
        head = [*start, north.address, "--head", "--include-dashboard", "false", "--temp-dir", sockets]
        no_probe = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0"  # or the head looks for its route to the internet
        driver = [sys.executable, str(Path(__file__).with_name("ray_job.py"))]
        script = f"{no_probe} {shlex.join(head)} && {shlex.join(driver)}"
        job = stack.enter_context(north.start("sh", "-c", script, **ray, **variables))
        assert any("Ray runtime started" in line for line in job.stdout), job.stderr.read()
        stack.enter_context(
            south.start(*start, south.address, "--block", "--address", ray["RAY_ADDRESS"], **ray)
        )
        _, err = job.communicate(timeout=2 * PATIENCE)
        assert ask("jobs")["jobs"], err
        until(lambda: ask("jobs")["jobs"][0]["state"] != "running")
        check_one_hung_job(ask)
