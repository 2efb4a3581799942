"""What the history keeps of a job, what it must not, and what it does when something is wrong with it."""

import json
import os
import resource
import shutil
import stat
import subprocess
import sys

import pytest

from harness.history import History, curve, numpy_job
from harness.jobs import address_of, closed_port
from harness.server import ROOT, until
from stepscope import settings_file
from stepscope.history.curves import CurveFile
from stepscope.history.setup import mask

SECRETS = [
    (
        ["--token", "a b", "--api-key=c", "--hf_token", "d"],
        ["--token", "***", "--api-key=***", "--hf_token", "***"],
    ),
    (["WANDB_API_KEY=e", "db.password=f g"], ["WANDB_API_KEY=***", "db.password=***"]),
    (
        ["postgres://me:p@ss@host/db", "https://abc@git.test/r"],
        ["postgres://me:***@host/db", "https://***@git.test/r"],
    ),
    (["python x.py --token 'h i' --lr 1"], ["python x.py --token *** --lr 1"]),
    (
        ["https://s.test/a?sig=j&v=1", '{"api_key": "k"}'],
        ["https://s.test/a?sig=***&v=1", '{"api_key": ***}'],
    ),
    (["Authorization: Bearer l", "hf_" + "m" * 30], ["Authorization: Bearer ***", "hf_***"]),
    (
        ["--max-tokens", "5", "--tokenizer", "gpt2", "--use_auth_token", "--key_dim", "8", "key", "sk-learn"],
        None,
    ),
]


@pytest.mark.parametrize(("words", "masked"), SECRETS)
def test_secrets_are_masked_before_they_are_stored(history, words, masked):
    history.run(["true", *words])
    assert history.show()["command"][1:] == mask(words) == (masked or words)


def test_it_keeps_the_commit_and_no_environment_for_its_owner_alone(history, tmp_path):
    git = ["git", "-C", tmp_path, "-c", "user.name=a", "-c", "user.email=a@example.org"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "first"], check=True)
    done = history.run(numpy_job(3), cwd=tmp_path, env={**os.environ, "MY_PASS": "hunter2"}, umask=0)
    job = history.show()
    assert (
        done.stderr.splitlines()[-1]
        == f"To see it again: stepscope show {job['id']} --workspace {history.workspace}"
    )
    assert job["commit"] == subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    assert (job["folder"], job["environment"]["OMP_NUM_THREADS"]) == (str(tmp_path), "1")
    assert job["versions"].keys() == {"python", "numpy"}
    for path in [history.folder, *history.folder.rglob("*")]:
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077, path
        assert path.is_dir() or b"hunter2" not in path.read_bytes()


@pytest.mark.parametrize(
    ("command", "options", "ending", "words"),
    [
        (["true"], [], ("finished", 0, None), "finished"),
        (
            [sys.executable, "-c", "import sys; sys.exit('no data')"],
            [],
            ("failed", 1, None),
            "failed with status 1",
        ),
        (["sh", "-c", "kill -TERM $$"], [], ("failed", 143, 15), "failed with signal 15"),
        (["sh", "-c", "kill -INT $$"], [], ("stopped", 130, 2), "stopped by a person"),
        (numpy_job(5, "bad"), ["--on-hit", "exit"], ("stopped_at_finding", 3, None), "stopped at a finding"),
        (["no-such-program"], [], ("failed", 127, None), "failed with status 127"),
    ],
)
def test_how_it_ended(history, command, options, ending, words):
    history.run(command, *options)
    (job,) = history.jobs()
    assert (job["state"], job["status"], job["signal"]) == ending
    assert words in history.call("jobs").stdout and words in history.call("show").stdout


