"""Message passing with index_add: repeated targets must accumulate."""

import torch
from torch import nn


class Accumulate(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.fixed = fixed

    def forward(self, x, target):
        if self.fixed:
            return torch.zeros_like(x).scatter_add(0, target[:, None].expand_as(x), x)
        return torch.zeros_like(x).index_add(0, target, x)


class Net(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.stem, self.gather, self.head = nn.Linear(8, 16), Accumulate(fixed), nn.Linear(16, 4)

    def forward(self, x, target):
        return self.head(self.gather(self.stem(x), target))


def build(fixed=False):
    return Net(fixed).eval()


def labelled_samples():
    x = torch.randn(6, 8)
    return {"example": (x, torch.randperm(6)), "duplicates": (x, torch.tensor([0, 0, 0, 2, 2, 5]))}


def samples():
    return list(labelled_samples().values())
