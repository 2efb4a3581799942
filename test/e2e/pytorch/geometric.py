"""PyG runs only in the environment of `./dev oldest`."""

import torch
from torch_geometric.datasets import FakeHeteroDataset
from torch_geometric.nn import SAGEConv, to_hetero
from torch_geometric.transforms import ToUndirected

import stepscope
from training.parts import train


class Network(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = SAGEConv((-1, -1), 8), SAGEConv((-1, -1), 10)

    def forward(self, x, edges):
        return self.second(self.first(x, edges).relu(), edges)


def job():
    data = ToUndirected()(FakeHeteroDataset(num_node_types=3, avg_num_nodes=30)[0])
    model = to_hetero(Network(), data.metadata())

    def loss_of(*_):
        return torch.nn.functional.cross_entropy(model(data.x_dict, data.edge_index_dict)["v0"], data["v0"].y)

    return train(model, loss_of, steps=120)


def test_lazy_layers_and_node_types_that_the_loss_does_not_use(seeded, nowhere, capsys):
    plain = seeded(job)
    with stepscope.attach(address=nowhere) as attachment:
        watched = seeded(job)
    assert {str(finding.level) for finding in attachment.findings} == {"note"}
    assert all(torch.equal(*pair) for pair in zip(plain, watched, strict=True))
    assert "error of its own" not in capsys.readouterr().err
