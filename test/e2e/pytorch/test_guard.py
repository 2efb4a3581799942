"""Each of the client's functions raises in turn, and the job does exactly what it would do alone."""

import contextlib
import io
import itertools
import sys
import threading

import pytest
import torch

from harness.jobs import address_of
from harness.runs import TORCHRUN, process_group
from harness.sabotage import all_functions, sabotage
from harness.server import PATIENCE
from stepscope.attachment import Attachment
from stepscope.debugger.dump import Dump
from stepscope.settings import Settings
from training import explained, guarded, nonfinite, sharded
from training.parts import jobs_of
from training.silent import (
    batch_mixing,
    broadcast,
    clipping,
    future_leak,
    input_scale,
    label_shift,
    learning_rate,
    loss_spike,
    memory_growth,
    partial_checkpoint,
    repeated_data,
    stale_gradient,
    uneven_accumulation,
    unused_nan,
    wrong_mode,
)

pytestmark = pytest.mark.client

SHARES = 2
SILENT = [
    batch_mixing.after_convolutions_and_batch_norm,
    broadcast.target_of_q_learning,
    clipping.by_hand_after_the_update,
    future_leak.mask_that_is_off_by_one,
    input_scale.pixels_of_0_to_255,
    label_shift.not_at_all,
    learning_rate.cosine_for_epochs_at_each_batch,
    loss_spike.one_sample_in_other_units_and_a_loss_by_hand,
    memory_growth.list_of_losses,
    partial_checkpoint.saved_from_a_wrapper,
    repeated_data.no_set_epoch,
    stale_gradient.updates_by_hand,
    uneven_accumulation.mask_by_hand,
    unused_nan.bad_record_in_the_validation_data,
    unused_nan.every_fourth_loss_dropped,
    wrong_mode.accuracy_in_training_mode,
    wrong_mode.left_in_eval,
]
EXPLAINED = [
    explained.acos_at_its_edge,
    explained.adam_on_float16_weights,
    explained.deviation_of_one_sample,
    explained.every_label_ignored_and_the_nan_spreads,
    explained.fractional_power_of_a_negative_value,
    explained.log_on_other_threads,
    explained.log_before_a_bare_kernel_that_fills_zeros,
    explained.log_before_a_kernel_that_bypasses_dispatch,
    explained.where_over_a_bad_branch,
    explained.wholly_masked_row,
    nonfinite.inside_a_reentrant_checkpoint,
    nonfinite.loss_term_kept_as_an_attribute,
]
# If one of these fails at `detach`, the hooks stay in place, idle.
UNDOING = (":remove_hooks", ":remove", ":release", ":remove_from_stack", ":stop", ":put_back", "_modes")
# These run only when a person asks the job to do what it would not do alone.
ON_REQUEST = (
    *(f"pytorch/reproduce/{name}.py" for name in ("staging", "inputs", "networks")),
    *("pytorch/skipping.py", "pytorch/buffers.py", "pytorch/checkpoint.py", "debugger/console.py"),
)


def observe(job):
    """All that the job can tell of its own run."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            result = [each.tolist() for each in job() or ()]
        except SystemExit as error:
            result = error.code
        return repr(result), printed.getvalue(), torch.get_rng_state().tolist(), sys.stdout is printed


def state_of_pytorch():
    modes = torch.overrides._get_current_function_mode_stack(), torch._C._len_torch_dispatch_stack()
    return modes, torch.is_grad_enabled(), torch.is_autocast_enabled("cpu")


@contextlib.contextmanager
def person_at(server, name):
    """Sets watchpoints, steps and reads tensors, for as long as the job lets them."""
    is_over = threading.Event()
    moves = [
        ("create-watchpoint", {"condition": {"id": "tensor_overflow", "params": []}}),
        ("create-watchpoint", {"condition": {"id": "weight_not_changed", "params": LOOSELY}}),
        ("control", {"mode": "continue", "level": "step", "steps": 2}),
        *((f"/tensor{view}", {"tensor": name}) for view, name in VIEWS),
        ("control", {"mode": "continue", "level": "node", "name": ""}),
    ]

    def act():
        script = itertools.chain(moves, itertools.repeat(("control", {"mode": "continue", "steps": -1})))
        while not is_over.wait(0.002):
            for each in server.get("/api/v1/sessions")["sessions"]:
                if (each["name"], each["state"]) == (name, "waiting"):
                    route, values = next(script)
                    if route.startswith("/"):
                        server.request("GET", f"/api/v1/sessions/{each['id']}{route}", **values)
                    else:
                        server.request(
                            "POST", f"/v1/mindinsight/debugger/sessions/{each['id']}/{route}", values
                        )

    (thread := threading.Thread(target=act)).start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()


LOOSELY = [{"name": "rtol", "value": 0.5}]
VIEWS = [("/npy", "body.0.weight"), ("", "body.0.weight.grad"), ("/npy", "Default/body/0/addmm-op3")]


@pytest.mark.longest
@pytest.mark.parametrize("share", range(SHARES))
def test_in_one_process(share, server, seeded, tmp_path, capsys, monkeypatch):
    monkeypatch.delenv("STEPSCOPE_TRACEBACK")
    monkeypatch.setattr(
        sys, "unraisablehook", lambda unraisable: print(unraisable.exc_value, file=sys.stderr)
    )
    runs, reached, harmful = itertools.count(), set(), []

    def watched(job, victim=None):
        name, is_inspected = f"job {next(runs)}", job is guarded.inspected
        settings = Settings.resolve(name, address_of(server), wait=is_inspected)
        dump = Dump(tmp_path / name, [], 1 << 20) if job is guarded.ruined else None
        with person_at(server, name) if is_inspected else contextlib.nullcontext():  # noqa: SIM117
            with sabotage(victim) as calls, Attachment(settings, dump, is_late=False) as attachment:
                seen = observe(lambda: seeded(job))
        if victim and victim.endswith(UNDOING) and attachment._watcher:
            attachment._watcher.remove_hooks()
        for each in server.get("/api/v1/sessions")["sessions"][1:]:
            server.request("DELETE", f"/api/v1/sessions/{each['id']}")
        return calls, (seen, state_of_pytorch())

    for job in [guarded.plain, *jobs_of(guarded), *SILENT, *EXPLAINED]:
        alone = observe(lambda job=job: seeded(job)), state_of_pytorch()
        calls, seen = watched(job)
        assert seen == alone
        for victim in sorted(calls.keys() - reached)[share::SHARES]:
            capsys.readouterr()
            try:
                is_harmless = watched(job, victim)[1] == alone
            except Exception:
                is_harmless = False
            if not is_harmless or capsys.readouterr().err.count("The job trains on, unwatched") > 1:
                harmful.append(victim)
        reached |= calls.keys()
    assert harmful == [], " ".join(harmful)
    functions = all_functions("pytorch", "detectors", "debugger", "graph", "history", "transport")
    functions = {name for name in functions if not name.startswith(ON_REQUEST)}
    # The rest need several ranks, a fork, a hang or a recording.
    assert len(functions - reached) < len(functions) / 6, sorted(functions - reached)


@pytest.mark.longest
def test_on_one_rank_of_fsdp(tmp_path):
    with process_group([*TORCHRUN, sharded.__file__], tmp_path) as process:
        out, err = process.communicate(timeout=5 * PATIENCE)  # a run for each of hundreds of functions
    assert process.returncode == 0, err[-3000:]
    verdicts = [line.split() for line in out.splitlines()]
    assert [line for line in verdicts if line[0] != "same"] == []
    assert len(verdicts) > 150
