"""A circular shift by 8 steps: it must wrap round when the sequence is shorter than that."""

import torch
from torch import nn


class Shift(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.fixed = fixed

    def forward(self, x):
        if self.fixed:
            return x + x[:, (torch.arange(x.shape[1]) - 8) % x.shape[1]]
        return x + torch.roll(x, 8, 1)


class Net(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.stem, self.shift, self.head = nn.Linear(8, 16), Shift(fixed), nn.Linear(16, 4)

    def forward(self, x):
        return self.head(self.shift(self.stem(x)))


def build(fixed=False):
    return Net(fixed).eval()


def labelled_samples():
    return {"example": (torch.randn(2, 16, 8),), "short": (torch.randn(2, 5, 8),)}


def samples():
    return list(labelled_samples().values())
