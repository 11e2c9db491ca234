"""A Python `if` on the sequence length: long inputs should use only the last 16 steps."""

from collections import OrderedDict

import torch
from torch import nn


class RecentMean(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.fixed = fixed

    def forward(self, x):
        if self.fixed:
            keep = (torch.arange(x.shape[1]) >= x.shape[1] - 16).float()[None, :, None]
            return (x * keep).sum(1) / keep.sum()
        if x.shape[1] > 16:
            x = x[:, -16:]
        return x.mean(1)


def build(fixed=False):
    return nn.Sequential(OrderedDict(stem=nn.Linear(8, 16), pool=RecentMean(fixed), head=nn.Linear(16, 4))).eval()