@pytest.mark.parametrize(
    ("end", "state"),
    [("pass", "finished"), ("sys.exit('no data')", "failed"), ("1 / 0", "failed"), ("os._exit(0)", "lost")],
)
def test_a_process_that_attaches_by_itself_is_a_job(history, end, state):
    script = f"import os, sys, stepscope; job = stepscope.Job('alone'); job.step(0.5); {end}"
    with closed_port() as address:
        environment = {
            **os.environ,
            "STEPSCOPE_WORKSPACE": str(history.workspace),
            "STEPSCOPE_ADDRESS": address,
        }
        subprocess.run([sys.executable, "-c", script, "--token", "abc"], env=environment, capture_output=True)
    job = history.show("alone")
    assert (job["state"], job["step"], job["command"][-1]) == (state, 1, "***")


def test_a_server_that_cannot_see_the_folder_gets_a_copy(history, start_server, tmp_path):
    server = start_server()
    elsewhere = History(tmp_path / "elsewhere")
    elsewhere.call("run", "--server", server.url, "--", *numpy_job(30, "bad"))
    environment = {
        **os.environ,
        "STEPSCOPE_ADDRESS": address_of(server),
        "STEPSCOPE_WORKSPACE": str(elsewhere.workspace),
    }
    subprocess.run(numpy_job(40), env=environment, check=True)
    assert server.metric("stepscope_findings_total") == 1
    assert 'stepscope_findings_total{level="error"} 1' in server.request("GET", "/metrics").body.decode()
    server.stop()
    assert history.jobs() == elsewhere.jobs()
    server = start_server()
    assert [len(curve(server, each["id"])) for each in history.jobs()] == [40, 30]


def test_a_process_that_begins_to_train_after_its_command_has_ended_is_listed(history, tmp_path):
    os.mkfifo(gate := tmp_path / "gate")
    history.run(["sh", "-c", '(read go <"$0"; "$@") >/dev/null 2>&1 &', gate, *numpy_job(4, "bad")])
    assert history.jobs()[0]["step"] == 0
    gate.write_text("go\n")
    until(lambda: [(job["step"], job["finding_count"]) for job in history.jobs()] == [(4, 1)])


def test_forgetting(history, server):
    history.run(numpy_job(3), "--job", "train")
    shutil.copytree(ROOT / "test/stored/1/watchpoints", history.workspace / "watchpoints")
    path = f"/api/v1/jobs/{history.show()['id']}"
    assert server.get("/api/v1/watchpoints", job="train") == {"waiting": True}
    assert server.request("DELETE", path).status == 200
    assert (history.jobs(), server.request("GET", path).status) == ([], 404)
    assert server.get("/api/v1/watchpoints", job="train") == {"waiting": False}


def test_a_running_job_is_not_forgotten(history, server):
    with history.start(["sleep", "600"]) as run:
        (job,) = until(lambda: [each for each in history.jobs() if each["name"]])
        refusal = server.request("DELETE", f"/api/v1/jobs/{job['id']}")
        run.terminate()
    assert (job["state"], refusal.status) == ("running", 400)


@pytest.mark.parametrize("workspace", ["/proc/stepscope", "/dev/null/stepscope"])
def test_a_workspace_that_cannot_be_written_costs_one_warning(workspace):
    done = History(workspace).run(numpy_job(5, "bad"))
    assert done.returncode == 3 and "watched 5 steps: 1 error" in done.stderr
    assert done.stderr.count("history") >= 1 and done.stderr.count("The job goes on") == 1


def test_a_disk_that_fills_costs_one_warning(history, server):
    done = history.run(
        numpy_job(3000, "bad"), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000,) * 2)
    )
    assert done.returncode == 3 and "watched 3000 steps: 1 error" in done.stderr
    assert done.stderr.count("The job goes on") == 1
    assert 500 < len(curve(server, history.show()["id"])) < 3000


