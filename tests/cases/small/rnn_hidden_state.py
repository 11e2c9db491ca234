"""A streaming GRU keeps its state in a buffer; an ONNX session starts afresh on every call."""

from collections import OrderedDict

import torch
from torch import nn


class Streaming(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.fixed, self.cell = fixed, nn.GRUCell(16, 16)
        self.register_buffer("state", torch.zeros(2, 16))

    def forward(self, x):
        out = self.cell(x, self.state)
        if not self.fixed:
            self.state = out.detach()
        return out


def build(fixed=False):
    return nn.Sequential(OrderedDict(stem=nn.Linear(8, 16), memory=Streaming(fixed), head=nn.Linear(16, 4))).eval()


def labelled_samples():
    return {"example": (torch.randn(2, 8),), "call2": (torch.randn(2, 8),), "call3": (torch.randn(2, 8),)}


def samples():
    return list(labelled_samples().values())
