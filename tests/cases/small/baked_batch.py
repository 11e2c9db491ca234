"""len(x) is a plain int, so the example's batch size becomes a constant."""

from collections import OrderedDict

from torch import nn


class Centre(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.fixed = fixed

    def forward(self, x):
        return x - (x.mean(0) if self.fixed else x.sum(0) / len(x))


def build(fixed=False):
    return nn.Sequential(OrderedDict(stem=nn.Linear(8, 16), centre=Centre(fixed), head=nn.Linear(16, 4))).eval()
