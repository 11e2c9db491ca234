"""The model was never put in eval(): dropout is live in PyTorch."""

from collections import OrderedDict

import torch
from torch import nn


def build(fixed=False):
    net = nn.Sequential(OrderedDict(stem=nn.Linear(8, 32), drop=nn.Dropout(0.3), head=nn.Linear(32, 4)))
    return net.eval() if fixed else net


def labelled_samples():
    return {"example": (torch.randn(4, 8),)}


def samples():
    return list(labelled_samples().values())
