""".item() turns a statistic of the example into a constant."""

from collections import OrderedDict

from torch import nn


class PeakScale(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.fixed = fixed

    def forward(self, x):
        peak = x.abs().max()
        return x / (peak if self.fixed else peak.item())


def build(fixed=False):
    return nn.Sequential(OrderedDict(stem=nn.Linear(8, 16), scale=PeakScale(fixed), head=nn.Linear(16, 4))).eval()
