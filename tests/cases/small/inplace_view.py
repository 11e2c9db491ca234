"""An in-place write through a named view does not reach the base tensor in the graph."""

from collections import OrderedDict

import torch
from torch import nn


class Decode(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.fixed = fixed

    def forward(self, x):
        if self.fixed:
            return torch.cat([x[:, :4].sigmoid(), x[:, 4:]], 1)
        x = x.clone()
        centres = x[:, :4]
        centres.sigmoid_()
        return x


def build(fixed=False):
    return nn.Sequential(OrderedDict(stem=nn.Linear(8, 16), decode=Decode(fixed), head=nn.Linear(16, 4))).eval()
