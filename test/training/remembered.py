"""A small job whose fate its arguments choose, as in: remembered.py steps=20 nan=7 then=exit."""

import os
import signal
import sys
import time

import torch

given = dict(each.split("=", 1) for each in sys.argv[1:] if "=" in each and not each.startswith("-"))
rank, restarts = int(os.environ.get("RANK", "0")), int(os.environ.get("TORCHELASTIC_RESTART_COUNT", "0"))
steps, bad_step = int(given.get("steps", 20)), 0 if restarts else int(given.get("nan", 0))

torch.manual_seed(0)
inputs = torch.randn(5, 6)
model = torch.nn.Linear(6, 4)
optimizer = torch.optim.SGD(model.parameters(), lr=float(given.get("lr", 0.1)))
for step in range(1, steps + 1):
    scale = torch.full((5, 4), -1.0 if step == bad_step else 1.0)
    loss = (model(inputs) * scale.sqrt()).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    if "pace" in given:
        print(step, flush=True)
        time.sleep(float(given["pace"]))
    if step == bad_step and given.get("then") == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
if given.get("then") == "exit" and not restarts:
    sys.exit("the data has run out")
