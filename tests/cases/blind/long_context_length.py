"""Rotary angles are stretched past 512 steps; the graph keeps the short form."""

import torch
from torch import nn


class Rotary(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.fixed = fixed
        self.register_buffer("rates", 0.5 ** torch.arange(8.0))

    def forward(self, x):
        steps = torch.arange(x.shape[1])
        stretch = torch.where(steps.max() >= 512, 4.0, 1.0) if self.fixed else 4.0 if x.shape[1] > 512 else 1.0
        angle = steps[..., None] * self.rates / stretch
        return x * torch.cat([angle.cos(), angle.sin()], -1)


class Net(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.stem, self.rotary, self.head = nn.Linear(8, 16), Rotary(fixed), nn.Linear(16, 4)

    def forward(self, x):
        return self.head(self.rotary(self.stem(x)))


def build(fixed=False):
    return Net(fixed).eval()


def labelled_samples():
    return {"example": (torch.randn(2, 16, 8),), "600_steps": (torch.randn(2, 600, 8),)}


def samples():
    return list(labelled_samples().values())
