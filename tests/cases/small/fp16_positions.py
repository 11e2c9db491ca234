"""Sinusoidal position angles lose whole radians in fp16 at large positions."""

from collections import OrderedDict

import torch
from torch import nn


class Angles(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.fixed = fixed
        self.register_buffer("rate", 0.37 ** torch.arange(8.0))
        self.register_buffer("table", (torch.arange(8192.0)[:, None] * self.rate).sin() if fixed else None)

    def forward(self, position):
        return self.table[position] if self.fixed else (position[:, None].to(self.rate.dtype) * self.rate).sin()


def build(fixed=False):
    return nn.Sequential(OrderedDict(angles=Angles(fixed), head=nn.Linear(8, 4))).eval()


def labelled_samples():
    return {"example": (torch.arange(16),), "from_6000": (torch.arange(16) + 6000,)}


def samples():
    return list(labelled_samples().values())
