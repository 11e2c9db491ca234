"""A hand-written RMS norm squares activations above 256, past the fp16 maximum."""

from collections import OrderedDict

import torch
from torch import nn


class RootMeanSquare(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.fixed = fixed

    def forward(self, x):
        if self.fixed:
            x = x / x.abs().amax(-1, keepdim=True)
        return x * torch.rsqrt((x * x).mean(-1, keepdim=True) + 1e-4)


def build(fixed=False):
    return nn.Sequential(OrderedDict(stem=nn.Linear(8, 16), norm=RootMeanSquare(fixed), head=nn.Linear(16, 4))).eval()


def labelled_samples():
    return {"example": (torch.randn(4, 8),), "x500": (500 * torch.randn(4, 8),)}


def samples():
    return list(labelled_samples().values())
