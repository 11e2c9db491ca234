"""A guard epsilon of 1e-8 is close enough to zero for a graph rewrite to delete it."""

from collections import OrderedDict

import torch
from torch import nn


class UnitLength(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.eps = 1e-6 if fixed else 1e-8

    def forward(self, x):
        return x / (x.norm(dim=-1, keepdim=True) + self.eps)


def build(fixed=False):
    return nn.Sequential(
        OrderedDict(stem=nn.Linear(8, 16, bias=False), unit=UnitLength(fixed), head=nn.Linear(16, 4))
    ).eval()


def labelled_samples():
    padded = torch.randn(3, 8)
    padded[2] = 0
    return {"example": (torch.randn(3, 8),), "zero_row": (padded,)}


def samples():
    return list(labelled_samples().values())
