"""A mixture that skips idle experts: those that the example does not reach are missing from the graph."""

import torch
from torch import nn


class Mixture(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.fixed = fixed
        self.router, self.experts = nn.Linear(16, 4), nn.ModuleList(nn.Linear(16, 16) for _ in range(4))

    def forward(self, x):
        choice, out = self.router(x.mean(1)).argmax(1), x
        for number, expert in enumerate(self.experts):
            chosen = choice == number
            if self.fixed or chosen.any():
                out = out + expert(x) * chosen[:, None, None]
        return out


class Net(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.stem, self.mixture, self.head = nn.Linear(8, 16), Mixture(fixed), nn.Linear(16, 4)

    def forward(self, x):
        return self.head(self.mixture(self.stem(x)))


def build(fixed=False):
    return Net(fixed).eval()


def labelled_samples():
    return {"example": (torch.randn(2, 6, 8),), "varied": (torch.randn(16, 1, 8) * 3,)}


def samples():
    return list(labelled_samples().values())
