"""Patch merging pads only when a side is odd; the graph of an even example never pads."""

import torch
import torch.nn.functional as F
from torch import nn


class Merge(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.fixed = fixed
        self.reduce = nn.Conv2d(8, 8, 2, stride=2)

    def forward(self, x):
        height, width = x.shape[2:]
        if self.fixed or height % 2 == 1 or width % 2 == 1:
            x = F.pad(x, (0, width % 2, 0, height % 2))
        return self.reduce(x)


class Net(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.stem, self.merge, self.head = nn.Conv2d(3, 8, 3, padding=1), Merge(fixed), nn.Conv2d(8, 4, 1)

    def forward(self, image):
        return self.head(self.merge(self.stem(image)).relu()).mean((2, 3))


def build(fixed=False):
    return Net(fixed).eval()


def labelled_samples():
    return {"example": (torch.randn(2, 3, 16, 16),), "9x11": (torch.randn(2, 3, 9, 11),)}


def samples():
    return list(labelled_samples().values())
