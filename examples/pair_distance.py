"""A PyTorch job that knows nothing of stepscope, and silently turns to NaN. Give it to `stepscope run`."""

import torch
from torch import nn

torch.manual_seed(0)
left = torch.randn(20, 16, 10)
right = left + torch.randn(20, 16, 10)
right[6, 13] = left[6, 13]  # a record that is paired with itself

encoder = nn.Sequential(nn.Linear(10, 32), nn.GELU(), nn.Linear(32, 4, bias=False))
optimizer = torch.optim.Adam(encoder.parameters())
for step, pair in enumerate(zip(left, right), 1):
    a, b = map(encoder, pair)
    distance = (a - b).pow(2).sum(1).sqrt()
    loss = (distance - 1).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(f"step {step}  loss {loss.item():.3f}")
