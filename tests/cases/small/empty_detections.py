"""An early return for "nothing found", traced on an example with no detections."""

from collections import OrderedDict

import torch
from torch import nn


class Filter(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.fixed = fixed

    def forward(self, rows):
        found = rows[rows[:, 4].sigmoid() > 0.9]
        if not self.fixed and found.shape[0] == 0:
            return rows[:0]
        return torch.cat([found[:, :4] * 64, found[:, 4:].sigmoid()], 1)


def build(fixed=False):
    return nn.Sequential(OrderedDict(stem=nn.Linear(8, 5), filter=Filter(fixed))).eval()


def labelled_samples():
    return {"example": (0.3 * torch.randn(20, 8),), "objects": (10 * torch.randn(20, 8),)}


def samples():
    return list(labelled_samples().values())
