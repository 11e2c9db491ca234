"""One tensor object is passed as the example for two inputs."""

import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(8, 4), nn.Linear(8, 4)

    def forward(self, left, right):
        return self.first(left) - self.second(right)


def build(fixed=False):
    return Net().eval()


def labelled_samples():
    x = torch.randn(2, 8)
    return {"example": (x, x), "distinct": (torch.randn(2, 8), torch.randn(2, 8))}


def samples():
    return list(labelled_samples().values())
