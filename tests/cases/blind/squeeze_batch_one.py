"""A bare squeeze also drops a batch of one in PyTorch; the graph keeps that axis."""

import torch
import torch.nn.functional as F
from torch import nn


class Pool(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.fixed = fixed

    def forward(self, x):
        x = F.adaptive_avg_pool2d(x, 1)
        return x.flatten(1) if self.fixed else x.squeeze()


class Net(nn.Module):
    def __init__(self, fixed):
        super().__init__()
        self.stem, self.pool, self.head = nn.Conv2d(3, 8, 3, padding=1), Pool(fixed), nn.Linear(8, 4)

    def forward(self, image):
        return self.head(self.pool(self.stem(image)))


def build(fixed=False):
    return Net(fixed).eval()


def labelled_samples():
    return {"example": (torch.randn(2, 3, 8, 8),), "batch_one": (torch.randn(1, 3, 8, 8),)}


def samples():
    return list(labelled_samples().values())
