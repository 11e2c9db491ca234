"""A log-sigmoid gate: the graph takes the log of a sigmoid that is 0 for very negative scores."""

import torch
import torch.nn.functional as F
from torch import nn


class LogGate(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.fixed = fixed

    def forward(self, x):
        return -F.softplus(-x) if self.fixed else F.logsigmoid(x)


class Net(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.stem, self.gate, self.head = nn.Linear(8, 16), LogGate(fixed), nn.Linear(16, 4)

    def forward(self, x):
        return self.head(self.gate(self.stem(x)))


def build(fixed=False):
    return Net(fixed).eval()


def labelled_samples():
    x = torch.randn(2, 6, 8)
    return {"example": (x,), "x20": (x * 20,)}


def samples():
    return list(labelled_samples().values())
