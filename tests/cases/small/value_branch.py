"""A Python `if` on a tensor value: the tracer keeps only the branch the example took."""

from collections import OrderedDict

import torch
from torch import nn


class Limiter(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.fixed = fixed

    def forward(self, x):
        peak = x.abs().max()
        if self.fixed:
            return torch.where(peak > 8, x * 8 / peak, x)
        if peak > 8:
            x = x * 8 / peak
        return x


def build(fixed=False):
    return nn.Sequential(OrderedDict(stem=nn.Linear(8, 16), limiter=Limiter(fixed), head=nn.Linear(16, 4))).eval()


def labelled_samples():
    return {"example": (torch.randn(2, 8),), "fresh": (torch.randn(2, 8),), "x30": (30 * torch.randn(2, 8),)}


def samples():
    return list(labelled_samples().values())
