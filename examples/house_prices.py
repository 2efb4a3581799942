"""A PyTorch job with a silent bug: it finishes, with no NaN, and has learned next to nothing."""

import torch
from torch import nn

torch.manual_seed(0)
houses = torch.randn(2048, 8)
prices = houses @ torch.randn(8)

model = nn.Sequential(nn.Linear(8, 32), nn.ReLU(), nn.Linear(32, 1))
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
for epoch in range(1, 4):
    for house, price in zip(houses.view(-1, 64, 8), prices.view(-1, 64)):
        estimate = model(house)
        loss = ((estimate - price) ** 2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(f"epoch {epoch}  loss {loss.item():.3f}")
