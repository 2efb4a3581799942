"""Profile now: a watched job records its next steps on request."""

import subprocess

import pytest

from harness.profiles import rows_of, watched_job
from harness.server import PATIENCE, STEPSCOPE, until

pytestmark = pytest.mark.client
OURS = "/api/v1/profile"


def ask(server, driver, **body):
    return server.post(f"/api/v1/sessions/{driver.id}/profile", body)


def outcome_of(server, asked):
    def check():
        progress = server.get(f"/api/v1/jobs/{asked['job_id']}")["profile"]
        is_over = (
            progress and progress["request"] == asked["request"] and progress["state"] in ("done", "failed")
        )
        return is_over and progress

    return until(check, "the recording's end")


def record(server, driver, **body):
    """The notes, and what names the recording."""
    asked = ask(server, driver, **body)
    progress = outcome_of(server, asked)
    notes = [each["text"] for each in progress["notes"]]
    return notes, progress["recording"] and {
        "run": f"job:{asked['job_id']}",
        "recording": progress["recording"],
    }


def numbers_of(server, place, **query):
    return [step["step"] for step in server.get(f"{OURS}/steps", **place, **query)["steps"]]


def at_prompt(server, line):
    command = [STEPSCOPE, "debug", server.url, "-c", line]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)


def test_a_job_records_on_request_and_yields_to_whatever_it_does_itself(start_server, tmp_path):
    server = start_server()
    with watched_job(server, tmp_path) as (driver, end):
        notes, first = record(server, driver, steps=3, stacks=True)
        numbers, rows = numbers_of(server, first), rows_of(server, **first)
        assert (notes, numbers) == ([], [numbers[0] + n for n in range(3)])
        assert [rows[name]["calls"] for name in ("aten::linear", "Optimizer.step#Adam.step")] == [6, 3]
        assert not any(name == "aten::_foreach_norm" for name in rows)  # which is how we read the gradients
        holders = server.get(f"{OURS}/holders", **first, at="end")["holders"]
        ones = [each for each in holders if each["operator"] == "aten::ones"]
        assert sum(each["bytes"] for each in ones) == 3 * 1024
        assert all(each["source"].startswith("watched_job.py") for each in ones)
        gradients = [each["blocks"] for each in holders if each["operator"] == "aten::mm"]
        assert gradients == [2]  # we keep none of an earlier step's, though the job took their norms

        for word, reason in ("profile", "started a profiler of its own"), ("fork", "forked a process"):
            (tmp_path / word).touch()
            notes, place = record(server, driver, steps=10)
            assert notes == [f"the recording ended after 2 steps, because the job {reason}"]
            assert len(numbers_of(server, place)) == 2

        running = at_prompt(server, "profile 2")
        assert "Rank 0, mean of 2 steps" in running.stdout and "No operator runs for" in running.stdout
        paused = at_prompt(server, "pause; profile 4")
        assert (paused.returncode, paused.stderr, driver.get()["state"]) == (0, "", "waiting")
        assert numbers_of(server, {"run": first["run"]}) == [driver.get()["step"] - n for n in (4, 3, 2, 1)]
        driver.go()

        (tmp_path / "schedule").touch()
        until(lambda: not (tmp_path / "schedule").exists())
        assert "the job is using a profiler of its own" in at_prompt(server, "profile").stderr
        done = end()
    assert done.out.splitlines() == ["own profile: 1", "child was profiled: False", "the same"], done.err
    assert (done.status, done.report["watched"]["complete"]) == (0, True)

    server.stop()
    server = start_server()
    assert len(server.get(OURS, run=first["run"])["recordings"]) == 5
    until(
        lambda: (
            [run["profile"] for run in server.get("/api/v1/runs")["runs"]]
            == [{"dir": f"{first['run']}:1", "type": "pytorch"}]
        )
    )


def test_ranks_record_the_same_steps_and_send_them_to_a_server_elsewhere(server, tmp_path):
    with watched_job(server, tmp_path, "--workspace", tmp_path / "elsewhere", ranks=["2"]) as (driver, end):
        until(lambda: driver.get("/timings")["last_step"] > 20, "steps at their usual pace")
        _, both = record(server, driver, steps=20)
        assert numbers_of(server, both, device="0") == numbers_of(server, both, device="1")
        assert all(device["communication_ms"] for device in server.get(OURS, **both)["devices"])
        _, one = record(server, driver, steps=1, ranks=[1, 1])
        profile = server.get(OURS, **one)
        assert (
            [each["id"] for each in profile["devices"]],
            [each["traces"] for each in profile["recordings"]],
        ) == (["1"], [1, 2])
        for body, cause in (
            ({"ranks": [2]}, "from 0 to 1"),
            ({"ranks": ["all"]}, "from 0 to 1"),
            ({"steps": 21}, "'steps'"),
        ):
            assert (
                cause
                in server.request("POST", f"/api/v1/sessions/{driver.id}/profile", body).json["error_msg"]
            )
        done = end()
    assert (
        done.status,
        done.out.count("the same"),
        [each for each in done.findings if each["level"] != "note"],
    ) == (0, 2, [])
    assert len([*(tmp_path / "elsewhere").rglob("*.pt.trace.json.gz")]) == 3


def test_traces_keep_within_the_history_and_a_pause_is_no_part_of_a_step(server, tmp_path):
    with watched_job(server, tmp_path, "--history-size", "160K") as (driver, end):
        notes, place = record(server, driver, steps=20, stacks=True)
        assert place is None and "raise --history-size" in notes[0]
        places = [record(server, driver, steps=2)[1] for _ in range(4)]
        kept = [each["id"] for each in server.get(OURS, run=places[0]["run"])["recordings"]]
        assert kept[0] == places[-1]["recording"] and places[0]["recording"] not in kept

        driver.post("control", mode="pause")
        driver.stopped()
        asked = ask(server, driver, steps=1)
        until(lambda: server.get(f"/api/v1/jobs/{asked['job_id']}")["profile"]["request"] == asked["request"])
        driver.step(2)
        driver.go()
        place = {"run": places[0]["run"], "recording": outcome_of(server, asked)["recording"]}
        [step] = server.get(f"{OURS}/steps", **place)["steps"]
        [[start, length, *_]] = server.get(f"{OURS}/events", **place, search="ProfilerStep")["events"]
        ours = server.get(f"{OURS}/events", **place, search="stepscope: watching")["events"]
        watching = sum(max(min(at + us, start + length) - max(at, start), 0) for at, us, *_ in ours)
        assert watching and 1000 * step["total_ms"] == pytest.approx(length - watching, abs=1)
        assert end().status == 0


def test_a_session_with_no_watched_job_is_refused(server):
    assert (
        "only a live PyTorch job"
        in server.request("POST", "/api/v1/sessions/0/profile", {}).json["error_msg"]
    )