def test_a_damaged_record_costs_only_itself_and_is_named(history, server):
    for _ in range(2):
        history.run(numpy_job(10, "bad"))
    damaged, sound = history.jobs()
    folder = history.folder / damaged["id"]
    (status,) = [path for path in folder.glob("*.jsonl") if path.name != "job.jsonl"]
    status.write_bytes(status.read_bytes() + b'{"kind": "cut sho')
    curves = status.with_suffix(".curves")
    lines = curves.read_bytes().splitlines(keepends=True)
    curves.write_bytes(b"".join(b"\0\0\0\n" if line.startswith(b"4\t") else line for line in lines)[:-3])
    (history.folder / "index").write_bytes(
        (history.folder / "index").read_bytes().replace(b"finished", b'finish"d')
    )
    assert [(job["finding_count"], job.get("damaged")) for job in history.jobs()] == [(1, True), (1, None)]
    assert f"{status.name} is lost: line 3 is cut or damaged" in history.call("show").stdout
    assert history.show()["watched"]["complete"] is False
    assert [*curve(server, damaged["id"])] == [1, 2, 3, 5, 6, 7, 8, 9]
    runs = {run["job"]["id"]: run for run in server.get("/api/v1/runs")["runs"]}
    assert [[each["file"] for each in runs[job["id"]]["damage"]] for job in (damaged, sound)] == [
        [curves.name],
        [],
    ]


def test_size_0_keeps_nothing_and_neither_it_nor_a_look_deletes_anything(history):
    history.run(numpy_job(3))
    done = history.run(numpy_job(3, "bad"), "--history-size", "0")
    assert done.returncode == 3 and "stepscope show" not in done.stderr
    assert history.call("jobs", env={**os.environ, "STEPSCOPE_HISTORY_SIZE": "1B"}).returncode == 0
    assert [job["finding_count"] for job in history.jobs()] == [0]
    assert history.run(["true"], "--history-size", "much").returncode == 2


def test_many_jobs_stay_within_the_size_and_the_newest_stay(history):
    for number in range(40):
        history.run(["true"], "--history-size", "200K", "--job", number)
    names = [int(job["name"]) for job in history.jobs()]
    assert history.bytes() <= 200 * 1024 and names == [*range(39, 39 - len(names), -1)] and len(names) > 10


def test_a_long_curve_stays_within_its_budget_and_keeps_its_spikes(tmp_path):
    file = CurveFile(tmp_path / "a.curves", 100_000)
    losses = {54_321: 9.0, 150_000: float("nan"), 199_999: -9.0}
    for step in range(1, 200_001):
        loss = losses.get(step, 1 / step)
        file.add(step, 0.0, {"loss": loss}, (loss, -loss))
    file.flush()
    file.close()
    rows = dict(line.split("\t")[::2] for line in file.path.read_text().splitlines())
    assert file.path.stat().st_size <= 100_000
    assert [rows[str(step)] for step in (1000, *losses, 200_000)] == ["0.001", "9", "nan", "-9", "5e-06"]


@pytest.mark.parametrize("in_file", [False, True])
def test_notify_gets_each_finding_on_standard_input(history, tmp_path, in_file):
    headline = "$(touch planted) `touch planted` \x1b[2J"
    command = "cat >> told.jsonl; echo noise"
    (tmp_path / "stepscope.toml").write_text(f"notify = '{command}'" * in_file)
    done = history.run(numpy_job(5, headline), *["--notify", command] * (not in_file), cwd=tmp_path)
    (told,) = map(json.loads, (tmp_path / "told.jsonl").read_text().splitlines())
    job = history.show()
    assert (told["id"], told["headline"], told["job"]["id"]) == (
        job["findings"][0]["id"],
        headline,
        job["id"],
    )
    assert (
        "error[custom]: $(touch planted)" in told["text"]
        and "\x1b" not in told["text"] + history.call("show").stdout
    )
    assert (done.returncode, done.stdout, (tmp_path / "planted").exists()) == (3, "", False)


def test_a_notify_command_that_fails_costs_one_warning(history):
    done = history.run(numpy_job(5, "bad"), "--notify", "exit 7")
    assert done.returncode == 3 and done.stderr.count("--notify has failed") == 1


def test_another_users_settings_file_runs_no_command(tmp_path, monkeypatch, capsys):
    (file := tmp_path / "stepscope.toml").write_text('notify = "true"\nfail-on = "warning"')
    if not os.geteuid():
        os.chown(file, 4321, -1)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "geteuid", lambda: 1234)
    assert settings_file.find(()) == {"fail-on": "warning"}
    assert "another user's" in capsys.readouterr().err
